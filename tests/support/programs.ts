import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { WINDOWS } from "./scratch.ts";

function installed(program) {
  return Deno.env.get("PATH").split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/** A test that starts a program on Linux or macOS, and is skipped without it. CI must have it. */
export function testWithProgram(program, name, fn) {
  const ignore = WINDOWS || (!installed(program) && Deno.env.get("REQUIRE_ALL_TESTS") === undefined);
  Deno.test({ name: ignore ? `${name} (skipped: needs ${program})` : name, ignore, fn });
}
