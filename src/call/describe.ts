import { type Author, EVIDENCE_VERSION, type Execution, type Subject } from "../log/event.ts";
import { pseudonym } from "../log/pseudonym.ts";
import { isPersonal, subjectKind } from "../policy/actions.ts";
import { type CallFacts, MAX_RECORDED } from "../policy/decide.ts";
import type { FileRule, Policy } from "../policy/policy.ts";
import { META_CLIENT } from "../rpc/stateless_meta.ts";
import { maskJson } from "../secrets/redact.ts";
import type { Later } from "../std/async.ts";
import { BoundedMap } from "../std/bounded_map.ts";
import type { Digest, Hashing, RunningDigest } from "../std/hashing.ts";
import { canonicalBytes, isObject, type Json, type JsonObject, member, streamCanonical } from "../std/json.ts";
import { causeOf, encode, shorten } from "../std/text.ts";
import { type CallContext, contextOf, declared } from "./context.ts";

const MAX_REMEMBERED = 4096;

/** Keeps arguments and results, encrypted. */
export interface ContentSealer {
  readonly maskSecrets: boolean;
  /** Stores canonical JSON, and gives the evidence that binds it. Throws if it cannot. */
  seal(json: Uint8Array): JsonObject;
}

interface ExecutionSettings {
  readonly salt: string;
  readonly hashing: Hashing;
  /** The connector that the log writes unless a row names another. */
  readonly connector: Author["connector"];
  /** What is known of every call before its client says anything. */
  readonly context: CallContext;
  /** Set where calls come from a host's hook. */
  readonly via?: "hook";
  /** Undefined while the policy keeps no content. */
  readonly sealer: () => ContentSealer | undefined;
}

/** What a row says of a value in place of the value. */
interface Described {
  /** Keyed with the salt. */
  readonly digest: string;
  readonly bytes: number;
  readonly content?: JsonObject;
  /** Why the value could not be sealed. */
  readonly sealFailure?: string;
}

/** Turns a call into what its rows say of it. The salt stays here, and values leave only as digests or sealed. */
export class Executions {
  readonly #settings: ExecutionSettings;
  readonly #keyed: Digest;
  readonly #running: (() => RunningDigest) | undefined;
  /** Kept only for prefetching, which must know what not to write down. */
  readonly #subjects = new BoundedMap<string, true>(1000);
  #clientInfo: Json | undefined;

  constructor(settings: ExecutionSettings) {
    this.#settings = settings;
    this.#keyed = settings.hashing.hmac(encode(settings.salt));
    this.#running = settings.hashing.runningHmac?.(encode(settings.salt));
  }

  /** The subjects that were pseudonymized lately, in lower case. */
  subjects(): string[] {
    return this.#subjects.keys();
  }

