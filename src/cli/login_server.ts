import { readUrlVariable } from "../app/server_entry.ts";
import type { SignInServer } from "../app/sign_in.ts";
import { parseUrlArgument } from "../remote/node/address.ts";
import type { LoginSettings } from "../remote/oauth/stored_login.ts";
import { UsageError } from "../std/errors.ts";
import type { Arguments } from "./arguments.ts";

export interface LoginServer extends SignInServer {
  /** Its name in a host's config. */
  readonly name?: string;
  /** What that config says of how to sign in. */
  readonly settings: LoginSettings;
}

/** The server that `login` or `logout` names. */
export function findLoginServer(args: Arguments): LoginServer {
  const [name, url, urlVariable] = [args.operands[0], args.text("url"), args.text("url-env")];
  if ([name, url, urlVariable].filter((way) => way).length !== 1) {
    throw new UsageError("name one server: by its name in a host's config, with --url or with --url-env");
  }
  if (urlVariable !== undefined) return { ...readUrlVariable(urlVariable), settings: {} };
  return { url: parseUrlArgument(url ?? name ?? "", "--url"), headers: {}, settings: {} };
}
