import { LineSplitter } from "../bytes/lines.ts";
import { concat } from "../bytes/text.ts";
import { formatSize } from "../bytes/units.ts";
import type { Flaw, Frame } from "./frame.ts";
import { CODE } from "./message.ts";
import { Outline } from "./outline.ts";
import { parseFrame, type Sender } from "./parse_frame.ts";
import type { Channel, Flow, Peer } from "./peer.ts";

/** The stdio transport: one message a line, over any channel of bytes. */
export function linePeer(channel: Channel, sender: Sender, maxMessage: number): Peer {
  return {
    async read(receive): Promise<void> {
      const frames: (Frame | Flaw)[] = [];
      const splitter = frameSplitter(sender, maxMessage, (frame) => frames.push(frame));
      const deliver = (): Flow => frames.length > 0 ? receive(frames.splice(0)) : undefined;
      await channel.read((chunk) => {
        splitter.push(chunk);
        return deliver();
      });
      splitter.end();
      await deliver();
    },
    write: (frames) => channel.write(concat(frames.map((frame) => frame.bytes))),
    end: () => channel.end(),
    stop: () => channel.stop(),
  };
}

/** Turns bytes into frames. A line over the limit is dropped as it arrives, and reported as soon as its id is known. */
export function frameSplitter(sender: Sender, maxMessage: number, emit: (frame: Frame | Flaw) => void): LineSplitter {
  const error = { code: CODE.invalid, message: `Invalid message: it is larger than ${formatSize(maxMessage)}` };
  let outline = new Outline();
  let reported = false;
  return new LineSplitter(maxMessage, {
    line(bytes): void {
      const frame = parseFrame(bytes, sender);
      if (frame) emit(frame);
    },
    overflow(piece, last): void {
      if (!reported) {
        const { role, id } = outline.push(piece);
        reported = last || (id !== undefined && role !== "unknown");
        if (reported) emit({ kind: "flaw", error, role, ids: [id ?? null], batch: false });
      }
      if (last) [outline, reported] = [new Outline(), false];
    },
  });
}
