import { pipeline, type Transform } from "node:stream";
import zlib from "node:zlib";
import { causeOf } from "../../std/text.ts";

type Chunks = AsyncIterable<Uint8Array>;
type NewDecoder = (firstByte: number) => Transform;

/** Each layer holds a window of its own in memory. */
const MAX_CODINGS = 3;
/** As in `fetch`, a body may lack its trailer: an event stream that is closed midway has none. */
const ZLIB = { finishFlush: zlib.constants.Z_SYNC_FLUSH };
const DECODERS: ReadonlyMap<string, NewDecoder> = new Map<string, NewDecoder>([
  ["gzip", () => zlib.createGunzip(ZLIB)],
  ["x-gzip", () => zlib.createGunzip(ZLIB)],
  // Some servers leave out the zlib header, which starts with the method 8.
  ["deflate", (firstByte) => (firstByte & 0x0f) === 8 ? zlib.createInflate(ZLIB) : zlib.createInflateRaw(ZLIB)],
  ["br", () => zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH })],
  ["zstd", () => zlib.createZstdDecompress({ finishFlush: zlib.constants.ZSTD_e_flush })],
]);

/** The decoders for a `Content-Encoding`, outermost first. As in `fetch`, an unknown name is taken to mean none. */
export function decodersFor(contentEncoding: string): NewDecoder[] {
  return contentEncoding.toLowerCase().split(",").flatMap((name) => DECODERS.get(name.trim()) ?? []).reverse();
}

/** Inflates only as fast as the caller reads, so the caller's size limit bounds the memory that a small body can take. */
export async function* decompress(body: Chunks, decoders: readonly NewDecoder[]): Chunks {
  try {
    if (decoders.length > MAX_CODINGS) throw new Error(`it has more than ${MAX_CODINGS} encodings`);
    yield* decoders.reduce(decodeLayer, body);
  } catch (error) {
    throw new Error(`the response cannot be decompressed: ${causeOf(error)}`);
  }
}

async function* decodeLayer(body: Chunks, newDecoder: NewDecoder): Chunks {
  const chunks = body[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  const decoder = newDecoder(first.value[0] ?? 0);
  decoder.write(first.value);
  // An error in the pipeline also destroys the decoder, and is thrown by the next line.
  pipeline({ [Symbol.asyncIterator]: () => chunks }, decoder, () => undefined);
  yield* decoder;
}
