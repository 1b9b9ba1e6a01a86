import { isList, type Json, Lookalikes, member } from "../bytes/json.ts";
import { MAX_DEPTH, parseJson } from "../bytes/parse_json.ts";
import { decode, decodeLossy } from "../bytes/text.ts";
import type { Flaw, Frame } from "./frame.ts";
import { CODE, type Id, isId, type Message, toMessage } from "./message.ts";
import { Outline } from "./outline.ts";

/** Who wrote a line. A client's lines must mean one thing to every parser, since policy rests on our reading of them. */
export type Sender = "client" | "server";

const ENVELOPE = new Lookalikes(["jsonrpc", "id", "method", "params", "result", "error"]);
const CALL_PARAMS = new Lookalikes(["name", "arguments", "_meta", "requestState", "inputResponses"]);
const OTHER_PARAMS: ReadonlyMap<string, Lookalikes> = new Map([
  ["notifications/cancelled", new Lookalikes(["requestId"])],
  ...["tasks/get", "tasks/result", "tasks/cancel"].map((method) => [method, new Lookalikes(["taskId"])] as const),
]);
const METHODS = new Lookalikes(["tools/call"]);
/** A longer batch that is at fault gets one error. Otherwise `[1,1,1...]` would be answered with fifty times its size. */
const MAX_BATCH_ERRORS = 1024;
const BLANK = /^[ \t\r\n]*$/;

/** Reads one line, which ends in LF. Undefined for a blank one. */
export function parseFrame(bytes: Uint8Array, sender: Sender): Frame | Flaw | undefined {
  let text: string;
  try {
    text = sender === "client" ? decode(bytes) : decodeLossy(bytes);
  } catch {
    return flaw(bytes, CODE.notJson, "Parse error: the line is not UTF-8");
  }
  const parsed = parseJson(text);
  if (!parsed.ok) {
    if (parsed.fault === "depth") return invalid(bytes, `it is nested more than ${MAX_DEPTH} deep`);
    return BLANK.test(text) ? undefined : flaw(bytes, CODE.notJson, "Parse error: the line is not JSON");
  }
  const batch = isList(parsed.value);
  const values = isList(parsed.value) ? parsed.value : [parsed.value];
  let fault = values.length === 0 ? "the batch is empty" : undefined;
  if (sender === "client" && parsed.repeats) fault = "a key appears twice in one object";
  if (sender === "client" && hasInnerReturn(text)) fault = "a carriage return splits the line";
  const messages: Message[] = [];
  for (const value of values) {
    const message = toMessage(value);
    if (message === undefined) fault ??= "it is not a JSON-RPC message";
    else {
      fault ??= sender === "client" ? ambiguity(value, message) : noise(value, message);
      messages.push(message);
    }
  }
  if (fault === undefined) return { kind: "frame", bytes, messages, batch };
  const whole = invalid(bytes, fault);
  const answerEach = batch && values.length > 0 && values.length <= MAX_BATCH_ERRORS;
  return answerEach ? { ...whole, role: "request", ids: values.flatMap(idToAnswer), batch } : whole;
}

/** A server that reads lines in text mode, as Python does, would cut the line there and run what is inside. */
function hasInnerReturn(text: string): boolean {
  const at = text.indexOf("\r");
  return at >= 0 && !BLANK.test(text.slice(at));
}

function ambiguity(value: Json, message: Message): string | undefined {
  let name = ENVELOPE.in(value);
  if (name === undefined && message.kind !== "response") {
    const params = message.method === "tools/call" ? CALL_PARAMS : OTHER_PARAMS.get(message.method);
    name = params?.in(message.params);
    if (METHODS.of(message.method) !== undefined) return 'the method differs only by case from "tools/call"';
  }
  return name === undefined ? undefined : `a key differs only by case from "${name}"`;
}

/** A server's own log lines may be JSON with a `method` or an `error`. */
function noise(value: Json, message: Message): string | undefined {
  const answers = message.kind === "response" && message.id !== null;
  return answers || member(value, "jsonrpc") === "2.0" ? undefined : "it is not a JSON-RPC message";
}

function idToAnswer(value: Json): Id[] {
  const kind = toMessage(value)?.kind;
  const id = member(value, "id");
  return kind === "notification" || kind === "response" ? [] : [isId(id) ? id : null];
}

function invalid(bytes: Uint8Array, reason: string): Flaw {
  return flaw(bytes, CODE.invalid, `Invalid message: ${reason}`);
}

function flaw(bytes: Uint8Array, code: number, message: string): Flaw {
  const { role, id = null } = new Outline().push(bytes);
  return { kind: "flaw", error: { code, message }, role, ids: [id], batch: false, bytes };
}
