import { basename, delimiter, isAbsolute, join } from "node:path";
import process from "node:process";
import { NAME } from "../../version.ts";
import { realPath } from "./machine.ts";

/** Folders that are deleted with a shell session or a cache. */
const TEMPORARY_FOLDER = /[\\/](?:fnm_multishells|_npx)[\\/]/;

/** A path to the same file that survives an upgrade: a package manager's link, rather than one version's folder. */
function stablePath(path: string, name: string): string {
  const real = realPath(path) ?? path;
  const onPath = (process.env.PATH ?? "").split(delimiter).filter((folder) =>
    isAbsolute(folder) && !TEMPORARY_FOLDER.test(folder)
  );
  const homebrew = real.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/");
  const names = [...onPath.map((folder) => join(folder, name)), homebrew];
  return names.find((each) => each !== real && realPath(each) === real) ?? real;
}

/** The real path of the running binary, or of the script that Node runs. */
export function ownProgram(): string | undefined {
  return realPath(process.versions.bun === undefined ? process.argv[1] ?? "" : process.execPath);
}

/** Whether a launcher starts another installed copy of this program, which may be of another version. */
export function isOtherProgram(launcher: readonly string[]): boolean {
  const own = ownProgram();
  return own !== undefined && !TEMPORARY_FOLDER.test(own) && launcher.length > 0 &&
    realPath(launcher.at(-1) ?? "") !== own;
}

/** The command with which a host can start this program, with no PATH and no shell. */
export function ownLauncher(): string[] {
  const { execPath, argv: [, script = ""], platform, versions } = process;
  if (versions.deno !== undefined) throw new Error(`hosts cannot start ${NAME} from its source; use the built program`);
  if (versions.bun !== undefined) return [stablePath(execPath, platform === "win32" ? `${NAME}.exe` : NAME)];
  const real = realPath(script) ?? script;
  if (TEMPORARY_FOLDER.test(real)) throw new Error(`npx may delete this copy of ${NAME} at any time; install it first`);
  return [stablePath(execPath, basename(execPath)), real];
}
