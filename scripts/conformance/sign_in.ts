// Runs `login` for an `auth/` scenario, with the flags that its user would give, and stands in for the browser.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** The suite expects this client id of a client that supports metadata documents. Nothing fetches it. */
const METADATA_URL = "https://conformance-test.local/client-metadata.json";

const context: { client_id?: string; client_secret?: string; private_key_pem?: string } = JSON.parse(
  Deno.env.get("MCP_CONFORMANCE_CONTEXT") ?? "{}",
);

function clientFlags(home: string): string[] {
  const { client_id: id, private_key_pem: key } = context;
  if (id === undefined) return ["--client-metadata-url", METADATA_URL];
  const keyFile = join(home, "client.pem");
  if (key !== undefined) writeFileSync(keyFile, key);
  return [
    ...["--client-id", id],
    ...key === undefined ? ["--client-secret-env", "CLIENT_SECRET"] : ["--client-key", keyFile],
    ...Deno.env.get("MCP_CONFORMANCE_SCENARIO")?.includes("client-credentials") ? ["--client-credentials"] : [],
  ];
}

/** One scenario of the older suite names an issuer other than its own address. `login` then asks for `--issuer`. */
async function issuerFlags(url: string): Promise<string[]> {
  if (!Deno.env.get("MCP_CONFORMANCE_SCENARIO")?.endsWith("oauth-metadata-backcompat")) return [];
  const { issuer }: { issuer: string } = await (await fetch(new URL("/.well-known/oauth-authorization-server", url)))
    .json();
  return issuer === new URL(url).origin ? [] : ["--issuer", issuer];
}

export async function signIn(binary: string, home: string, url: string): Promise<void> {
  const flags = [...clientFlags(home), ...await issuerFlags(url)];
  const login = spawn(binary, ["login", "--home", home, "--url", url, ...flags], {
    env: { ...Deno.env.toObject(), BROWSER: "true", CLIENT_SECRET: context.client_secret },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(login, "close");
  for await (const line of createInterface({ input: login.stdout })) {
    // The suite's authorization servers redirect at once, with no page.
    if (line.startsWith("  http")) await (await fetch(line.trim())).text();
  }
  const [status] = await closed;
  if (status !== 0) throw new Error(`login exited with ${status}`);
}
