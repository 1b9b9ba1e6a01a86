import { dirname, join } from "node:path";
import { DEFAULT_MAPPING } from "../../home/create.ts";
import { parsePolicyFile, readPolicyFiles } from "../../home/policy_files.ts";
import { Home } from "../../home/home.ts";
import { readSmallFile } from "../../os/files.ts";
import { nodeHashing, sha256 } from "../../os/hashing.ts";
import { realPath } from "../../os/real_path.ts";
import { MAX_DOCUMENT, readDocument } from "../../policy/document.ts";
import { loadPolicy } from "../../policy/load_policy.ts";
import type { Policy, PolicyFile } from "../../policy/policy.ts";
import { encode } from "../../std/text.ts";
import type { PolicyVersions } from "../approvals.ts";
import { FileLogSource } from "../../log/node/source.ts";
import type { LogSource } from "../../log/source.ts";

/** Reads the mappings and policy files that a verifier trusts. Gives the versions for a log, or for a proof. */
export async function readTrustedPolicies(paths: readonly string[]): Promise<(source?: LogSource) => PolicyVersions> {
  const given = paths.map((path) => ({ path, bytes: readSmallFile(path, MAX_DOCUMENT) }));
  const { files = [], mappings = [] } = Object.groupBy(
    given,
    ({ path, bytes }) => "version" in readDocument(bytes, path).top ? "files" : "mappings",
  );
  // A mapping in a home relies on the approvers of the policy files that govern that home.
  const homes = mappings.map(({ path }) => new Home(join(path, "..", ".."))).filter((home) => home.exists());
  const trusted = [
    ...await Promise.all(files.map(({ path, bytes }) => parsePolicyFile(bytes, path, "home"))),
    ...(await Promise.all(homes.map((home) => readPolicyFiles(home)))).flat(),
  ];
  const approvers = trusted.flatMap((file) => file.approvers);
  for (const { path, bytes } of mappings) {
    approvers.push(...(await loadPolicy(bytes, path, nodeHashing, approvers)).approvers);
  }
  // A new home's mapping is the same everywhere, so its policy.yml is all that a verifier needs.
  const known = [...given, ...trusted, { bytes: encode(DEFAULT_MAPPING) }];
  const byHash = new Map(known.map(({ bytes }) => [sha256(bytes), bytes]));

  return (source) => {
    const loaded = {
      mappings: new Map<string, Policy | undefined>(),
      files: new Map<string, PolicyFile | undefined>(),
    };
    async function load<T>(
      cache: Map<string, T | undefined>,
      key: string,
      hash: string,
      parse: (bytes: Uint8Array) => Promise<T>,
    ): Promise<T | undefined> {
      if (!cache.has(key)) {
        const bytes = byHash.get(hash) ?? await source?.version?.(hash);
        cache.set(key, bytes && await parse(bytes));
      }
      return cache.get(key);
    }
    const folder = source instanceof FileLogSource ? dirname(realPath(source.name)) : undefined;
    return {
      approvers,
      // Whoever could forge a version beside the log could as well edit a file of the same home.
      trustsKept: paths.map(realPath).some((path) => dirname(path) === folder || dirname(dirname(path)) === folder) &&
        new Home(folder ?? "").exists(),
      mapping: (hash, under) =>
        load(
          loaded.mappings,
          hash,
          hash,
          (bytes) => loadPolicy(bytes, hash, nodeHashing, under.flatMap((file) => file.approvers)),
        ),
      file: (hash, source) =>
        load(loaded.files, `${source} ${hash}`, hash, (bytes) => parsePolicyFile(bytes, hash, source)),
    };
  };
}
