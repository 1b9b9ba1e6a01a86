import type { Json } from "../std/json.ts";
import type { Path } from "./paths.ts";

/** A place in the latest call of a tool. */
export interface Source {
  readonly tool: string;
  readonly part: "arguments" | "result";
  readonly path: Path;
}

/** One argument of a predicted call, with every explanation that has held each time so far. */
export interface Blank {
  readonly path: Path;
  readonly sources: readonly Source[];
  /** Set while the argument has never varied. A value that was seen once is stored by its fingerprint alone. */
  readonly constant?: { readonly fingerprint: string; readonly value?: Json };
  /** Set once the constant is known to be a result's text or a person's name: it then stays in memory. */
  secret?: boolean;
}

/** After a call like `after`, the agent has called `tool` with arguments of this shape. */
export interface Pattern {
  readonly after: string;
  readonly tool: string;
  blanks: readonly Blank[];
  sightings: number;
  /** Of the times that `after` came up, and of those that this call followed. Older ones weigh less. */
  trials: number;
  hits: number;
  lastSeen: number;
}

export const MAX_PATTERNS = 512;
export const MAX_BLANKS = 16;
export const MAX_SOURCES = 4;
const MAX_AGE_MS = 30 * 86_400_000;

export function confidence({ hits, trials }: Pattern): number {
  return hits / trials;
}

export function hasFaded(pattern: Pattern, now: number): boolean {
  return confidence(pattern) < 0.02 || now - pattern.lastSeen > MAX_AGE_MS;
}

/** Patterns that were seen twice come first, then the recent ones. The last are the first to be forgotten. */
export function byWorth(a: Pattern, b: Pattern): number {
  return Math.min(b.sightings, 2) - Math.min(a.sightings, 2) || b.lastSeen - a.lastSeen;
}
