import { DEFAULT_MAPPING } from "../home/create.ts";
import type { Home } from "../home/home.ts";
import { readMappingUnder } from "../home/mapping_file.ts";
import { checkPolicyKept, localPaths, readPolicyFiles, remotePaths } from "../home/policy_files.ts";
import { foldersOf, withAliases } from "../hook/aliases.ts";
import { configuredServers } from "../hosts/node/configured_servers.ts";
import { nodeHashing } from "../os/hashing.ts";
import { combine } from "../policy/combine.ts";
import { decide, type Ruling } from "../policy/decide.ts";
import { loadPolicy } from "../policy/load_policy.ts";
import type { Policy, PolicyFile } from "../policy/policy.ts";
import type { JsonObject } from "../std/json.ts";
import { encode } from "../std/text.ts";

interface TrialSources {
  /** Without a home or a `mappingPath`, every server has the mapping of a new home. */
  readonly home: Home | undefined;
  readonly mappingPath?: string;
  /** Read in place of the home's `policy.yml`. */
  readonly policyPath?: string;
}

/** One server's policy, and the file that its mapping is from. */
interface ServerPolicy {
  readonly policy: Policy;
  readonly mappingPath: string;
}

interface TrialCall {
  readonly server: string | undefined;
  readonly tool: string;
  readonly args: JsonObject;
  /** The folder from which relative paths are read. By default, the working folder. */
  readonly cwd?: string;
}

const NEW_HOMES_MAPPING = "mappings/default.yml of a new home";

/** Judges calls as proxies and hooks on this machine would, without running or recording any. */
export class PolicyTrial {
  readonly files: readonly PolicyFile[];
  /** Each configured server's command line. */
  readonly servers: ReadonlyMap<string, readonly string[]> = configuredServers();
  readonly #sources: TrialSources;
  readonly #mappings = new Map<string, Policy>();

  private constructor(sources: TrialSources, files: readonly PolicyFile[]) {
    this.#sources = sources;
    this.files = files;
  }

  static async open(sources: TrialSources): Promise<PolicyTrial> {
    const files = await readPolicyFiles(sources.home, sources.policyPath);
    checkPolicyKept(sources.home, files);
    return new PolicyTrial(sources, files);
  }

  /** The same trial, with each file in observe mode taken as enforced. */
  enforced(): PolicyTrial {
    return new PolicyTrial(this.#sources, this.files.map((file) => ({ ...file, mode: "enforce" })));
  }

  async policyFor(server: string | undefined): Promise<ServerPolicy> {
    const path = this.#sources.mappingPath ?? this.#sources.home?.mapping(server);
    const mappingPath = path ?? NEW_HOMES_MAPPING;
    const mapping = this.#mappings.get(mappingPath) ??
      await (path === undefined
        ? loadPolicy(encode(DEFAULT_MAPPING), mappingPath, nodeHashing)
        : readMappingUnder(this.files, path));
    this.#mappings.set(mappingPath, mapping);
    return { policy: combine(mapping, this.files, { server }), mappingPath };
  }

  async judge({ server, tool, args, cwd }: TrialCall): Promise<ServerPolicy & { readonly ruling: Ruling }> {
    const { policy, mappingPath } = await this.policyFor(server);
    const argv = this.servers.get(policy.server);
    const paths = argv?.length === 0 ? remotePaths() : localPaths(argv?.slice(1) ?? foldersOf(args), cwd);
    const call = withAliases(policy.server, { tool, args }, paths);
    return { policy, mappingPath, ruling: decide({ ...policy, paths }, call) };
  }
}
