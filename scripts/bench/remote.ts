import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { ROOT } from "../bun.ts";
import { OS } from "./calls.ts";
import { callLine, drive, type Program } from "./driver.ts";
import { interleave, median, type Report } from "./report.ts";
import { BINARY, type Workbench } from "./workbench.ts";
import { TokenStore } from "../../src/remote/oauth/node/token_store.ts";

const CALLS = 1000;
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

const line = (message: object): string => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

/** `start` runs from the spawn to the answer to `initialize`. */
function measure(program: Program): Promise<{ start: number; trip: number; memory: number }> {
  const spawned = performance.now();
  return drive(program, async (driver) => {
    await driver.time(line({ id: "hello", method: "initialize", params: HELLO }));
    const start = performance.now() - spawned;
    await driver.time(line({ method: "notifications/initialized" }) + callLine(0));
    await driver.roundTrips(CALLS);
    return { start, trip: median(await driver.roundTrips(CALLS)) * 1000, memory: driver.peakMemory };
  });
}

/** Both bridge stdio to the same server. Ours also signs two rows a call. */
export async function benchRemote(bench: Workbench, report: Report): Promise<void> {
  const server = spawn("node", [join(ROOT, "scripts", "bench", "http_server.mjs")], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    const url = String((await once(server.stdout, "data"))[0]).trim();
    const mcpRemote: Program = {
      argv: ["node", "--no-warnings", join(ROOT, "node_modules", "mcp-remote", "dist", "proxy.js"), url, "--silent"],
      env: { HOME: bench.folder, MCP_REMOTE_CONFIG_DIR: bench.folder },
    };
    const signedIn = (): Program => {
      const home = bench.path("home"), tokens = { access: crypto.randomUUID(), scopes: [] };
      const reach = { private: true, loopback: true, http: false }, client = { id: "bench", method: "none" } as const;
      const login = { settings: {}, issuer: url, tokenEndpoint: url, client, requestedScopes: [], reach, tokens };
      execFileSync(BINARY, ["init", "--home", home]);
      new TokenStore(home, new URL(url)).write({ version: 1, ...login });
      return bench.wrapIn(home, OS, ["--url", url]);
    };
    const { ours, theirs, token, open } = await interleave({
      token: () => measure(signedIn()),
      open: () => measure(bench.wrapIn(bench.home(), OS, ["--url", url])),
      ours: () => measure(bench.wrap({ flags: OS, server: ["--url", url] })),
      theirs: () => measure(mcpRemote),
    });
    report.ratio("Round trip p50 over HTTP, `os`, beside `mcp-remote`", ours.trip, theirs.trip, "µs", { atMost: 0.5 });
    report.ratio("Start over HTTP, beside `mcp-remote`", ours.start, theirs.start, "ms", { atMost: 0.2 });
    report.ratio("Peak memory over HTTP, beside `mcp-remote`", ours.memory, theirs.memory, "MiB", { atMost: 0.6 });
    report.ratio("Round trip p50 over HTTP with an OAuth token, beside none", token.trip, open.trip, "µs", {
      atMost: 1.05,
    });
  } finally {
    server.kill();
  }
}
