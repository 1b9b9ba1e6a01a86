import { fromBase64, toBase64 } from "./encodings.ts";
import { concat, decode, encode } from "./text.ts";

export const ED25519 = "ssh-ed25519";
export const SECURITY_KEY = "sk-ssh-ed25519@openssh.com";

export interface SshKey {
  readonly type: typeof ED25519 | typeof SECURITY_KEY;
  /** The key in SSH's encoding, as base64. Two keys are the same if this is. */
  readonly blob: string;
  readonly point: Uint8Array<ArrayBuffer>;
  /** What a security key was enrolled for, such as `ssh:`. */
  readonly application: Uint8Array<ArrayBuffer> | undefined;
}

/** Reads the fields of SSH's encoding (RFC 4251), and throws where they run out. */
export class SshReader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  take(length: number): Uint8Array<ArrayBuffer> {
    if (length > this.#bytes.length - this.#at) throw new Error("it is cut short");
    return this.#bytes.slice(this.#at, this.#at += length);
  }

  uint32(): number {
    return new DataView(this.take(4).buffer).getUint32(0);
  }

  string(): Uint8Array<ArrayBuffer> {
    return this.take(this.uint32());
  }

  text(): string {
    return decode(this.string());
  }

  end(): void {
    if (this.#at < this.#bytes.length) throw new Error("it has bytes left over");
  }
}

export function sshString(value: string | Uint8Array): Uint8Array {
  const bytes = typeof value === "string" ? encode(value) : value;
  const length = new Uint8Array(4);
  new DataView(length.buffer).setUint32(0, bytes.length);
  return concat([length, bytes]);
}

/** Throws on any key but the two Ed25519 kinds. */
export function readKey(blob: Uint8Array): SshKey {
  const reader = new SshReader(blob);
  const type = reader.text();
  if (type !== ED25519 && type !== SECURITY_KEY) throw new Error(`its key is neither ${ED25519} nor ${SECURITY_KEY}`);
  const point = reader.string();
  const application = type === SECURITY_KEY ? reader.string() : undefined;
  reader.end();
  if (point.length !== 32) throw new Error("its key is not 32 bytes long");
  return { type, blob: toBase64(blob), point, application };
}

/** Reads the line of a `.pub` file: type, base64 and any comment. Undefined unless it is one of the two kinds. */
export function parseKeyLine(line: string): SshKey | undefined {
  const [type, base64 = ""] = line.trim().split(/\s+/);
  try {
    const key = readKey(fromBase64(base64));
    return key.type === type ? key : undefined;
  } catch {
    return undefined;
  }
}
