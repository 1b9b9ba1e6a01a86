import { Home } from "../home/home.ts";
import { HMAC_SECRET, SecretSource } from "../home/secrets.ts";
import { variable } from "../os/env.ts";
import type { Arguments } from "./arguments.ts";

/** The home that `--home` or `WARLOG_HOME` names, else `~/.warlog`. */
export function findHome(args: Arguments): Home {
  return Home.givenOrDefault(args.text("home"));
}

/** The log that `--log` or `WARLOG_AUDIT_LOG` names, else the home's. */
export function findLog(args: Arguments): string {
  return args.text("log") ?? variable("WARLOG_AUDIT_LOG") ?? findHome(args).log;
}

/** The HMAC secret for a command that reads a log: `--secret-file`, else the variables, else the home's. */
export function findSecret(args: Arguments): SecretSource | undefined {
  const file = args.text("secret-file");
  return file === undefined ? SecretSource.find(HMAC_SECRET, findHome(args)) : SecretSource.file(file);
}
