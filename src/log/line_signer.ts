import { ByteWriter } from "../std/byte_writer.ts";
import { textToBase64 } from "../std/encodings.ts";
import type { Hashing } from "../std/hashing.ts";
import { writeJson } from "../std/json.ts";
import { decode, encode, escapeCharacter } from "../std/text.ts";
import type { ChainKey } from "./chain_key.ts";
import type { Author, Event } from "./event.ts";
import { LAYOUT } from "./line.ts";
import { rowWriter, type WriteRow } from "./row.ts";

/** Some readers cut lines at these, so they are escaped in the line. The signed bytes keep them as they are. */
const SEPARATORS = /[\u0085\u2028\u2029]/g;

/** Turns events into signed lines. It serves one batch at a time. */
export class LineSigner {
  readonly #writeRow: WriteRow;
  readonly #key: ChainKey;
  readonly #hashing: Hashing;
  readonly #evidence = new ByteWriter();
  readonly #signed = new ByteWriter();
  readonly #lines = new ByteWriter();

  constructor(author: Author, key: ChainKey, hashing: Hashing) {
    this.#writeRow = rowWriter(author);
    this.#key = key;
    this.#hashing = hashing;
  }

  /** The lines that follow `head`, and the new head. The bytes are valid until the next batch. */
  async compose(events: readonly Event[], head: string): Promise<{ lines: Uint8Array; head: string }> {
    const lines = this.#lines.clear();
    for (const event of events) {
      const { execution, step } = event;
      const facts = step.evidence ? { ...execution.evidence, ...step.evidence } : execution.evidence;
      const evidence = writeJson(this.#evidence.clear(), facts, true).view();
      const hash = await this.#hashing.sha256(evidence);
      this.#writeRow(this.#signed.clear().text(head).text("|"), event, hash);
      const signature = await this.#key.signJoined(this.#signed.view());
      const row = this.#signed.view(head.length + 1);
      const text = decode(row), ascii = text.length === row.length;
      lines.text(LAYOUT.beforeBase64).text(textToBase64(text));
      lines.text(LAYOUT.beforeEvidence).bytes(this.#evidence.ascii ? evidence : escapeSeparators(evidence));
      lines.text(LAYOUT.beforePrevious).text(head);
      lines.text(LAYOUT.beforeRow).bytes(ascii ? row : escapeSeparators(row));
      lines.text(LAYOUT.beforeSignature).text(signature).text(LAYOUT.end);
      head = signature;
    }
    return { lines: lines.view(), head };
  }
}

function escapeSeparators(json: Uint8Array): Uint8Array {
  return encode(decode(json).replace(SEPARATORS, escapeCharacter));
}
