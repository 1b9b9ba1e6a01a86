import { isList, isObject, type Json, type JsonObject, member, textMember } from "../std/json.ts";
import type { Host, Obstacle } from "./host.ts";
import type { Machine } from "./machine.ts";
import { urlOf, wrapRemote } from "./remote_entry.ts";
import type { SignInAnswers } from "./sign_in.ts";
import { itemsOf, membersOf, merged, same, stringsOf } from "./values.ts";
import { unwrapRemote } from "./wrapped_remote.ts";
import { findWrapper, isAbsolute, type ParsedWrapper, remoteArgv, stdioArgv, type Wrapper } from "./wrapper.ts";

/** The part of an entry that holds its command or URL: the nested part, unless the flat part is wrapped. */
export function launchOf(host: Host, entry: Json | undefined): JsonObject {
  if (!isObject(entry)) return {};
  if (host.dialect) return host.dialect.read(entry);
  const inner = host.nested === undefined ? undefined : member(entry, host.nested);
  return isObject(inner) && !findWrapper(argvOf(entry) ?? []) ? inner : entry;
}

export function withLaunch(host: Host, entry: JsonObject, launch: JsonObject): JsonObject {
  if (host.dialect) return host.dialect.write(launch, entry);
  return launchOf(host, entry) === entry ? launch : merged(entry, { [host.nested ?? ""]: launch });
}

/** The command and its arguments. Undefined if there is no command, or an argument is not a string. */
export function argvOf(launch: JsonObject): string[] | undefined {
  const command = textMember(launch, "command");
  const args = member(launch, "args") ?? [];
  const words = stringsOf(args);
  return command && isList(args) && words.length === args.length ? [command, ...words] : undefined;
}

/** Whether an entry has a command or a URL. */
export function startsServer(host: Host, entry: Json): boolean {
  const launch = launchOf(host, entry);
  return (member(launch, "command") ?? urlOf(host, launch)) !== undefined;
}

export function wrapperIn(host: Host, entry: Json | undefined): ParsedWrapper | undefined {
  const launch = launchOf(host, entry);
  return findWrapper(argvOf(launch) ?? [], member(launch, "env"));
}

function stdioObstacle(
  machine: Machine,
  launch: JsonObject,
  [command = "", ...args]: string[],
  { launcher: [program = ""] }: Wrapper,
): string | undefined {
  if ((textMember(launch, "type") ?? "stdio") !== "stdio") return "it has a command, but its type is not stdio";
  const passed = itemsOf(member(launch, "env_vars")).map((each) => String(member(each, "name") ?? each));
  const variables = [...membersOf(member(launch, "env")).map(([name]) => name), ...passed];
  if (variables.some((name) => /^WARLOG_/i.test(name))) {
    return "its env has WARLOG_ variables, which the proxy would take for its own and withhold";
  }
  const runtime = variables.find((name) => /^BUN_(?:OPTIONS|BE_BUN)$/i.test(name));
  if (runtime !== undefined) return `its env has ${runtime}, which would act on the proxy too`;
  const searchPath = textMember(member(launch, "env"), "PATH");
  if (!isAbsolute(program) && searchPath !== undefined && !/\bPATH\b/.test(searchPath)) {
    return "its env replaces PATH, on which the host would look for the proxy";
  }
  const spaced = /\s/.test(command.replace(/\{[^}]*\}/g, ""));
  // A path with a space may hold a placeholder, and so not exist on disk. Take it for a path unless it has a flag or an
  // `=`.
  const path = args.length > 0 && /^\S*[\\/]/.test(command) && !/\s-\S|=/.test(command);
  if (spaced && !path && machine.realPath(command) === undefined) {
    return "its command seems to hold arguments; move them to args";
  }
  return undefined;
}

/** The entry changed to start its server through the proxy, or why it cannot be. */
export function wrapEntry(
  machine: Machine,
  host: Host,
  entry: JsonObject,
  wrapper: Wrapper,
  answers: SignInAnswers,
): { readonly entry: JsonObject } | Obstacle {
  const launch = launchOf(host, entry);
  const argv = argvOf(launch);
  const remote = urlOf(host, launch) !== undefined;
  if (!argv && !remote) {
    if (textMember(launch, "command")) return { reason: "its args are not a list of strings" };
    if (textMember(launch, "type") === "sdk") return { reason: "the host skips an entry of type sdk", inactive: true };
    return { reason: "it has no command or URL" };
  }
  if (argv && remote) return { reason: "it has both a command and a URL" };
  if (wrapper.name === "") return { reason: "it has no name" };
  if ([...wrapper.launcher, wrapper.home, wrapper.name].some((word) => host.placeholder?.test(word))) {
    return { reason: "the host would see a placeholder in its name, or in the path of the proxy or its home" };
  }
  if (!argv) {
    const wrapped = wrapRemote(host, entry, launch, wrapper, answers);
    return "launch" in wrapped ? { entry: withLaunch(host, entry, wrapped.launch) } : wrapped;
  }
  const reason = stdioObstacle(machine, launch, argv, wrapper);
  if (reason !== undefined) return { reason };
  const [command, ...args] = stdioArgv(wrapper, argv);
  return { entry: withLaunch(host, entry, merged(launch, { command, args })) };
}

/** A wrapped entry with `wrapper` in place of the wrapper `found`. */
export function rewrapEntry(host: Host, entry: JsonObject, found: ParsedWrapper, wrapper: Wrapper): JsonObject {
  const [command, ...args] = found.remote ? remoteArgv(wrapper, found.remote) : stdioArgv(wrapper, found.server);
  return withLaunch(host, entry, merged(launchOf(host, entry), { command, args }));
}

/** The members of an entry that wrapping changed, for the journal. */
export function replacedMembers(host: Host, original: Json, wrapped: Json): JsonObject {
  const now = launchOf(host, wrapped);
  return Object.fromEntries(membersOf(launchOf(host, original)).filter(([key, old]) => !same(old, member(now, key))));
}

/**
 * The entry as it would be without the proxy. The server is read from the command line, so later edits to its arguments
 * or headers are kept. Undefined if the command line names no server.
 */
export function unwrapEntry(
  host: Host,
  entry: JsonObject,
  found: ParsedWrapper,
  was?: JsonObject,
): JsonObject | undefined {
  const launch = launchOf(host, entry);
  if (found.remote) {
    if (!host.remote || found.outer.length > 0) return undefined;
    return withLaunch(host, entry, unwrapRemote(host, launch, found.remote, was));
  }
  if (found.server.length === 0) return undefined;
  const [command, ...args] = [...found.outer, ...found.server];
  const none = member(was, "args") === undefined ? undefined : [];
  return withLaunch(host, entry, merged(launch, { command, args: args.length > 0 ? args : none }));
}
