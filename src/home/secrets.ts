import { existsSync } from "node:fs";
import { spawnSync } from "cross-spawn";
import { toHex } from "../std/encodings.ts";
import { parseJson } from "../std/parse_json.ts";
import { causeOf, decodeFile, encode, quote } from "../std/text.ts";
import { errorCode } from "../os/errors.ts";
import { readSmallFile } from "../os/files.ts";
import { Failure } from "../std/errors.ts";
import type { Home } from "./home.ts";
import { childEnvironment, isPlaceholder, variable } from "../os/env.ts";

export interface SecretName {
  readonly variable: string;
  /** Its file among a home's keys. */
  readonly keyFile: string;
}

export const HMAC_SECRET: SecretName = { variable: "WARLOG_HMAC_SECRET", keyFile: "hmac-secret" };
export const PII_SALT: SecretName = { variable: "WARLOG_PII_SALT", keyFile: "pii-salt" };

const MAX_SECRET = 64 * 1024;
const COMMAND_TIMEOUT_MS = 20_000;

export function randomSecret(): string {
  return toHex(crypto.getRandomValues(new Uint8Array(32)));
}

/** Where a secret is to be had. Nothing is read or run until it is asked for. */
export class SecretSource {
  readonly #origin: string;
  readonly #read: () => Uint8Array;
  readonly #verbatim: boolean;

  private constructor(origin: string, read: () => Uint8Array, verbatim = false) {
    this.#origin = origin;
    this.#read = read;
    this.#verbatim = verbatim;
  }

  static file(path: string): SecretSource {
    return new SecretSource(path, () => readSmallFile(path, MAX_SECRET));
  }

  /** The variable, its `_FILE` or its `_COMMAND`; else the home's key. Undefined if there is none of them. */
  static find({ variable: name, keyFile }: SecretName, home: Home | undefined): SecretSource | undefined {
    const names = [name, `${name}_FILE`, `${name}_COMMAND`];
    const set = names.filter((each) => variable(each) !== undefined);
    if (set.length > 1) throw new Failure(`Cannot choose between ${set.join(" and ")}: set only one`);
    const [value, file, command] = names.map(variable);
    if (value !== undefined && isPlaceholder(value)) {
      throw new Failure(`Cannot use ${name}: it holds a placeholder that the host did not fill in`);
    }
    if (value !== undefined) return new SecretSource(name, () => encode(value), true);
    if (file !== undefined) return SecretSource.file(file);
    if (command !== undefined) return new SecretSource(`${name}_COMMAND`, () => runCommand(`${name}_COMMAND`, command));
    return home && existsSync(home.key(keyFile)) ? SecretSource.file(home.key(keyFile)) : undefined;
  }

  /** A file or an output loses its byte order mark and one final line end. */
  text(): string {
    return this.#clean(this.#read());
  }

  /** The secret as `text` gives it, and as its bytes stand: another tool may have signed with either. */
  spellings(): Uint8Array[] {
    const bytes = this.#read();
    try {
      return [encode(this.#clean(bytes)), bytes];
    } catch (error) {
      if (bytes.length <= 2) throw error;
      return [bytes];
    }
  }

  #clean(bytes: Uint8Array): string {
    const text = decodeFile(bytes, this.#origin);
    const secret = this.#verbatim ? text : text.replace(/\r?\n$/, "");
    if (secret === "") throw new Failure(`Cannot use ${this.#origin}: the secret in it is empty`);
    return secret;
  }
}

function runCommand(name: string, json: string): Uint8Array {
  const parsed = parseJson(json);
  const argv = parsed.ok && Array.isArray(parsed.value) ? parsed.value : [];
  const [command, ...args] = argv.filter((word) => typeof word === "string");
  if (!command || args.length !== argv.length - 1) {
    throw new Failure(`Cannot run ${name}: it must be a JSON array of strings, such as ["pass", "show", "warlog"]`);
  }
  const { error, status, signal, stdout } = spawnSync(command, args, {
    env: childEnvironment(),
    stdio: ["ignore", "pipe", "inherit"],
    timeout: COMMAND_TIMEOUT_MS,
    killSignal: "SIGKILL",
    maxBuffer: MAX_SECRET,
    windowsHide: true,
  });
  if (!error && status === 0) return stdout;
  const causes: Readonly<Record<string, string>> = {
    ENOENT: "was not found",
    ETIMEDOUT: `did not finish within ${COMMAND_TIMEOUT_MS / 1000} s`,
    ENOBUFS: "wrote too much for a secret",
  };
  const cause = error
    ? causes[errorCode(error) ?? ""] ?? `failed: ${causeOf(error)}`
    : `exited with ${status ?? signal}`;
  throw new Failure(`Cannot run ${name}: ${quote(command)} ${cause}`);
}
