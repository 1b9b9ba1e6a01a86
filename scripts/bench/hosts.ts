import { dirname, join } from "node:path";
import { interleave, type Report } from "./report.ts";
import { BINARY, type Workbench } from "./workbench.ts";

const PROJECTS = 200;
const SERVER = { command: "npx", args: ["-y", "notes-mcp"], env: { NOTES_KEY: "key" } };

function save(path: string, value: unknown): void {
  Deno.mkdirSync(dirname(path), { recursive: true });
  Deno.writeTextFileSync(path, JSON.stringify(value, null, 2));
}

/** A heavy user of Claude Code: a `.claude.json` of 5 MB, and in each project a local and an approved server. */
function furnish(user: string): void {
  const history = Array.from({ length: 100 }, (_, index) => ({ display: `${index} `.repeat(60), pastedContents: {} }));
  const projects = Array.from({ length: PROJECTS }, (_, index) => join(user, `project-${index}`));
  for (const project of projects) {
    save(join(project, ".mcp.json"), { mcpServers: { shared: SERVER } });
    save(join(project, ".claude", "settings.local.json"), { enabledMcpjsonServers: ["shared"] });
  }
  const record = { history, hasTrustDialogAccepted: true, mcpServers: { own: SERVER } };
  save(join(user, ".claude.json"), {
    mcpServers: { notes: SERVER },
    projects: Object.fromEntries(projects.map((project) => [project, record])),
  });
}

async function time(user: string, ...args: string[]): Promise<{ ms: number }> {
  const env = { HOME: user, USERPROFILE: user, WARLOG_SYSTEM_ROOT: join(user, "system") };
  const start = performance.now();
  const { success, stderr } = await new Deno.Command(BINARY, { args, env, clearEnv: true, cwd: user }).output();
  if (!success) throw new Error(`${args[0]} failed: ${new TextDecoder().decode(stderr)}`);
  return { ms: performance.now() - start };
}

export async function benchHosts(bench: Workbench, report: Report): Promise<void> {
  const [light, heavy] = [bench.path("user"), bench.path("user")];
  save(join(light, ".claude.json"), { mcpServers: { notes: SERVER } });
  furnish(heavy);
  await time(light, "on");
  const times = await interleave({
    version: () => time(light, "--version"),
    light: () => time(light, "sync"),
    on: () => time(heavy, "on"),
    heavy: () => time(heavy, "sync"),
    off: () => time(heavy, "off"),
  });
  report.ratio("`sync` with nothing to do, beside `--version`", times.light.ms, times.version.ms, "ms");
  report.value(`\`sync\` with nothing to do: ${PROJECTS} projects, 5 MB`, times.heavy.ms, "ms", { atMost: 250 });
  // The host takes a lock for stale after 10 s.
  report.value(`\`on\`: ${2 * PROJECTS + 1} servers in that file`, times.on.ms, "ms", { atMost: 5000 });
  report.value("`off`: the same", times.off.ms, "ms", { atMost: 5000 });
}
