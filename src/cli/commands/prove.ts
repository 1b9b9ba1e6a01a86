import { causeOf, count, encode, printable } from "../../std/text.ts";
import { ProofError } from "../../checkpoint/checkpoint.ts";
import { proofText } from "../../checkpoint/proof.ts";
import { discloseContent, type Disclosure } from "../../checkpoint/proof_content.ts";
import { findIdentities } from "../../home/content_key.ts";
import { openContentReader } from "../../home/content_reader.ts";
import { MAX_LINE } from "../../log/line.ts";
import { formatSize } from "../../std/units.ts";
import { type MadeProof, proveCall } from "../../checkpoint/prove.ts";
import { systemCause } from "../../os/errors.ts";
import { createPrivateFile } from "../../os/files.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { NAME } from "../../version.ts";
import type { Arguments } from "../arguments.ts";
import { CHECKPOINT_KEY, findSignerKey } from "../../home/checkpoint_key.ts";
import { Failure, UsageError } from "../../std/errors.ts";
import { signNow } from "../../app/sign_now.ts";
import { emit, print, warn } from "../terminal.ts";
import { findHome, findLog, findSecret } from "../home_flags.ts";
import { treeHash } from "../../os/hashing.ts";

/** An id that is safe as a file's name. */
const PLAIN_ID = /^\w[\w.-]{0,199}$/;

export async function run(args: Arguments): Promise<number> {
  const [prefix = ""] = args.operands;
  if (!PLAIN_ID.test(prefix)) throw new UsageError("expected a call's id, or a unique prefix of it");
  if (args.has("identity") && !args.has("content")) throw new UsageError("--identity needs --content");
  const source = new FileLogSource(findLog(args));
  const made = await prove(args, source, prefix);
  const { id, uncovered, beganEarlier } = made;
  const proof = args.has("content") ? { ...made.proof, content: await readContent(args, source, made) } : made.proof;
  const text = proofText(proof);
  if (encode(text).length > MAX_LINE) {
    throw new Failure(`Cannot prove ${id}: the proof would be over ${formatSize(MAX_LINE)}, which verify refuses`);
  }
  if (uncovered > 0) warn(`The proof leaves out ${count(uncovered, "row")} of the call that no checkpoint covers yet`);
  if (beganEarlier) warn("The proof leaves out the call's first rows, which were archived");
  const output = args.text("output") ?? `${PLAIN_ID.test(id) ? id : prefix}.proof.json`;
  if (output === "-") return await emit(text) ? 0 : 1;
  let created: boolean;
  try {
    created = createPrivateFile(output, text);
  } catch (error) {
    throw new Failure(`Cannot write ${output}: ${systemCause(error)}`);
  }
  if (!created) throw new Failure(`Cannot write ${output}: it exists`, { hint: "remove it, or pass --output" });
  const content = proof.content ? " and holds the call's content in clear" : "";
  print(printable(`Wrote ${output}, which proves ${count(proof.rows.length, "row")}${content}. To check it:`));
  print(printable(`  ${NAME} verify ${output} --key VERIFIER_KEY`));
  return 0;
}

/** Signs a new checkpoint only if the last does not cover the call, so that a reader without keys can prove too. */
async function prove(args: Arguments, source: FileLogSource, prefix: string): Promise<MadeProof> {
  await source.size();
  const attempt = (): Promise<MadeProof | Error> => proveCall(source, prefix, treeHash).catch((error: Error) => error);
  const unsigned = (made: MadeProof | Error): boolean =>
    made instanceof Error ? made instanceof ProofError && made.code === "no_checkpoint" : made.uncovered > 0;
  let made = await attempt();
  const key = unsigned(made) ? await findSignerKey(findHome(args)) : undefined;
  if (key) {
    await signNow(findSecret(args), warn, source.name, key);
    made = await attempt();
  }
  if (!(made instanceof Error)) return made;
  const hint = unsigned(made) && !key ? `to sign one, set ${CHECKPOINT_KEY.variable}_FILE or pass --home` : undefined;
  throw new Failure(`Cannot prove ${prefix} from ${source.name}: ${causeOf(made)}`, { hint });
}

const ABSENCES = {
  expired: "has expired",
  forgotten: "was forgotten",
  missing: "is missing",
  altered: "was altered",
  no_key: "is sealed for a key that is not at hand",
} as const;

/** A part that expired or was forgotten is left out with a warning, if another is left. Any other absence fails. */
async function readContent(args: Arguments, log: FileLogSource, { id, ownRows }: MadeProof): Promise<Disclosure[]> {
  const reader = openContentReader({ identities: await findIdentities(args.list("identity"), findHome(args)), log });
  const { disclosed, undisclosed } = await discloseContent(ownRows, reader)
    .finally(() => reader.close());
  const why = ({ part, state }: typeof undisclosed[number]): string => `the copy of its ${part} ${ABSENCES[state]}`;
  const fault = undisclosed.find(({ state }) => disclosed.length === 0 || !["expired", "forgotten"].includes(state));
  if (fault || disclosed.length === 0) {
    throw new Failure(`Cannot prove the content of ${id}: ${fault ? why(fault) : "none was kept"}`, {
      hint: fault?.state === "no_key" ? "pass --identity FILE" : "without --content, the proof holds its rows alone",
    });
  }
  for (const absent of undisclosed) warn(`The proof leaves out a part of the call: ${why(absent)}`);
  return disclosed;
}
