import type { Flaw, Frame } from "./frame.ts";

/** Backpressure: nothing where the receiver can take more at once, else a promise that resolves when it can. */
export type Flow = Promise<void> | undefined;

/** The client, a child process and an HTTP server all look like this. Frames travel in batches, one for each read. */
export interface Peer {
  /** Set where requests do not queue behind each other, as over HTTP. */
  readonly parallel?: boolean;
  /** Delivers all that the peer says, in order, and resolves when it will say no more. Called once; never rejects. */
  read(receive: (frames: readonly (Frame | Flaw)[]) => Flow): Promise<void>;
  /** Never throws. Frames for a peer that has gone are dropped. */
  write(frames: readonly Frame[]): Flow;
  /** Says that nothing more will be written, and resolves once the rest is sent. Answers may still arrive. */
  end(): Promise<void>;
  /** Ends `read` soon, whether or not the peer has finished. */
  stop(): void;
}

/** Two directions of plain bytes, with the same rules as a `Peer`. A chunk is not changed after it is handed over. */
export interface Channel {
  read(receive: (chunk: Uint8Array) => Flow): Promise<void>;
  write(bytes: Uint8Array): Flow;
  end(): Promise<void>;
  stop(): void;
}

export const DEFAULT_MAX_MESSAGE = 64 * 1024 * 1024;
