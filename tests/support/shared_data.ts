import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

const DATA = join(ROOT, "..", "shared", "data");

export const sharedData = (...parts) => join(DATA, ...parts);

/** A test that reads published files, which are not part of the project. CI must have them. */
export function testWithData(name, fn) {
  const ignore = !existsSync(DATA) && Deno.env.get("REQUIRE_ALL_TESTS") === undefined;
  Deno.test({ name: ignore ? `${name} (skipped: ${DATA} is absent)` : name, ignore, fn });
}
