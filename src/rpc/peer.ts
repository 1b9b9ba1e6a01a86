import type { Frame, InvalidLine } from "./frame.ts";
import type { Flow } from "../std/async.ts";

/** The client, a child process and an HTTP server all look like this. Frames travel in batches, one for each read. */
export interface Peer {
  /** Set where requests do not queue behind each other, as over HTTP. */
  readonly parallel?: boolean;
  /** Delivers all that the peer says, in order, and resolves when it will say no more. Called once; never rejects. */
  read(receive: (frames: readonly (Frame | InvalidLine)[]) => Flow): Promise<void>;
  /** Never throws. Frames for a peer that has gone are dropped. */
  write(frames: readonly Frame[]): Flow;
  /** Says that nothing more will be written, and resolves once the rest is sent. Answers may still arrive. */
  end(): Promise<void>;
  /** Ends `read` soon, whether or not the peer has finished. */
  stop(): void;
}

export const DEFAULT_MAX_MESSAGE = 64 * 1024 * 1024;
