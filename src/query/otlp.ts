// The few messages of OTLP's trace service that a feed needs, by their field numbers in opentelemetry-proto.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { NAME, VERSION } from "../version.ts";
import type { Attributes, Span } from "./span.ts";

const SPAN_KIND_SERVER = 2;
const STATUS_CODE_ERROR = 2;

/** An `ExportTraceServiceRequest`. */
export function encodeSpans(spans: readonly Span[]): Uint8Array {
  const out = new BinaryWriter();
  const writeResource = (): void => writeAttributes(out, 1, { "service.name": NAME, "service.version": VERSION });
  const writeScopeSpans = (): void => {
    writeMessage(out, 1, () => writeText(writeText(out, 1, NAME), 2, VERSION));
    for (const span of spans) writeMessage(out, 2, () => writeSpan(out, span));
  };
  writeMessage(out, 1, () => {
    writeMessage(out, 1, writeResource);
    writeMessage(out, 2, writeScopeSpans);
  });
  return out.finish();
}

/** How many spans an `ExportTraceServiceResponse` says were rejected, and its message. Throws if it is malformed. */
export function decodePartialSuccess(response: Uint8Array): { rejected: number; message: string } {
  const found = { rejected: 0, message: "" };
  for (const partial of fieldsOf(response, (reader, field) => field === 1 ? reader.bytes() : undefined)) {
    fieldsOf(partial, (reader, field) => {
      if (field === 1) return found.rejected = Number(reader.int64());
      return field === 2 ? found.message = reader.string() : undefined;
    });
  }
  return found;
}

/** The values that `read` takes from a message. It gives undefined for a field to skip. */
function fieldsOf<T>(message: Uint8Array, read: (reader: BinaryReader, field: number) => T | undefined): T[] {
  const values: T[] = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [field, type] = reader.tag();
    const value = read(reader, field);
    if (value === undefined) reader.skip(type, field);
    else values.push(value);
  }
  return values;
}

function writeSpan(out: BinaryWriter, span: Span): void {
  writeId(out, 1, span.traceId);
  writeId(out, 2, span.spanId);
  if (span.parentId !== undefined) writeId(out, 4, span.parentId);
  writeText(out, 5, span.name).tag(6, WireType.Varint).int32(SPAN_KIND_SERVER);
  out.tag(7, WireType.Bit64).fixed64(nanoseconds(span.start)).tag(8, WireType.Bit64).fixed64(nanoseconds(span.end));
  writeAttributes(out, 9, span.attributes);
  if (span.failed) writeMessage(out, 15, () => out.tag(3, WireType.Varint).int32(STATUS_CODE_ERROR));
}

function writeAttributes(out: BinaryWriter, field: number, attributes: Attributes): void {
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    writeMessage(out, field, () => writeMessage(writeText(out, 1, key), 2, () => writeAnyValue(out, value)));
  }
}

function writeAnyValue(out: BinaryWriter, value: NonNullable<Attributes[string]>): void {
  if (typeof value === "string") writeText(out, 1, value);
  else if (typeof value === "boolean") out.tag(2, WireType.Varint).bool(value);
  else if (Number.isSafeInteger(value)) out.tag(3, WireType.Varint).int64(Number(value));
  else if (typeof value === "number") out.tag(4, WireType.Bit64).double(value);
  else writeMessage(out, 5, () => value.forEach((item) => writeMessage(out, 1, () => writeAnyValue(out, item))));
}

function writeMessage(out: BinaryWriter, field: number, writeFields: () => unknown): void {
  out.tag(field, WireType.LengthDelimited).fork();
  writeFields();
  out.join();
}

function writeText(out: BinaryWriter, field: number, text: string): BinaryWriter {
  return out.tag(field, WireType.LengthDelimited).string(text.toWellFormed());
}

function writeId(out: BinaryWriter, field: number, hex: string): void {
  const bytes = Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  out.tag(field, WireType.LengthDelimited).bytes(bytes);
}

/** An edited row may claim any time, and one that does not fit the field must not stop the feed. */
function nanoseconds(ms: number): bigint {
  return BigInt.asUintN(64, BigInt(Math.max(0, ms)) * 1_000_000n);
}
