import { ExactNumber, isObject, type Json, type JsonObject } from "../std/json.ts";

export type Id = string | number | ExactNumber | null;

export interface Request {
  readonly kind: "request";
  /** Unique in this process, which an id need not be. */
  readonly serial: number;
  readonly id: Id;
  readonly method: string;
  readonly params: Json | undefined;
}

export interface Notification {
  readonly kind: "notification";
  readonly method: string;
  readonly params: Json | undefined;
}

export interface Response {
  readonly kind: "response";
  /** Null also where an error has no id at all. */
  readonly id: Id;
  readonly result: Json | undefined;
  readonly error: Json | undefined;
  /** The `serial` of the request that it answers, once `ReplyMatcher` has found that request. */
  readonly answers?: number;
}

export type Message = Request | Notification | Response;

/** Every error code that the proxy gives of its own accord. Clients rely on them, and MCP forbids new ones nearby. */
export const CODE = {
  notJson: -32700,
  invalid: -32600,
  unmapped: -32601,
  failed: -32603,
  refused: -32000,
  pending: -32010,
  denied: -32011,
} as const;

export interface RpcError {
  readonly code: number;
  readonly message: string;
  readonly data?: JsonObject;
}

export function isId(value: Json | undefined): value is Id {
  return value === null || typeof value === "string" || typeof value === "number" || value instanceof ExactNumber;
}

/** Equal for ids that a lax peer takes as the same: `2` and `"2"`, or two long integers that round to one double. */
export function idKey(id: Id): string {
  if (typeof id !== "string") return String(id instanceof ExactNumber ? Number(id.text) : id);
  return id.trim() === "" || Number.isNaN(Number(id)) ? `"${id}` : String(Number(id));
}

/** Equal for ids that a peer must take as the same: `"0"` is not `0`, long integers keep every digit, and `1.0` is `1`. */
export function exactIdKey(id: Id): string {
  if (typeof id === "string") return `"${id}`;
  if (id instanceof ExactNumber) return /^-?[1-9]\d*$/.test(id.text) ? id.text : String(Number(id.text));
  return String(id);
}

let requests = 0;

/** Classifies by which keys are present. Undefined for JSON that is no message. */
export function toMessage(value: Json): Message | undefined {
  if (!isObject(value)) return undefined;
  const { id, method, params, result, error } = value;
  if (id !== undefined && !isId(id)) return undefined;
  if (method !== undefined) {
    if (typeof method !== "string") return undefined;
    if (id === undefined) return { kind: "notification", method, params };
    return { kind: "request", serial: ++requests, id, method, params };
  }
  const answers = id === undefined ? isObject(error) : result !== undefined || error !== undefined;
  return answers ? { kind: "response", id: id ?? null, result, error: error ?? undefined } : undefined;
}

export function errorResponse(id: Id | undefined, { code, message, data }: RpcError): JsonObject {
  return { jsonrpc: "2.0", id, error: { code, message, data } };
}

/** The error for a request that went out and can get no answer. */
export function requestFailed(cause: string): RpcError {
  return { code: CODE.failed, message: `Request failed: ${cause}` };
}

export function invalid(reason: string): RpcError {
  return { code: CODE.invalid, message: `Invalid message: ${reason}` };
}
