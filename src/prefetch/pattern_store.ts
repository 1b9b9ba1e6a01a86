import type { Json } from "../std/json.ts";
import { causeOf } from "../std/text.ts";
import { readPatterns, writePatterns } from "./pattern_format.ts";
import { Predictor } from "./predictor.ts";

/** One small private file. A method that fails throws a whole message. */
export interface PatternFile {
  readonly name: string;
  read(): string | undefined;
  write(text: string): void;
}

export interface MemorySettings {
  readonly file: PatternFile;
  /** A keyed digest, from which nobody without the salt can guess the value. */
  readonly fingerprint: (value: Json) => string;
  /** The subjects that were pseudonymized lately, in lower case. */
  readonly subjects: () => readonly string[];
  readonly warn: (message: string) => void;
}

const SAVE_AFTER_MS = 5000;

/** Keeps a predictor's patterns across restarts. They are only a cache, so trouble with the file stops no call. */
export class PatternStore {
  readonly predictor: Predictor;
  readonly #settings: MemorySettings;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #saving = true;

  constructor(settings: MemorySettings) {
    this.#settings = settings;
    const { file, fingerprint, warn } = settings;
    let patterns: ReturnType<typeof readPatterns> = [];
    try {
      const text = file.read();
      if (text !== undefined) patterns = readPatterns(text);
    } catch (error) {
      this.#giveUp(causeOf(error));
    }
    if (patterns === "newer") this.#giveUp(`${file.name} is from a newer release`);
    if (patterns === "damaged") warn(`${file.name} is damaged; prefetching learns anew`);
    this.predictor = new Predictor(typeof patterns === "string" ? [] : patterns, fingerprint);
  }

  changed(): void {
    if (this.#saving) this.#timer ??= setTimeout(() => this.save(), SAVE_AFTER_MS);
  }

  /** Writes now what has changed. */
  save(): void {
    if (this.#timer === undefined) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      this.#settings.file.write(writePatterns(this.predictor.patterns, this.#settings.subjects()));
    } catch (error) {
      this.#giveUp(causeOf(error));
    }
  }

  #giveUp(cause: string): void {
    this.#saving = false;
    this.#settings.warn(`what prefetching learns will not be kept: ${cause}`);
  }
}
