import type { MissingSegment } from "../log/source.ts";

/** A place in a log, after a line. */
export interface Mark {
  readonly position: number;
  /** How many stored lines lie before it. */
  readonly lines: number;
  /** In hex, the SHA-256 of the digest before and then the line. It thus stands for every line so far. */
  readonly digest: string;
}

export const START: Mark = { position: 0, lines: 0, digest: "" };

/** Gives a mark's digest from the one before and the line between them. */
export type Link = (digest: string, line: Uint8Array) => string;

/** Whole lines, each with its LF. */
export interface Batch {
  readonly start: number;
  readonly sizes: readonly number[];
  readonly bytes: Uint8Array;
}

/** The stored copy of one log, as its host may use it: it can add to it, and read back digests. */
export interface Replica {
  /** The mark of the last line that starts before `position`. */
  markBefore(position: number): Promise<Mark>;
  /** The marks of some of the next lines from `position`, in order. None at the copy's end. */
  marksFrom(position: number): Promise<readonly Mark[]>;
  /** The segments that were skipped. */
  gaps(): Promise<readonly MissingSegment[]>;
  /**
   * False, with nothing stored, unless the copy ends at `after`. A batch that starts later leaves a gap. If this fails,
   * the batch may have been stored or not, but never in part.
   */
  append(after: number, batch: Batch): Promise<boolean>;
  /** Storing one twice changes nothing. The same goes for an alarm. */
  keepCheckpoint(note: string, rows: number): Promise<void>;
  raise(cause: string): Promise<void>;
}

export class StoreError extends Error {
  /** Whether waiting may mend it. */
  readonly passing: boolean;

  constructor(cause: string, passing = false) {
    super(`Cannot use the store: ${cause}`);
    this.passing = passing;
  }
}

/** The log no longer matches its stored copy. */
export class Alarm extends Error {}
