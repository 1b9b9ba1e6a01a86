import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { sleep } from "../bytes/later.ts";
import { errorCode, systemCause } from "./errors.ts";

/** The age at which the hosts themselves take a lock for a dead process's. */
const STALE_MS = 10_000;
const PATIENCE_MS = 15_000;
const RETRY_MS = 10;

/** A lock that must not be empty is filled under another name first, so that nobody sees it half made. */
function take(folder: string, owned: boolean): void {
  if (!owned) return void mkdirSync(folder);
  const draft = `${folder}.warlog-tmp`;
  try {
    mkdirSync(draft, { recursive: true });
    writeFileSync(join(draft, `owner.${process.pid}`), "");
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Runs `work` while holding the folder with which a host locks one of its files. */
export async function withHostLock<T>(file: string, kind: "empty" | "owned" | undefined, work: () => T): Promise<T> {
  if (kind === undefined) return work();
  const folder = `${file}.lock`;
  for (const deadline = performance.now() + PATIENCE_MS;; await sleep(RETRY_MS)) {
    const held = statSync(folder, { throwIfNoEntry: false });
    if (performance.now() > deadline) throw new Error(`the host has held ${folder} for ${PATIENCE_MS / 1000} s`);
    if (held && Date.now() - held.mtimeMs < STALE_MS) continue;
    try {
      if (held) rmSync(folder, { recursive: true, force: true });
      take(folder, kind === "owned");
      break;
    } catch (error) {
      const beaten = errorCode(error) === "EEXIST" || errorCode(error) === "ENOTEMPTY" || (!held && existsSync(folder));
      if (!beaten) throw new Error(`its lock cannot be taken: ${systemCause(error)}`, { cause: error });
    }
  }
  try {
    return work();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
