// A host keeps running a server as it started it, even once its config has been wrapped. So each proxy leaves a mark, an
// empty file named for its parent process and its server, and a hook leaves a call to a proxy only if it finds one.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { beside } from "../../log/node/side_path.ts";
import { errorCode } from "../../os/errors.ts";
import { makePrivateFolder, PRIVATE_FILE } from "../../os/files.ts";
import { sha256 } from "../../os/hashing.ts";

function markName(server: string, hostPid: number): string {
  return `${hostPid}-${sha256(server).slice(0, 16)}`;
}

/** A mark outlives its proxy, because a host may start a server again in the middle of a call. */
export function markProxy(logPath: string, server: string): void {
  const folder = beside(logPath, "proxies");
  makePrivateFolder(folder);
  writeFileSync(join(folder, markName(server, process.ppid)), "", { mode: PRIVATE_FILE });
  for (const name of readdirSync(folder)) if (!isAlive(parseInt(name))) rmSync(join(folder, name), { force: true });
}

/** Whether the host that runs this hook, itself or through a shell, has started a proxy for the server. */
export function hostStartedProxy(logPath: string, server: string): boolean {
  const folder = beside(logPath, "proxies");
  const pids = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name === markName(server, parseInt(name))).map((name) => parseInt(name));
  // Windows has no quick way to a process's parent, so there any running host counts.
  if (process.platform === "win32") return pids.some(isAlive);
  return pids.includes(process.ppid) || (pids.length > 0 && pids.includes(parentOf(process.ppid)));
}

function parentOf(pid: number): number {
  if (process.platform !== "linux") return Number(execFileSync("/bin/ps", ["-o", "ppid=", "-p", String(pid)]));
  return Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
}

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}
