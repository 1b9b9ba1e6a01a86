import { existsSync } from "node:fs";
import process from "node:process";
import { type HookAnswer, runHook } from "../../app/run_hook.ts";
import { Lifetime } from "../../call/open_call.ts";
import type { Home } from "../../home/home.ts";
import { type HookEvent, readEvent } from "../../hook/event.ts";
import { within } from "../../std/async.ts";
import { Failure } from "../../std/errors.ts";
import { causeOf, concat } from "../../std/text.ts";
import { formatSize } from "../../std/units.ts";
import type { Arguments } from "../arguments.ts";
import { findHome } from "../home_flags.ts";
import { print, warn } from "../terminal.ts";

/** The one exit status on which every host refuses the call, provided that stderr gives a reason. */
const REFUSED = 2;
const MAX_EVENT = 64 * 1024 * 1024;
const DEFAULT_TIMEOUT_MS = 60_000;
const LONGEST_TIMEOUT_MS = 86_400_000;
/** How long a hook that is stopped may take to record that. */
const STOP_MS = 300;

/** A host runs the tool if its hook crashes or is late, so every way out of here that is no decision refuses. */
export async function run(args: Arguments): Promise<number> {
  const timeoutMs = Math.min(args.duration("timeout") || DEFAULT_TIMEOUT_MS, LONGEST_TIMEOUT_MS);
  const marginMs = Math.min(timeoutMs / 4, 5000);
  const lifetime = new Lifetime();
  let event: HookEvent | undefined, answer: HookAnswer | undefined;

  async function work(): Promise<void> {
    const input = await readInput();
    event = readEvent(args.operands[0] ?? "", input);
    if (!event) return void (answer = {});
    const home = args.has("managed") ? await managedHome(args) : findHome(args);
    const maxWaitMs = Math.max(0, timeoutMs - 2 * marginMs);
    await runHook({ home, event, size: input.length, lifetime, maxWaitMs, answer: (given) => answer = given, warn });
  }
  const stopped = new Promise<never>((_, reject) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => reject(`it was stopped by ${signal}`));
    }
    process.on("uncaughtException", reject).on("unhandledRejection", reject);
    setTimeout(() => reject("it did not finish within its --timeout"), timeoutMs - marginMs);
  });
  const working = work();
  let failure: string | undefined;
  try {
    await Promise.race([working, stopped]);
  } catch (error) {
    failure = causeOf(error) + (error instanceof Failure && error.hint ? `\nFor the user: ${error.hint}` : "");
    lifetime.finish({ kind: "lost" });
    await within(STOP_MS, working.catch(() => undefined));
  }

  if (answer?.output !== undefined) print(answer.output);
  if (event && event.stage !== "before") {
    if (failure !== undefined) warn(`The tool's result was not recorded: ${failure}`);
    // A host reads a hook's output only if the hook succeeds.
    return failure === undefined || answer?.output !== undefined ? 0 : 1;
  }
  if (failure === undefined && answer && answer.refusal === undefined) return 0;
  warn(
    answer?.refusal ??
      `Cannot check and record the call: ${failure}\nPolicy refused this call. Nothing ran. Tell the user of this cause.`,
  );
  return REFUSED;
}

async function readInput(): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    if ((size += chunk.length) > MAX_EVENT) throw new Error(`the event is larger than ${formatSize(MAX_EVENT)}`);
    chunks.push(chunk);
  }
  return concat(chunks);
}

/** An administrator's hook runs for users who have no home yet, and a project's settings may set its variables. */
async function managedHome(args: Arguments): Promise<Home> {
  for (const name of Object.keys(process.env)) if (/^WARLOG_(?!SYSTEM_ROOT$)/i.test(name)) delete process.env[name];
  const home = findHome(args);
  // The default mapping is made after the keys.
  if (!existsSync(home.defaultMapping)) await (await import("../../home/create.ts")).setUpHome(home);
  return home;
}
