import * as v from "valibot";
import type { Terms } from "./statement.ts";
import type { Signer } from "./vote.ts";

/** A request as approvers get to know it. Nothing that the proxy does rests on one. */
export interface StoredRequest extends Terms {
  readonly requestId: string;
  readonly requestedAt: number;
  readonly level: string;
  readonly quorum: number;
  readonly signers: readonly Signer[];
}

const DIGEST = v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/));
const TIME = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(8.64e15));

const NOTICE = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    requestId: v.pipe(v.string(), v.regex(/^warlog-mcp-[0-9a-f]{32}$/)),
    nonce: v.pipe(v.string(), v.uuid()),
    tenant: v.string(),
    server: v.string(),
    tool: v.string(),
    action: v.string(),
    digest: DIGEST,
    mapping: DIGEST,
    requestedAt: TIME,
    expiresAt: TIME,
    level: v.pipe(v.string(), v.regex(/^[a-z]+$/)),
    quorum: v.number(),
    signers: v.array(v.object({ id: v.string(), key: v.string(), mayApprove: v.boolean() })),
  }),
);

/** Reads a notice's JSON from a store. Undefined if it is none. */
export function readNotice(json: unknown): StoredRequest | undefined {
  const result = v.safeParse(NOTICE, json);
  return result.success ? result.output : undefined;
}
