import { secretHandling } from "../policy/combine.ts";
import { type Policy, SECRET_HANDLINGS, type SecretHandling } from "../policy/policy.ts";
import { CODE, type RpcError } from "../rpc/message.ts";
import { scanJson } from "../secrets/scan.ts";
import { isObject, type Json, type JsonObject } from "../std/json.ts";

/** What a scan of a server's message found, and what the policy does about it. */
export interface Findings {
  readonly secrets: readonly string[];
  readonly invisible: boolean;
  readonly handling: SecretHandling;
}

/** The keys whose values a client must hand back unchanged, and never shows to a model. A server may use tokens there. */
const HANDLES = ["requestState", "taskId"];

/** Scans a result, an error or a notification's parameters. Undefined if the policy does not scan, or nothing is found. */
export function screen({ files }: Policy, content: Json | undefined): Findings | undefined {
  const handling = secretHandling(files, "results");
  if (handling === "off" || content === undefined) return undefined;
  const { kinds, invisible } = scanJson(withHandlesOf({}, content));
  return kinds.length > 0 || invisible ? { secrets: kinds, invisible, handling } : undefined;
}

/** Whether the policy may change or withhold what a server sends, so that the client must not get it before `screen`. */
export function screensFirst({ files }: Policy): boolean {
  const handling = secretHandling(files, "results");
  return handling === "redact" || handling === "deny";
}

/** `content` with the handles of `original` in place of its own, also those of the task that it holds. */
export function withHandlesOf(original: Json | undefined, content: Json): Json {
  if (!isObject(content) || !(isObject(content.task) || HANDLES.some((key) => key in content))) return content;
  const from = isObject(original) ? original : {};
  const handles = HANDLES.filter((key) => typeof content[key] === "string").map((key) => [key, from[key]]);
  return { ...content, ...Object.fromEntries(handles), task: content.task && withHandlesOf(from.task, content.task) };
}

/** The most that can be done about a secret in one message. A stricter handling falls back to it. */
export type Enforceable = Exclude<SecretHandling, "off">;

/** The findings as evidence, with what was done about them. */
export function findingsEvidence({ secrets, invisible, handling }: Findings, most: Enforceable): JsonObject {
  const found = secrets.length > 0;
  const done = SECRET_HANDLINGS.find((mildest) => mildest === handling || mildest === most);
  return {
    secrets: found ? secrets : undefined,
    invisible: invisible || undefined,
    redacted: found && done === "redact" || undefined,
    withheld: found && done === "deny" || undefined,
  };
}

/** What the client gets in place of a result that the policy withholds. */
export function withheldResult({ secrets }: Findings): RpcError {
  const message = `Policy withheld the result, because it holds a secret (${secrets.join(", ")}). The call did run. ` +
    "Do not try to get the secret another way; tell the user.";
  return { code: CODE.denied, message, data: { reason: "secret", rule: "secrets" } };
}
