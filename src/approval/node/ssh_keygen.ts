import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { errorCode, systemCause } from "../../os/errors.ts";

/** Signs with OpenSSH's own tool, which asks for any passphrase or touch itself, and finds the agent. */
export function sshSign(text: string, keyFile: string, namespace: string): string {
  const folder = mkdtempSync(join(tmpdir(), "warlog-sign-"));
  try {
    // Through a file, since with the text on its stdin the tool would not prompt on the terminal.
    const file = join(folder, "statement");
    writeFileSync(file, text);
    const argv = ["-q", "-Y", "sign", "-n", namespace, "-f", resolve(keyFile), file];
    const { error, status } = spawnSync("ssh-keygen", argv, { stdio: ["inherit", "ignore", "inherit"] });
    if (errorCode(error) === "ENOENT") {
      throw new Error("Cannot sign: ssh-keygen is not on the PATH; it comes with OpenSSH");
    }
    if (error) throw new Error(`Cannot sign: ${systemCause(error)}`);
    if (status !== 0) throw new Error("Cannot sign: ssh-keygen failed");
    return readFileSync(`${file}.sig`, "utf8");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
