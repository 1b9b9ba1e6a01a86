import { type Json, member, textMember } from "../bytes/json.ts";
import { LF } from "../bytes/lines.ts";
import { type LogSource, MissingSegment } from "../log/log_source.ts";

/** How far back from a log's end `status` looks. */
export const LOOK_BACK = 32 * 1024 * 1024;

export interface LastCalls {
  /** By server. */
  readonly times: ReadonlyMap<string, string>;
  /** Whether a server without a time has none in the whole log. */
  readonly whole: boolean;
}

/** A damaged line is for `verify` to report. */
const LENIENT = new TextDecoder();
const SERVER = /"server":("(?:[^"\\]|\\.)*")/g;

function parseLine(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** When each of these servers last had a call recorded. Nothing is verified. */
export async function lastCalls(log: LogSource, servers: readonly string[]): Promise<LastCalls> {
  const wanted = new Map(servers.map((name) => [JSON.stringify(name), name]));
  const times = new Map<string, string>();
  const size = await log.size();
  try {
    for await (const lines of log.backward(size)) {
      for (const { start, bytes } of lines) {
        if (wanted.size === 0 || size - start > LOOK_BACK) return { times, whole: wanted.size === 0 };
        if (bytes.at(-1) !== LF) continue;
        const text = LENIENT.decode(bytes);
        // Most lines are of servers that have their time already, and need no parsing.
        if (!text.matchAll(SERVER).some(([, name = ""]) => wanted.has(name))) continue;
        const line = parseLine(text);
        const server = textMember(member(line, "evidence"), "server");
        const time = textMember(member(line, "row"), "startedAt");
        if (server !== undefined && time !== undefined && wanted.delete(JSON.stringify(server))) {
          times.set(server, time);
        }
      }
    }
  } catch (error) {
    if (!(error instanceof MissingSegment)) throw error;
    return { times, whole: false };
  }
  return { times, whole: true };
}
