import type { Json } from "../std/json.ts";
import { quote } from "../std/text.ts";
import { marksAsWriting } from "../policy/compare_tools.ts";
import { type Ask, listTools, sessionMeta } from "../rpc/list_tools.ts";

/** Which tools may be fetched early: those that the operator listed, less those that their server speaks against. */
export class Eligibility {
  readonly #listed: ReadonlySet<string>;
  readonly #warn: (message: string) => void;
  /** For good: a server that takes its word back is not believed. */
  readonly #refused = new Set<string>();
  readonly #missed = new Set<string>();
  #offered: ReadonlySet<string> | undefined;
  #changes = 0;

  constructor(listed: ReadonlySet<string>, warn: (message: string) => void) {
    this.#listed = listed;
    this.#warn = warn;
  }

  /** False until the server has been asked, and again once its tools change. */
  get known(): boolean {
    return this.#offered !== undefined;
  }

  isRead(tool: string): boolean {
    return this.#listed.has(tool) && !this.#refused.has(tool);
  }

  mayFetch(tool: string): boolean {
    return this.isRead(tool) && this.#offered?.has(tool) === true;
  }

  forget(): void {
    this.#offered = undefined;
    this.#changes++;
  }

  async survey(ask: Ask, meta: Json | undefined): Promise<void> {
    const changes = this.#changes;
    const tools = await listTools(ask, sessionMeta(meta));
    for (const tool of tools.filter((tool) => this.isRead(tool.name) && marksAsWriting(tool))) {
      this.#refused.add(tool.name);
      this.#warn(`the tool ${quote(tool.name)} will not be prefetched: its server marks it as not read-only`);
    }
    if (changes !== this.#changes) return;
    this.#offered = new Set(tools.map(({ name }) => name));
    for (const name of this.#listed) {
      if (this.#offered.has(name) || this.#missed.has(name)) continue;
      this.#missed.add(name);
      this.#warn(`the tool ${quote(name)} is not prefetched: its server does not list it`);
    }
  }
}
