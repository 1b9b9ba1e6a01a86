import { resolve } from "node:path";
import { variable } from "../os/env.ts";
import { readSmallFile } from "../os/files.ts";
import { variableLabel } from "../remote/node/address.ts";
import { parseScopes } from "../remote/oauth/challenge.ts";
import type { LoginSettings } from "../remote/oauth/stored_login.ts";
import { Failure, UsageError } from "../std/errors.ts";
import { decodeFile } from "../std/text.ts";
import type { Arguments } from "./arguments.ts";

const MAX_SECRET_FILE = 16 * 1024;
const EXCLUSIVE: readonly (readonly string[])[] = [
  ["client-id", "client-metadata-url"],
  ["client-secret-env", "client-secret-file", "client-key"],
  ["device", "client-credentials", "callback-port", "redirect-uri"],
  ["resource", "no-resource"],
];
/** The parameters that the login sets itself. */
const RESERVED =
  /^(?:client_(?:id|secret|assertion.*)|code_challenge.*|grant_type|redirect_uri|resource|response_(?:type|mode)|scope|state)$/;

/** The settings that `login`'s flags give, over those of the server's entry in a host's config. */
export function readLoginSettings(args: Arguments, entry: LoginSettings): LoginSettings {
  for (const names of EXCLUSIVE) {
    const [one, other] = names.filter((name) => args.has(name));
    if (other !== undefined) throw new UsageError(`--${one} cannot be combined with --${other}`);
  }
  const [keyFile, secret] = [args.text("client-key"), readSecret(args)];
  const ownClient = args.has("client-id") || args.has("client-metadata-url");
  const ownRedirect = args.has("callback-port") || args.has("redirect-uri");
  const settings: LoginSettings = {
    clientId: ownClient ? args.text("client-id") : entry.clientId,
    clientSecret: ownClient || keyFile !== undefined ? secret : secret ?? entry.clientSecret,
    clientKeyFile: keyFile && resolve(keyFile),
    clientMetadataUrl: readMetadataUrl(args.text("client-metadata-url")),
    clientCredentials: args.has("client-credentials") || undefined,
    scopes: args.has("scope") ? readScopes(args.list("scope")) : entry.scopes,
    callbackPort: ownRedirect ? args.port("callback-port") : entry.callbackPort,
    redirectUri: ownRedirect ? args.text("redirect-uri") : entry.redirectUri,
    issuer: args.text("issuer"),
    resource: args.has("no-resource") ? false : args.text("resource") ?? entry.resource,
    parameters: args.has("param") ? Object.fromEntries(args.list("param").map(readParameter)) : undefined,
    allowPrivate: args.has("allow-private") || undefined,
    allowHttp: args.has("allow-http") || undefined,
  };
  const proves = settings.clientSecret !== undefined || keyFile !== undefined;
  if (proves && !settings.clientId && !settings.clientMetadataUrl) {
    throw new UsageError("a client's secret or key needs --client-id");
  }
  if (settings.clientCredentials && !proves) {
    throw new UsageError(
      "--client-credentials needs --client-id, with --client-secret-env, --client-secret-file or --client-key",
    );
  }
  if (settings.issuer !== undefined && !/^https?:\/\/./.test(settings.issuer)) {
    throw new UsageError("--issuer must be a URL that starts with https://");
  }
  return settings;
}

function readSecret(args: Arguments): string | undefined {
  const [name, file] = [args.text("client-secret-env"), args.text("client-secret-file")];
  const source = name === undefined ? file : variableLabel(name, "--client-secret-env");
  if (source === undefined) return undefined;
  const text = name === undefined ? decodeFile(readSmallFile(source, MAX_SECRET_FILE), source) : variable(name);
  if (!text?.trim()) throw new Failure(`Cannot use ${source}: it is ${name === undefined ? "" : "unset or "}empty`);
  return text.trim();
}

function readMetadataUrl(text: string | undefined): string | undefined {
  const url = URL.parse(text ?? "");
  if (text === undefined || (url?.protocol === "https:" && url.pathname !== "/")) return text;
  throw new UsageError("--client-metadata-url must be an https:// URL with a path");
}

function readScopes(lists: readonly string[]): string[] {
  const words = new Set(lists.join(" ").split(/\s+/).filter((word) => word));
  const scopes = parseScopes([...words].join(" "));
  if (scopes.length < words.size) throw new UsageError("--scope takes words of ASCII, with no quote or backslash");
  return scopes;
}

function readParameter(pair: string): [string, string] {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined) throw new UsageError("--param takes NAME=VALUE");
  if (RESERVED.test(name)) throw new UsageError(`--param cannot set ${name}: login does`);
  return [name, value];
}
