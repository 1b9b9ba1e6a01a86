// Runs in Bun, for `bundle` in bun.ts: Bun's command line can neither redirect an import nor remove a feature.
import { realpathSync } from "node:fs";
import process from "node:process";

interface Builder {
  onResolve(options: { filter: RegExp }, resolve: () => { path: string }): void;
}

declare const Bun: {
  build(options: unknown): Promise<{
    logs: { level: string; message: string }[];
    metafile: { outputs: Record<string, { inputs: Record<string, unknown> }> };
  }>;
};

const REDIRECTS: Readonly<Record<string, string>> = {
  // Its Node build prints the whole document on stdout, which is the protocol's, if LOG_TOKENS or LOG_STREAM is set.
  "yaml": "yaml/browser/index.js",
  // Its main file loads the others in a way that no bundler follows.
  "jsonc-parser": "jsonc-parser/lib/esm/main.js",
};

function setup(builder: Builder): void {
  for (const [name, file] of Object.entries(REDIRECTS)) {
    builder.onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path: realpathSync(`node_modules/${file}`) }));
  }
}

const options: object = JSON.parse(process.argv[2] ?? "");
const { logs, metafile } = await Bun.build({ ...options, metafile: true, plugins: [{ name: "redirects", setup }] });
const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const warnings = logs.filter(({ level }) => level === "warn").map(({ message }) => message);
console.log(JSON.stringify({ inputs, warnings }));
