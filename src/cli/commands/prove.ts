import { causeOf, count, printable } from "../../std/text.ts";
import { ProofError } from "../../checkpoint/checkpoint.ts";
import { proofText } from "../../checkpoint/proof.ts";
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

export async function run(args: Arguments): Promise<number> {
  const [auditId = ""] = args.operands;
  // The id becomes a file's name.
  if (!/^\w[\w.-]{0,199}$/.test(auditId)) throw new UsageError("expected the auditId of one of the call's rows");
  const { proof, uncovered, beganEarlier } = await prove(args, auditId);
  if (uncovered > 0) warn(`The proof leaves out ${count(uncovered, "row")} of the call that no checkpoint covers yet`);
  if (beganEarlier) warn("The proof leaves out the call's first rows, which were archived");
  const output = args.text("output") ?? `${auditId}.proof.json`;
  if (output === "-") return await emit(proofText(proof)) ? 0 : 1;
  let created: boolean;
  try {
    created = createPrivateFile(output, proofText(proof));
  } catch (error) {
    throw new Failure(`Cannot write ${output}: ${systemCause(error)}`);
  }
  if (!created) throw new Failure(`Cannot write ${output}: it exists`, { hint: "remove it, or pass --output" });
  print(printable(`Wrote ${output}, which proves ${count(proof.rows.length, "row")}. To check it:`));
  print(printable(`  ${NAME} verify ${output} --key VERIFIER_KEY`));
  return 0;
}

/** Signs a new checkpoint only if the last does not cover the call, so that a reader without keys can prove too. */
async function prove(args: Arguments, auditId: string): Promise<MadeProof> {
  const source = new FileLogSource(findLog(args));
  await source.size();
  const attempt = (): Promise<MadeProof | Error> => proveCall(source, auditId, treeHash).catch((error: Error) => error);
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
  throw new Failure(`Cannot prove ${auditId} from ${source.name}: ${causeOf(made)}`, { hint });
}
