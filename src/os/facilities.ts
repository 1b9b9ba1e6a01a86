import { hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import type { ApprovalStore } from "../approval/store.ts";
import { encode } from "../bytes/text.ts";
import type { Facilities } from "../proxy/stations.ts";
import { NAME } from "../version.ts";

export function sha256(bytes: Uint8Array): string {
  return hash("sha256", bytes, "hex");
}

/** The stores beside a log. Proxies that reach one log through different links share them. */
export function facilitiesOf(logPath: string): Facilities {
  return {
    sha256,
    openTally: async () => await (await import("./tally.ts")).openTally(beside(logPath, "limits")),
    openStore: () => storeBeside(logPath),
    async openPrefetch(server, needs): ReturnType<Facilities["openPrefetch"]> {
      const { PrefetchingPeer } = await import("../prefetch/prefetching_peer.ts");
      const { notebookAt } = await import("./notebook.ts");
      const notebook = notebookAt(beside(logPath, `prefetch-${sha256(encode(server)).slice(0, 12)}`));
      return (peer) => new PrefetchingPeer(peer, { ...needs, notebook });
    },
    command: (requestId) => `${NAME} approvals approve ${requestId} --key FILE --log ${shellWord(resolve(logPath))}`,
  };
}

export async function storeBeside(logPath: string): Promise<ApprovalStore> {
  return new (await import("./approval_store.ts")).SqliteStore(beside(logPath, "approvals"));
}

export function beside(logPath: string, suffix: string): string {
  return `${existsSync(logPath) ? realpathSync(logPath) : logPath}.${suffix}`;
}

/** Quoted for a POSIX shell, or for PowerShell. */
function shellWord(text: string): string {
  if (/^[\w./:-]+$/.test(text)) return text;
  return `'${text.replaceAll("'", process.platform === "win32" ? "''" : "'\\''")}'`;
}
