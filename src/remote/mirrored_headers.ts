import { textToBase64 } from "../std/encodings.ts";
import { ExactNumber, isList, isObject, type Json, member, textMember } from "../std/json.ts";
import { quote } from "../std/text.ts";
import { isHeaderName } from "./header_names.ts";
import type { HeaderMap } from "./http.ts";

/** An argument that a tool wants repeated in a header. */
export interface Mirror {
  readonly header: string;
  readonly path: readonly string[];
}

const ANNOTATION = "x-mcp-header";
const NAMED_BY: ReadonlyMap<string, string> = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ...["tasks/get", "tasks/update", "tasks/cancel"].map((method) => [method, "taskId"] as const),
]);
const MIRRORED_TYPES: readonly Json[] = ["string", "integer", "boolean"];
/** Schema keywords whose values are data, which is not searched for annotations. */
const DATA: readonly string[] = ["const", "default", "enum", "examples"];
/** Schema keywords whose values map names to schemas. */
const NAMED: readonly string[] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/**
 * The 2026-07-28 headers that repeat parts of a message, so that a load balancer can route it without reading the body.
 */
export function mirroredHeaders(method: string, params: Json | undefined, mirrors: readonly Mirror[]): HeaderMap {
  const headers: Record<string, string> = { "mcp-method": method };
  const key = NAMED_BY.get(method);
  const name = key === undefined ? undefined : textMember(params, key);
  if (name !== undefined) headers["mcp-name"] = headerValue(name);
  for (const { header, path } of mirrors) {
    const text = spell(path.reduce(member, member(params, "arguments")));
    if (text !== undefined) headers[header] = headerValue(text);
  }
  return headers;
}

function spell(value: Json | undefined): string | undefined {
  if (value instanceof ExactNumber) {
    return Number.isSafeInteger(Number(value.text)) ? String(Number(value.text)) : value.text;
  }
  return value === undefined || typeof value === "object" ? undefined : String(value);
}

export function headerValue(text: string): string {
  const plain = /^[ -~]*$/.test(text) && text.trim() === text && !/^=\?base64\?.*\?=$/i.test(text);
  return plain ? text : `=?base64?${textToBase64(text)}?=`;
}

/**
 * The arguments that a tool's input schema annotates with `x-mcp-header`, or the reason why an annotation is invalid.
 */
export function findMirrors(inputSchema: Json | undefined): Mirror[] | string {
  const mirrors: Mirror[] = [];
  let fault: string | undefined;
  /** `path` is undefined below any keyword other than `properties`. */
  const visit = (schema: Json | undefined, path: readonly string[] | undefined): void => {
    if (isList(schema)) schema.forEach((item) => visit(item, undefined));
    if (!isObject(schema)) return;
    for (const [key, value] of Object.entries(schema)) {
      if (key === ANNOTATION) fault ??= add(value, schema.type, path);
      else if (NAMED.includes(key) && isObject(value)) {
        for (const [name, child] of Object.entries(value)) {
          visit(child, key === "properties" && path ? [...path, name] : undefined);
        }
      } else if (!DATA.includes(key)) visit(value, undefined);
    }
  };
  const add = (name: Json | undefined, type: Json | undefined, path?: readonly string[]): string | undefined => {
    if (typeof name !== "string" || !isHeaderName(name)) return `an ${ANNOTATION} is not a header name`;
    const header = `mcp-param-${name.toLowerCase()}`;
    const types = (isList(type) ? type : [type ?? null]).filter((each) => each !== "null");
    if (!path?.length) return `${ANNOTATION} ${quote(name)} is not reached through "properties" alone`;
    if (types.length === 0 || !types.every((each) => MIRRORED_TYPES.includes(each))) {
      return `${ANNOTATION} ${quote(name)} is not on a string, an integer or a boolean`;
    }
    if (mirrors.some((other) => other.header === header)) return `${ANNOTATION} ${quote(name)} is used twice`;
    mirrors.push({ header, path });
    return undefined;
  };
  visit(inputSchema, []);
  return fault ?? mirrors;
}
