import assert from "node:assert/strict";
import { posix, win32 } from "node:path";
import * as fc from "fast-check";
import { withNormalPaths } from "./normal_paths.ts";

const forms = (path) => withNormalPaths({ path }).map((args) => args.path);

Deno.test("the system's own normal forms of a path are always among those judged", () => {
  const names = fc.array(fc.constantFrom("a", ".env", "..", ".", ""), { maxLength: 7 });
  const property = fc.property(names, fc.constantFrom("/", "\\"), (parts, separator) => {
    const paths = [[posix, `/${parts.join("/")}`], [win32, `C:${separator}${parts.join(separator)}`]];
    for (const [system, path] of [...paths, [win32, ["", "", "host", "share", "a", "b", ...parts].join("\\")]]) {
      const judged = [path, ...forms(path)];
      for (const form of [system.normalize(path), system.resolve(path)]) assert.ok(judged.includes(form), path);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

Deno.test("Windows aliases and home paths are normalised", () => {
  for (
    const [path, form] of [
      ["C:\\a\\.env. .", "C:\\a\\.env"],
      ["C:\\a\\.env::$DATA", "C:\\a\\.env"],
      ["\\\\?\\C:\\a\\.env", "C:\\a\\.env"],
      ["//./C:/a/.env", "C:\\a\\.env"],
      ["\\\\?\\UNC\\host\\share\\a", "\\\\host\\share\\a"],
      ["//host/share/a", "\\\\host\\share\\a"],
      ["C:/a/x\\..\\.env", "C:/a/.env"],
      ["\\a\\.\\b", "\\a\\b"],
      ["/srv/drafts\\..\\.env", "/srv/.env"],
      ["~/a/../.ssh/", "~/.ssh"],
      ["~/a/../../b", "~/../b"],
    ]
  ) assert.ok(forms(path).includes(form), `${path} gives ${forms(path)}`);
});

Deno.test("paths are found at any depth and in keys, and other text is left alone", () => {
  const normal = ["/", "/a/b", "C:\\", "C:\\a", "\\\\host\\share\\a", "~/a", "https://a/b/../", "a/./b", "", 1, null];
  assert.deepEqual(withNormalPaths({ normal }), []);
  assert.deepEqual(withNormalPaths({ edits: [{ to: ["/a/./b"] }], files: { "/c//d": 1, "/e": 2, "/./e": 3 } }), [
    { edits: [{ to: ["/a/b"] }], files: { "/c/d": 1, "/e": [2, 3] } },
  ]);
});
