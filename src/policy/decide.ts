import { canonicalJson, type JsonObject } from "../bytes/json.ts";
import { count, quote } from "../bytes/text.ts";
import { UNMAPPED_ACTION_ID } from "./actions.ts";
import type { Approval, Policy, ToolPolicy } from "./policy.ts";

export interface ToolCall {
  readonly tool: string;
  readonly args: JsonObject;
}

/** What a call does and to whom: all that its rows need from the policy. */
export interface Deed {
  readonly action: ToolPolicy;
  /** In clear. It is pseudonymized on its way into a row. */
  readonly subject: string;
}

export interface Refuse {
  readonly kind: "refuse";
  readonly reason: "unmapped" | "ambiguous" | "unrecordable";
  readonly message: string;
  /** Present where the refusal gets a row. */
  readonly deed?: Deed;
}

export type Ruling =
  /** Forwarded with no row. `listed` tells a passthrough tool from one that the mapping forgot. */
  | { readonly kind: "pass"; readonly listed: boolean }
  | { readonly kind: "allow"; readonly deed: Deed }
  | { readonly kind: "ask"; readonly deed: Deed; readonly approval: Approval }
  | Refuse;

/** The most characters of a tool's name, or of a subject in clear, that a row takes. */
const MAX_RECORDED = 65_536;

const UNMAPPED: Deed = {
  action: {
    actionId: UNMAPPED_ACTION_ID,
    family: "extension",
    subject: undefined,
    pseudonymize: false,
    complianceScope: [],
    approval: undefined,
  },
  subject: "",
};

/** What the policy says of one call. Pure. */
export function decide(policy: Policy, call: ToolCall): Ruling {
  const action = policy.tools.get(call.tool);
  if (action === undefined) return decideUnmapped(policy, call.tool);
  const subject = readSubject(action, call.args);
  if (typeof subject !== "string") return subject;
  const deed = { action, subject };
  return action.approval ? { kind: "ask", deed, approval: action.approval } : { kind: "allow", deed };
}

function decideUnmapped(policy: Policy, tool: string): Ruling {
  if (policy.passthrough.has(tool)) return { kind: "pass", listed: true };
  if (policy.unmapped === "forward") return { kind: "pass", listed: false };
  const fits = tool.length <= MAX_RECORDED;
  if (policy.unmapped === "record") return fits ? { kind: "allow", deed: UNMAPPED } : tooLong("the tool's name");
  const message = `Tool ${quote(tool)} is not in the mapping, and unmapped tools are refused`;
  return { kind: "refuse", reason: "unmapped", message, deed: policy.extensions && fits ? UNMAPPED : undefined };
}

function readSubject({ subject: path, pseudonymize }: ToolPolicy, args: JsonObject): string | Refuse {
  if (path === undefined) return "";
  const imitated = path.imitated(args);
  if (imitated !== undefined) return ambiguous(imitated);
  const value = path.read(args) ?? "";
  const subject = typeof value === "string" ? value : canonicalJson(value);
  if (pseudonymize && subject === "") return unrecordable(`its subject, the argument ${quote(path.text)}, is empty`);
  return pseudonymize || subject.length <= MAX_RECORDED ? subject : tooLong("its subject");
}

function ambiguous(key: string): Refuse {
  const message = `Invalid message: an argument differs only by case from ${quote(key)}`;
  return { kind: "refuse", reason: "ambiguous", message };
}

function tooLong(what: string): Refuse {
  return unrecordable(`${what} has more than ${count(MAX_RECORDED, "character")}`);
}

function unrecordable(cause: string): Refuse {
  return { kind: "refuse", reason: "unrecordable", message: `Cannot record the call: ${cause}` };
}

/** Whether every call of this tool is refused, whatever its arguments. */
export function alwaysRefused(policy: Policy, tool: string): boolean {
  const action = policy.tools.get(tool);
  return action ? action.approval?.state === "denied" : policy.unmapped === "refuse" && !policy.passthrough.has(tool);
}
