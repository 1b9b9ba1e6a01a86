import { PII_SALT, SecretSource } from "../home/secrets.ts";
import { nodeHashing } from "../os/hashing.ts";
import { Filter, FilterError, filterValues } from "../query/filter.ts";
import { UsageError } from "../std/errors.ts";
import type { Arguments } from "./arguments.ts";
import { findHome } from "./home_flags.ts";
import { warn } from "./terminal.ts";

/** The calls that flags such as `--since` and `--subject` select. */
export async function readFilter(args: Arguments): Promise<Filter> {
  const values = filterValues((name) => args.text(name));
  const salt = values.subject && SecretSource.find(PII_SALT, findHome(args))?.text();
  if (values.subject && salt === undefined) {
    warn("there is no salt, so --subject cannot find a name's pseudonym; set WARLOG_PII_SALT");
  }
  try {
    return await Filter.of(values, salt, nodeHashing, args.has("events") ? "events" : "calls");
  } catch (error) {
    throw error instanceof FilterError ? new UsageError(`--${error.message}`) : error;
  }
}