  /** The name that the client gave in `initialize`. */
  get client(): string | undefined {
    return declared(this.#clientInfo, "name");
  }

  /** Notes the client's name and version from the parameters of `initialize`. */
  greet(params: Json | undefined): void {
    const info = member(params, "clientInfo");
    this.#clientInfo = { name: declared(info, "name"), version: declared(info, "version") };
  }

  /** Digests a value, and seals it if the policy keeps content. */
  async describe(value: Json, holdsSecrets: boolean): Promise<Described> {
    const sealer = this.#settings.sealer();
    const running = sealer ? undefined : this.#running?.();
    if (running) {
      const bytes = streamCanonical(value, (piece) => running.update(piece));
      return { digest: running.digest("hex"), bytes };
    }
    const json = canonicalBytes(value);
    let content: JsonObject | undefined, sealFailure: string | undefined;
    try {
      content = sealer?.seal(holdsSecrets && sealer.maskSecrets ? canonicalBytes(maskJson(value)) : json);
    } catch (error) {
      sealFailure = causeOf(error);
    }
    return { digest: await this.#keyed(json), bytes: json.length, content, sealFailure };
  }

  /** Hides a request's arguments from whoever reads its statement. The input is no JSON, so no digest gives it away. */
  async blind(nonce: string): Promise<string> {
    return (await this.#keyed(`blind|${nonce}`)).slice(0, 32);
  }

  /** The salt-keyed digest of a value's canonical JSON, as a row's `arguments` has it. */
  digest(value: Json): Later<string> {
    return this.#keyed(canonicalBytes(value));
  }

  /**
   * `meta` is the call's `_meta`, where a client that has no handshake names itself. A call with a `sealFailure` must
   * not run, and its execution serves only for the row that says so.
   */
  async open(
    policy: Policy,
    facts: CallFacts,
    { tool, args }: { readonly tool: string; readonly args: Json },
    meta: Json | undefined,
  ): Promise<Execution & Pick<Described, "sealFailure">> {
    const { action, secrets } = facts;
    const { server, connector } = policy;
    const { salt, hashing, via } = this.#settings;
    const clientInfo = member(meta, META_CLIENT);
    const client = declared(clientInfo, "name") ?? this.client;
    if (action.pseudonymize && policy.prefetch) {
      this.#subjects.set(facts.subject.slice(0, MAX_REMEMBERED).toLowerCase(), true);
    }
    const { digest, content, sealFailure } = await this.describe(args, secrets !== undefined);
    const key = await this.digest([action.actionId, server, tool, digest]);
    const inClear = secrets ? String(maskJson(facts.subject)) : facts.subject;
    const subject = action.pseudonymize ? await pseudonym(facts.subject, salt, hashing) : inClear.toWellFormed();
    const name = shorten(tool, MAX_RECORDED);
    let evidence: JsonObject = {
      arguments: digest,
      client,
      mapping: policy.hash,
      server,
      tool: name,
      v: EVIDENCE_VERSION,
    };
    if (facts.rule || facts.recorded) {
      evidence = {
        ...evidence,
        recorded: secrets && facts.recorded ? maskJson(facts.recorded) : facts.recorded,
        rule: facts.rule,
      };
    }
    if (policy.files.length > 0 || via) {
      evidence = {
        ...evidence,
        ...facts.fileRule && { ...ruleEvidence(facts.fileRule), severity: facts.fileRule.severity },
        content,
        context: contextOf(this.#settings.context, isObject(clientInfo) ? clientInfo : this.#clientInfo, meta),
        observed: facts.observed?.map((rule) => ({ ...ruleEvidence(rule), then: rule.then })),
        policy: policyHashes(policy),
        secrets,
        via,
      };
    }
    const usual = this.#settings.connector;
    return {
      executionId: crypto.randomUUID(),
      idempotencyKey: `warlog-mcp-${key.slice(0, 32)}`,
      actionId: action.actionId,
      subject: toSubject(policy, action, subject),
      complianceScope: action.complianceScope,
      evidence,
      connector: connector.id === usual.id && connector.version === usual.version ? undefined : connector,
      sealFailure,
    };
  }
}

/** The hash of each policy file, by whose it is. Undefined if there is none. */
export function policyHashes({ files }: Policy): JsonObject | undefined {
  return files.length === 0 ? undefined : Object.fromEntries(files.map(({ source, hash }) => [source, hash]));
}

/** A call's execution for the rows after its intent, which do not repeat its context and arguments. */
export function afterIntent(execution: Execution): Execution {
  if (execution.evidence.context === undefined) return execution;
  const { content: _content, context: _context, secrets: _secrets, ...evidence } = execution.evidence;
  return { ...execution, evidence };
}

function ruleEvidence({ name, file }: FileRule): JsonObject {
  return { rule: name, ruleFile: file };
}

function toSubject(policy: Policy, { family, pseudonymize }: CallFacts["action"], selectorValue: string): Subject {
  return {
    kind: subjectKind(family),
    selectorType: isPersonal(family) ? "user_principal_name" : family,
    selectorValue,
    selectorRepresentation: pseudonymize ? "sha256_salted" : "raw",
    selectorKeyId: pseudonymize ? policy.selectorKeyId : null,
  };
}
