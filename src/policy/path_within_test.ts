import assert from "node:assert/strict";
import { posix, win32 } from "node:path";
import * as fc from "fast-check";
import { within } from "./path_within.ts";

Deno.test("within agrees with the system's own path rules, whatever dots and slashes a path holds", () => {
  const names = fc.array(fc.constantFrom("srv", "srv", "cases", "cases", "cases2", "..", ".", "", "a"), {
    maxLength: 8,
  });
  let inside = 0;
  const property = fc.property(names, (parts) => {
    for (const [system, root] of [[posix, "/"], [win32, "C:\\"]]) {
      const [path, folder] = [root + parts.join(system.sep), `${root}srv${system.sep}cases${system.sep}`];
      const expected = `${system.normalize(path)}${system.sep}`.startsWith(folder);
      assert.equal(within(path, folder), expected, path);
      if (expected) inside++;
    }
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
  assert.ok(inside > 50);
});

Deno.test("within compares relative paths with each other, and Windows paths in any case", () => {
  assert.deepEqual(["docs/a", "./docs/../docs", "docs/../src", "docs2"].map((path) => within(path, "docs")), [
    true,
    true,
    false,
    false,
  ]);
  assert.deepEqual(["c:/SRV/a", "D:\\srv\\a"].map((path) => within(path, "C:\\srv")), [true, false]);
});

Deno.test("within fails where the answer depends on the server", () => {
  const unsure = {
    "/etc": [
      "etc/passwd",
      "~/../../etc",
      "/ETC/passwd",
      "/etc\0/x",
      "/tmp\\..\\etc",
      "file:///etc",
      " /etc",
      "/etc ",
      "",
    ],
    "/caf\u00e9": ["/cafe\u0301/menu"],
    "docs": ["../docs/a", "/docs", "C:/docs", "$HOME/a"],
    "C:\\srv": ["C:\\srv.\\a", "C:\\srv\\.. \\a", "C:\\SRV~1", "C:\\srv:stream", "\\\\?\\C:\\srv", "\\srv", "C:srv"],
  };
  for (const [folder, paths] of Object.entries(unsure)) {
    for (const path of paths) assert.throws(() => within(path, folder), /^Error: within\(\)/, JSON.stringify(path));
  }
});
