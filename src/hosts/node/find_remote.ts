import { variable } from "../../os/env.ts";
import { Failure } from "../../std/errors.ts";
import { isObject, type Json } from "../../std/json.ts";
import { quote } from "../../std/text.ts";
import { serversIn } from "../declared.ts";
import { unwrapEntry, wrapperIn } from "../entry.ts";
import type { Host, Server } from "../host.ts";
import type { Journal } from "../journal.ts";
import { HOSTS } from "../known_hosts.ts";
import { Reader } from "../machine.ts";
import { type RemoteServer, remoteServerOf } from "../remote_server.ts";
import { JournalFile } from "./journal_file.ts";
import { thisMachine } from "./machine.ts";

/** The entry as it was before `on`. Only the journal still has its OAuth settings. */
function unwrapped(host: Host, { name, file, entry }: Server, journal: Journal): Json {
  const found = wrapperIn(host, entry);
  const record = journal.files[file]?.originals.find(({ path }) => path.at(-1) === name);
  return (found && isObject(entry) && unwrapEntry(host, entry, found, record?.was)) || entry;
}

/**
 * The remote servers called `name`, wrapped or not, that the hosts have in the working folder: at most one for each
 * host, whose label is `host`. Throws if there are such servers, but none whose URL can be known.
 */
export function findRemoteServers(
  name: string,
  home: string,
  hostId?: string,
): (RemoteServer & { readonly host: string })[] {
  const machine = thisMachine(variable("WARLOG_SYSTEM_ROOT"));
  const reader = new Reader(machine);
  const journal = new JournalFile(home).value;
  const found = HOSTS.filter(({ id }) => id === (hostId ?? id)).flatMap((host) => {
    const named = serversIn(reader, host, machine.workingFolder).filter((server) => server.name === name);
    // A copy is made of a project's entry, which keeps the OAuth settings that the copy lacks.
    const server = named.findLast(({ entry }) => wrapperIn(host, entry)?.origin !== "project") ?? named.at(-1);
    const trusted = named.at(-1)?.scope !== "project";
    const remote = server && remoteServerOf(machine, host, unwrapped(host, server, journal), trusted);
    return remote ? [{ ...remote, host: host.label }] : [];
  });
  const usable = found.filter((each) => "url" in each);
  const [unusable] = found.filter((each) => "reason" in each);
  if (usable.length > 0 || !unusable) return usable;
  throw new Failure(`Cannot use the server ${quote(name)} of ${unusable.host}: ${unusable.reason}`, {
    hint: "give its address with --url",
  });
}
