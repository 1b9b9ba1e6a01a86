import type { Channel, Flow } from "../std/async.ts";

/** One end of a connection: what comes from it, and what goes to it. */
export interface StreamPair {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
}

function ignore(): void {}

/** A stream that fails counts as one that ended: either way the peer has gone. */
export function webChannel({ readable, writable }: StreamPair): Channel {
  const reader = readable.getReader();
  const writer = writable.getWriter();
  const stop = (): void => void reader.cancel().catch(ignore);
  return {
    async read(receive): Promise<void> {
      for (;;) {
        const next = await reader.read().catch(ignore);
        if (!next || next.done) return;
        await receive(next.value);
      }
    },
    write(bytes): Flow {
      writer.write(bytes).catch(ignore);
      return (writer.desiredSize ?? 1) > 0 ? undefined : writer.ready.catch(ignore);
    },
    end: () => writer.close().catch(ignore),
    stop,
  };
}
