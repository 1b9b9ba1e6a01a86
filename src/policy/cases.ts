import * as v from "valibot";
import type { JsonObject } from "../std/json.ts";
import { readYamlFile } from "./document.ts";
import type { RulingName } from "./explain.ts";
import type { Fault } from "./fault.ts";
import { listOf, oneOf, TEXT } from "./schema_parts.ts";
import { isSection, validate } from "./validate.ts";

/** A call, and the ruling that it should get. */
interface TestCase {
  readonly name?: string;
  readonly server?: string;
  readonly tool: string;
  readonly arguments: JsonObject;
  readonly expect: RulingName;
}

const CASES = v.pipe(
  listOf(v.strictObject({
    name: v.optional(TEXT),
    server: v.optional(TEXT),
    tool: TEXT,
    arguments: v.nullish(v.custom<JsonObject>(isSection, "must hold keys with values"), {}),
    expect: oneOf(["allow", "ask", "deny", "pass"]),
  })),
  v.minLength(1, "holds no case"),
);

/** Parses the file of `check --cases`. Throws an error that lists every fault. */
export function loadCases(bytes: Uint8Array, name: string): TestCase[] {
  const { value, failure } = readYamlFile(bytes, name);
  const faults: Fault[] = [];
  const cases = validate(CASES, value, [], faults);
  if (!cases || faults.length > 0) throw failure(faults);
  return cases;
}

/** A call that is forwarded with no row is allowed too. */
export function meets({ expect }: TestCase, verdict: RulingName): boolean {
  return verdict === expect || (expect === "allow" && verdict === "pass");
}
