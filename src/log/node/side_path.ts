import { existsSync, realpathSync } from "node:fs";

/** The path of a file named after a log. Proxies that reach one log through different links share that file. */
export function beside(logPath: string, suffix: string): string {
  return `${existsSync(logPath) ? realpathSync(logPath) : logPath}.${suffix}`;
}
