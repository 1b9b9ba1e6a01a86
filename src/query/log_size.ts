import type { LogSource } from "../log/source.ts";

/** A log's size. Undefined if nobody has made the log yet. */
export async function sizeOrAbsent(source: LogSource): Promise<number | undefined> {
  try {
    return await source.size();
  } catch (error) {
    const cause = error instanceof Error ? error.cause : undefined;
    if (cause instanceof Error && "code" in cause && cause.code === "ENOENT") return undefined;
    throw error;
  }
}
