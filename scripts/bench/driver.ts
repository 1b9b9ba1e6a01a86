import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Readable, Writable } from "node:stream";

export interface Program {
  readonly argv: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export function callLine(
  id: number,
  args: object = { user_id: `user-${id}@example.com`, reason: "benchmark" },
): string {
  const params = { name: "disable_user", arguments: args };
  return `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`;
}

/** The most memory that a running process has held, in MiB. Linux only. */
export function peakMemory(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** A client that, like a real one, writes each request by itself and parses each reply. An error ends the benchmark. */
class Driver {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #closed: Promise<unknown>;
  #onReply: () => void = () => undefined;
  #id = 0;
  /** Runs once all replies of one read were handled. */
  #onRead: () => void = () => undefined;
  lastReply = "";

  constructor({ argv: [command = "", ...args], env }: Program) {
    this.#child = spawn(command, args, {
      env: { PATH: Deno.env.get("PATH"), ...env },
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#closed = once(this.#child, "close");
    let pieces: string[] = [];
    this.#child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      pieces.push(chunk);
      if (!chunk.includes("\n")) return;
      const lines = pieces.join("").split("\n");
      pieces = lines.splice(-1);
      for (const line of lines) {
        if (JSON.parse(line).result === undefined) throw new Error(`A call failed: ${line.slice(0, 500)}`);
        this.lastReply = line;
        this.#onReply();
      }
      this.#onRead();
    });
  }

  get peakMemory(): number {
    return peakMemory(this.#child.pid);
  }

  /** The processor time that the program has used so far, in microseconds. Linux only. */
  get cpuMicros(): number {
    const [user = 0, system = 0] =
      readFileSync(`/proc/${this.#child.pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11).map(Number) ?? [];
    return (user + system) * 10_000;
  }

  /** Sends text that holds one request, and gives the milliseconds until its reply has arrived whole. */
  time(text: string): Promise<number> {
    return new Promise((resolve) => {
      const start = performance.now();
      this.#onReply = () => resolve(performance.now() - start);
      this.#child.stdin.write(text);
    });
  }

  /** Waits until the program answers, with a request that leaves no row. */
  async started(): Promise<void> {
    await this.time('{"jsonrpc":"2.0","id":"start","method":"ping"}\n');
  }

  /** The times of calls made one after the other, in milliseconds. */
  async roundTrips(calls: number, args?: (id: number) => object): Promise<number[]> {
    const times: number[] = [];
    while (times.length < calls) times.push(await this.time(callLine(++this.#id, args?.(this.#id))));
    return times;
  }

  /** Calls a second, with a new call sent for each reply. A client that `batches` answers each read with one write. */
  throughput(calls: number, inFlight: number, batches = false): Promise<number> {
    return new Promise((resolve) => {
      const start = performance.now();
      let sent = 0, answered = 0;
      let unsent = "";
      const flush = this.#onRead = (): void => {
        if (unsent !== "") this.#child.stdin.write(unsent);
        unsent = "";
      };
      const send = (): void => {
        if (sent++ < calls) unsent += callLine(++this.#id);
        if (!batches) flush();
      };
      this.#onReply = () => ++answered < calls ? send() : resolve(calls / (performance.now() - start) * 1000);
      while (sent < inFlight) send();
      flush();
    });
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#closed;
  }
}

/** Starts a program, measures it and stops it. */
export async function drive<T>(program: Program, measure: (driver: Driver) => Promise<T>): Promise<T> {
  const driver = new Driver(program);
  try {
    return await measure(driver);
  } finally {
    await driver.close();
  }
}
