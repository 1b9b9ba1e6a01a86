import type { Digest, Hashing } from "../std/hashing.ts";
import { canonicalBytes, type Json, member, textMember } from "../std/json.ts";
import type { Later } from "../std/async.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import { encode, shorten } from "../std/text.ts";
import type { Execution, Subject } from "../log/event.ts";
import { pseudonym } from "../log/pseudonym.ts";
import { isPersonal, subjectKind } from "../policy/actions.ts";
import { type CallFacts, MAX_RECORDED } from "../policy/decide.ts";
import type { Policy } from "../policy/policy.ts";

const EVIDENCE_VERSION = 1;
const MAX_CLIENT_NAME = 200;
const MAX_REMEMBERED = 4096;

/** Turns a call into what its rows say of it. The salt stays here, and arguments leave only as keyed digests. */
export class Executions {
  readonly #policy: Policy;
  readonly #server: string;
  readonly #salt: string;
  readonly #hashing: Hashing;
  readonly #keyed: Digest;
  /** Kept only for prefetching, which must know what not to write down. */
  readonly #subjects: BoundedMap<string, true> | undefined;
  #client: string | undefined;

  constructor(policy: Policy, server: string, salt: string, hashing: Hashing) {
    this.#policy = policy;
    this.#server = server;
    this.#salt = salt;
    this.#hashing = hashing;
    this.#keyed = hashing.hmac(encode(salt));
    this.#subjects = policy.prefetch && new BoundedMap(1000);
  }

  /** The subjects that were pseudonymized lately, in lower case. */
  subjects(): string[] {
    return this.#subjects?.keys() ?? [];
  }

  /** Notes the client's name from the parameters of `initialize`. */
  greet(params: Json | undefined): void {
    this.#client = clientName(member(params, "clientInfo"));
  }

  /** The salt-keyed digest of a value's canonical JSON. */
  digest(value: Json): Later<string> {
    return this.#keyed(canonicalBytes(value));
  }

  /** Hides a request's arguments from whoever reads its statement. The input is no JSON, so no digest gives it away. */
  async blind(nonce: string): Promise<string> {
    return (await this.#keyed(`blind|${nonce}`)).slice(0, 32);
  }

  /** `meta` is the call's `_meta`, where a client that has no handshake names itself. */
  async open(
    { action, subject, rule, recorded }: CallFacts,
    tool: string,
    args: Json,
    meta: Json | undefined,
  ): Promise<Execution> {
    const server = this.#server;
    const client = clientName(member(meta, "io.modelcontextprotocol/clientInfo")) ?? this.#client;
    if (action.pseudonymize) this.#subjects?.set(subject.slice(0, MAX_REMEMBERED).toLowerCase(), true);
    const digest = await this.digest(args);
    const key = await this.digest([action.actionId, server, tool, digest]);
    const value = action.pseudonymize ? await pseudonym(subject, this.#salt, this.#hashing) : subject.toWellFormed();
    const mapping = this.#policy.hash;
    const name = shorten(tool, MAX_RECORDED);
    const evidence = { arguments: digest, client, mapping, server, tool: name, v: EVIDENCE_VERSION };
    return {
      executionId: crypto.randomUUID(),
      idempotencyKey: `warlog-mcp-${key.slice(0, 32)}`,
      actionId: action.actionId,
      subject: this.#subject(action, value),
      complianceScope: action.complianceScope,
      evidence: rule || recorded ? { ...evidence, recorded, rule } : evidence,
    };
  }

  #subject({ family, pseudonymize }: CallFacts["action"], selectorValue: string): Subject {
    return {
      kind: subjectKind(family),
      selectorType: isPersonal(family) ? "user_principal_name" : family,
      selectorValue,
      selectorRepresentation: pseudonymize ? "sha256_salted" : "raw",
      selectorKeyId: pseudonymize ? this.#policy.selectorKeyId : null,
    };
  }
}

function clientName(info: Json | undefined): string | undefined {
  const name = textMember(info, "name");
  return name === undefined ? undefined : shorten(name, MAX_CLIENT_NAME);
}
