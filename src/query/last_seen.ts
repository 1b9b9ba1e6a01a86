import { textMember } from "../std/json.ts";
import { LF } from "../std/lines.ts";
import { decodeLossy } from "../std/text.ts";
import { signedValues } from "../log/signed_values.ts";
import { isFault, parseLine } from "../log/line.ts";
import { type LogSource, MissingSegment } from "../log/source.ts";
import { eventKindOf } from "./evidence.ts";

/** How far back from a log's end `status` looks. */
export const LOOK_BACK = 32 * 1024 * 1024;

export interface LastCalls {
  /** The time of each server's last call. */
  readonly times: ReadonlyMap<string, string>;
  /** Whether the whole log was searched, so that a server without a time has no call in it. */
  readonly whole: boolean;
}

/** Text that the evidence of each of a server's rows holds. */
function serverMember(server: string): string {
  return `"server":${JSON.stringify(server)}`;
}

/** When each of these servers last had a call recorded. Nothing is verified. */
export async function lastCalls(log: LogSource, servers: readonly string[]): Promise<LastCalls> {
  const wanted = new Set(servers.map(serverMember));
  const times = new Map<string, string>();
  const size = await log.size();
  try {
    for await (const lines of log.backward(size)) {
      for (const { start, bytes } of lines) {
        if (wanted.size === 0 || size - start > LOOK_BACK) return { times, whole: wanted.size === 0 };
        if (bytes.at(-1) !== LF) continue;
        const text = decodeLossy(bytes);
        // Most lines belong to servers whose time is already known, and need no parsing.
        if (!wanted.values().some((member) => text.includes(member))) continue;
        const entry = parseLine(bytes);
        // A damaged line is for `verify` to report.
        if (!entry || isFault(entry) || eventKindOf(entry) !== undefined) continue;
        const server = textMember(signedValues(entry).evidence, "server");
        const time = textMember(entry.row, "startedAt");
        if (server !== undefined && time !== undefined && wanted.delete(serverMember(server))) {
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
