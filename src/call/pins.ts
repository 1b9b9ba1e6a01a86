import type { Json } from "../std/json.ts";
import { quote } from "../std/text.ts";
import { pinOf, type Sha256 } from "../policy/pin.ts";
import type { Policy } from "../policy/policy.ts";
import { type Ask, eachTool, sessionMeta, type Tool } from "../rpc/list_tools.ts";
import type { Warn } from "../std/errors.ts";

/** How long a listed definition is trusted. A server need not announce that its tools have changed. */
const FRESH_MS = 60_000;
const MAX_LISTINGS = 3;

/** Tracks whether the server's definition of each pinned tool matches one of its pins. */
export class Pins {
  readonly #policy: () => Policy;
  readonly #sha256: Sha256;
  readonly #warn: Warn;
  readonly #onListed: (tools: readonly Tool[]) => void;
  readonly #known = new Map<string, { readonly same: boolean; readonly until: number }>();
  #changes = 0;
  #listing: Promise<void> | undefined;

  /** `onListed` gets each whole list that this class fetches. */
  constructor(policy: () => Policy, sha256: Sha256, warn: Warn, onListed: (tools: readonly Tool[]) => void) {
    this.#onListed = onListed;
    this.#policy = policy;
    this.#sha256 = sha256;
    this.#warn = warn;
  }

  /** Records a definition from any `tools/list` result. Returns whether the client may be shown the tool. */
  recordDefinition(tool: Tool): boolean {
    const pin = this.#policy().tools.get(tool.name)?.pin;
    if (pin === undefined) return true;
    const found = pinOf(tool, this.#sha256);
    const same = pin.includes(found);
    // If a server lists a tool twice, a mismatch in either definition refuses the tool.
    if (this.#verdict(tool.name) !== false) {
      if (!same) this.#warn(`the tool ${quote(tool.name)} differs from its pin and is refused; it is ${found}`);
      this.#record(tool.name, same);
    }
    return same;
  }

  /** Discards all recorded definitions. Call this when the server's tools or the policy have changed. */
  forget(): void {
    this.#known.clear();
    this.#changes++;
  }

  /**
   * Whether the tool matches a pin. Sends `tools/list` if no recent listing covers the tool, and throws if the server
   * gives no list. `meta` is the `_meta` of the client's call.
   */
  async matchesPin(tool: string, meta: Json | undefined, ask: Ask): Promise<boolean> {
    for (let listings = 0;; listings++) {
      const verdict = this.#verdict(tool);
      if (verdict !== undefined) return verdict;
      if (listings === MAX_LISTINGS) throw new Error("the server keeps changing its tools");
      try {
        await (this.#listing ??= this.#list(meta, ask).finally(() => this.#listing = undefined));
      } catch (error) {
        // A client that reads only the first page works with a server whose later pages fail.
        if (this.#verdict(tool) === undefined) throw error;
      }
    }
  }

  async #list(meta: Json | undefined, ask: Ask): Promise<void> {
    const changes = this.#changes;
    const tools: Tool[] = [];
    try {
      for await (const tool of eachTool(ask, sessionMeta(meta))) tools.push(tool);
    } finally {
      if (changes === this.#changes) { for (const tool of tools) this.recordDefinition(tool); }
    }
    if (changes !== this.#changes) return;
    this.#onListed(tools);
    const listed = new Set(tools.map(({ name }) => name));
    for (const [name, { pin }] of this.#policy().tools) if (pin && !listed.has(name)) this.#record(name, false);
  }

  #record(tool: string, same: boolean): void {
    this.#known.set(tool, { same, until: performance.now() + FRESH_MS });
  }

  #verdict(tool: string): boolean | undefined {
    const known = this.#known.get(tool);
    return known && performance.now() < known.until ? known.same : undefined;
  }
}
