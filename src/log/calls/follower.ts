import type { LogSource } from "../log_source.ts";
import { addRow, beginCall, type Call, executionOf, isOpen, outcomeOf, type Row } from "./call.ts";
import type { ChainCheck } from "./chain_check.ts";
import type { Filter } from "./filter.ts";
import { entryOf, linesForward } from "./lines.ts";

/** How many calls may wait for a result, and how many for a person. Past that, the oldest is taken as it stands. */
export const MAX_OPEN = 10_000;

export interface Listener {
  begun(call: Call): void;
  /** A row is about to change the call. */
  changing?(call: Call): void;
  changed?(call: Call): void;
  /** No later row will be joined to it. */
  closed?(call: Call): void;
}

/** Reads a log forward, now and again, and joins rows into calls in bounded memory. */
export class Follower {
  /** Where the next line starts. */
  position: number;
  readonly #source: LogSource;
  readonly #check: ChainCheck;
  readonly #filter: Filter;
  readonly #listener: Listener;
  /** Apart, so that a flood of calls without results cannot push out one that a person will decide an hour later. */
  readonly #running = new Map<string, Call>();
  readonly #waiting = new Map<string, Call>();

  constructor(source: LogSource, position: number, check: ChainCheck, filter: Filter, listener: Listener) {
    this.#source = source;
    this.position = position;
    this.#check = check;
    this.#filter = filter;
    this.#listener = listener;
  }

  /** Reads to the log's present end. It pauses after each batch of lines. */
  async *advance(): AsyncGenerator<void> {
    for await (const batch of linesForward(this.#source, this.position)) {
      for (const line of batch) {
        const signed = await this.#check.forward(line);
        const entry = entryOf(line);
        if (entry) this.#take({ entry, start: line.start, end: line.end, signed });
        this.position = line.end;
      }
      yield;
    }
  }

  /** Keeps a call for as long as rows may be added to it. */
  hold(call: Call): void {
    if (!isOpen(call)) return this.#listener.closed?.(call);
    const calls = outcomeOf(call) === "pending" || outcomeOf(call) === "approved" ? this.#waiting : this.#running;
    if (calls.set(call.executionId, call).size <= MAX_OPEN) return;
    // A tenth at a time: finding a map's first entry takes longer with each one deleted before it.
    for (const oldest of calls.values()) {
      if (calls.size <= MAX_OPEN * 0.9) break;
      calls.delete(oldest.executionId);
      this.#listener.closed?.(oldest);
    }
  }

  /** Hands the open calls to a follower that goes on from here. */
  open(): Call[] {
    return [...this.#waiting.values(), ...this.#running.values()];
  }

  #take(row: Row): void {
    const id = executionOf(row.entry);
    let call = this.#running.get(id) ?? this.#waiting.get(id);
    if (call) {
      if (!this.#running.delete(id)) this.#waiting.delete(id);
      this.#listener.changing?.(call);
      addRow(call, row);
      this.#listener.changed?.(call);
    } else {
      if (!this.#filter.admits(row.entry)) return;
      call = beginCall(this.#source.name, row);
      this.#listener.begun(call);
    }
    this.hold(call);
  }
}
