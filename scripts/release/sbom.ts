import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { NAME, VERSION } from "../../src/version.ts";
import { bun, ROOT } from "../bun.ts";
import { LICENSE, SUMMARY } from "./about.ts";
import type { Package } from "./packages.ts";
import { bunVersion, runtimePackage } from "./runtime.ts";
import { RUNTIME_PARTS } from "./runtime_parts.ts";
import type { Target } from "./targets.ts";

export const SBOM_FILE = `${NAME}-${VERSION}.cdx.json`;

type Locked = Readonly<Record<string, { readonly integrity: string }>>;

function purl({ name, version }: Pick<Package, "name" | "version">): string {
  return `pkg:npm/${name.replace("@", "%40")}@${version}`;
}

/** An npm package, with the hash of its tarball from deno.lock, where a key may end in its peers. */
function npmComponent(locked: Locked, name: string, version: string, license: string): Record<string, unknown> {
  const entry = Object.entries(locked).find(([key]) => `${key}_`.startsWith(`${name}@${version}_`))?.[1];
  if (!entry) throw new Error(`Cannot write the SBOM: ${name} ${version} is not in deno.lock`);
  const content = Buffer.from(entry.integrity.replace("sha512-", ""), "base64").toString("hex");
  const ref = purl({ name, version });
  const hashes = [{ alg: "SHA-512", content }];
  return { type: "library", "bom-ref": ref, name, version, purl: ref, licenses: [{ expression: license }], hashes };
}

async function runtimeParts(): Promise<Record<string, unknown>[]> {
  const versions: Record<string, string> = JSON.parse(await bun(["--print", "JSON.stringify(process.versions)"]));
  return RUNTIME_PARTS.map(({ name, license, source, versionKey }) => ({
    type: "library",
    name,
    version: versionKey && versions[versionKey],
    licenses: [{ expression: license }],
    externalReferences: [{ type: "vcs", url: source }],
  }));
}

/** A UUID that comes from the content, as a random one would make two builds differ. */
function serialNumber(content: unknown): string {
  const digest = hash("sha256", JSON.stringify(content), "hex");
  return digest.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "urn:uuid:$1-$2-8$3-8$4-$5");
}

/** A CycloneDX 1.6 bill of what these targets' binaries and the npm tarball hold. */
export async function sbom(bundled: readonly Package[], targets: readonly Target[]): Promise<string> {
  const { npm: locked }: { npm: Locked } = JSON.parse(readFileSync(join(ROOT, "deno.lock"), "utf8"));
  const packages = [...new Map(bundled.map((entry) => [purl(entry), entry])).values()];
  const runtime = { name: "bun", version: bunVersion() };
  const builds = targets.map((target) => npmComponent(locked, runtimePackage(target), runtime.version, "MIT"));
  const content = {
    metadata: {
      component: {
        type: "application",
        "bom-ref": NAME,
        name: NAME,
        version: VERSION,
        description: SUMMARY,
        licenses: [{ expression: LICENSE }],
      },
    },
    components: [
      ...packages.map(({ name, version, license }) => npmComponent(locked, name, version, license)),
      {
        ...npmComponent(locked, runtime.name, runtime.version, "MIT"),
        type: "platform",
        description: "The runtime in each binary. The npm tarball does not hold it.",
        components: [...builds, ...await runtimeParts()],
      },
    ],
    dependencies: [
      { ref: NAME, dependsOn: [...packages, runtime].map(purl) },
      ...packages.map((entry) => ({
        ref: purl(entry),
        dependsOn: packages.filter(({ name }) => entry.dependencies.includes(name)).map(purl),
      })),
    ],
  };
  const head = { bomFormat: "CycloneDX", specVersion: "1.6", serialNumber: serialNumber(content), version: 1 };
  return `${JSON.stringify({ ...head, ...content }, null, 2)}\n`;
}
