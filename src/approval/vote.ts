import { causeOf } from "../std/text.ts";
import { MAX_SIGNATURE, verifySshSignature } from "./ssh_signature.ts";
import { type Terms, type Verdict, VERDICTS, writeStatement } from "./statement.ts";

/** An approver of the mapping, as far as one request is concerned. Any of them may deny it. */
export interface Signer {
  readonly id: string;
  /** The public key's base64. */
  readonly key: string;
  readonly mayApprove: boolean;
}

/** What an approver hands in. */
export interface Vote {
  readonly verdict: Verdict;
  readonly signature: string;
}

/** Reads a row of a store. Undefined if it is no vote. */
export function readVote({ verdict: word, signature }: Readonly<Record<string, unknown>>): Vote | undefined {
  const verdict = VERDICTS.find((known) => known === word);
  const fits = typeof signature === "string" && signature.length <= MAX_SIGNATURE;
  return verdict && fits ? { verdict, signature } : undefined;
}

export interface CountedVote extends Vote {
  readonly approver: string;
  readonly statement: string;
}

/**
 * Gives the vote with its signer, or the reason why it counts for nothing. The statement is rebuilt from the terms, so
 * a signature over anything else is void.
 */
export async function countVote(vote: Vote, terms: Terms, signers: readonly Signer[]): Promise<CountedVote | string> {
  const statement = writeStatement(vote.verdict, terms);
  try {
    const { key, armored } = await verifySshSignature(vote.signature, statement);
    const signer = signers.find((known) => known.key === key.blob);
    if (!signer) return "the key is not among the mapping's approvers";
    if (vote.verdict === "approve" && !signer.mayApprove) return "the key's level is too low to approve this call";
    return { verdict: vote.verdict, signature: armored, approver: signer.id, statement };
  } catch (error) {
    return `the signature is not valid: ${causeOf(error)}`;
  }
}
