import { LineSplitter } from "../std/lines.ts";
import { concat, withoutBom } from "../std/text.ts";
import { formatSize } from "../std/units.ts";
import type { Frame, InvalidLine } from "./frame.ts";
import { CODE } from "./message.ts";
import { Outline, type Sender } from "./skim.ts";
import { parseFrame, toInvalidLine } from "./parse_frame.ts";
import type { Peer } from "./peer.ts";
import type { Channel, Flow } from "../std/async.ts";

/** The stdio transport: one message a line, over any channel of bytes. */
export function linePeer(channel: Channel, sender: Sender, maxMessage: number): Peer {
  return {
    async read(receive): Promise<void> {
      const frames: (Frame | InvalidLine)[] = [];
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
export function frameSplitter(
  sender: Sender,
  maxMessage: number,
  emit: (frame: Frame | InvalidLine) => void,
): LineSplitter {
  const error = { code: CODE.invalid, message: `Invalid message: it is larger than ${formatSize(maxMessage)}` };
  let first = true;
  let oversized = new Outline(sender);
  let reported = false;
  /** Follows a server's message that line breaks have cut into pieces, as pretty-printing does. */
  let unfinished: Outline | undefined;

  const joinPieces = (invalid: InvalidLine, bytes: Uint8Array): InvalidLine => {
    const outline = (unfinished ?? new Outline(sender)).push(bytes);
    const ends = unfinished !== undefined && !outline.open;
    unfinished = outline.open ? outline : undefined;
    return ends && outline.found.role === "response" ? toInvalidLine(outline, invalid.error, bytes) : invalid;
  };
  return new LineSplitter(maxMessage, {
    line(line): void {
      // PowerShell and .NET start a stream with a byte order mark.
      const bytes = first || sender === "server" ? withoutBom(line) : line;
      first = false;
      const frame = parseFrame(bytes, sender);
      if (frame?.kind === "frame") unfinished = undefined;
      if (frame) emit(frame.kind === "invalid" && sender === "server" ? joinPieces(frame, bytes) : frame);
    },
    overflow(piece, last): void {
      first = false;
      if (!reported && (oversized.push(piece).decided || last)) {
        reported = true;
        emit(toInvalidLine(last ? oversized.endValue() : oversized, error));
      }
      if (last) [oversized, reported] = [new Outline(sender), false];
    },
  });
}
