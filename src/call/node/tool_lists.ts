import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { keepVersion, MAX_VERSION, readVersion, versionsFolder } from "../../log/node/versions.ts";
import { PRIVATE_FILE } from "../../os/files.ts";
import { sha256 } from "../../os/hashing.ts";
import { canonicalBytes, isObject } from "../../std/json.ts";
import { parseJson } from "../../std/parse_json.ts";
import { decodeLossy } from "../../std/text.ts";
import { formatSize } from "../../std/units.ts";
import type { ToolList, ToolListStore } from "../tool_history.ts";

/**
 * Keeps a server's tool lists among a log's versions. Small files named `tools-…` hold the hash of the last list. If one
 * is lost or damaged, the list is recorded again as first seen.
 */
export function toolListsBeside(logPath: string, server: string): ToolListStore {
  const pointers = (client: string | undefined): string[] =>
    [[server, client ?? ""], [server]].map((key) =>
      join(versionsFolder(logPath), `tools-${sha256(canonicalBytes(key)).slice(0, 16)}`)
    );
  const hashIn = (pointer: string): string => existsSync(pointer) ? readFileSync(pointer, "utf8") : "";
  return {
    last(client): ToolList | undefined {
      const hash = pointers(client).map(hashIn).find((text) => text !== "") ?? "";
      const parsed = parseJson(decodeLossy(readVersion(logPath, hash) ?? new Uint8Array()));
      return parsed.ok && isObject(parsed.value) ? { hash, tools: parsed.value } : undefined;
    },
    keep(tools): string {
      const bytes = canonicalBytes(tools);
      if (bytes.length > MAX_VERSION) throw new Error(`they take more than ${formatSize(MAX_VERSION)}`);
      return keepVersion(logPath, bytes);
    },
    setLast(client, hash): void {
      for (const pointer of pointers(client)) {
        if (hashIn(pointer) !== hash) writeFileSync(pointer, hash, { mode: PRIVATE_FILE });
      }
    },
  };
}
