import { compactJson, isList, isObject, type Json, type JsonObject } from "../std/json.ts";
import { parseJson } from "../std/parse_json.ts";
import { decodeLossy } from "../std/text.ts";
import { type Frame, makeFrame } from "./frame.ts";

/** Applies `edit` to each message of a frame. If nothing changes, the frame keeps its bytes. */
export function editFrame(frame: Frame, edit: (message: JsonObject) => JsonObject): Frame {
  const parsed = parseJson(decodeLossy(frame.bytes));
  if (!parsed.ok) return frame;
  const each = (value: Json): Json => isObject(value) ? edit(value) : value;
  const edited = isList(parsed.value) ? parsed.value.map(each) : each(parsed.value);
  return compactJson(edited) === compactJson(parsed.value) ? frame : { ...makeFrame(edited), local: frame.local };
}
