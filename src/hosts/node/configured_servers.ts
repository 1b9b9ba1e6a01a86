import { variable } from "../../os/env.ts";
import { serversIn } from "../declared.ts";
import { argvOf, launchOf, wrapperIn } from "../entry.ts";
import { HOSTS } from "../known_hosts.ts";
import { Reader } from "../machine.ts";
import { thisMachine } from "./machine.ts";

/**
 * The servers that any host has, here or in a project that it knows, by the names that a policy uses. Each has its
 * command line, which is empty for a remote server.
 */
export function configuredServers(): Map<string, readonly string[]> {
  const machine = thisMachine(variable("WARLOG_SYSTEM_ROOT"));
  const reader = new Reader(machine);
  return new Map(HOSTS.flatMap((host) => {
    const projects = host.files(machine).flatMap((file) => host.projects?.(reader.value(file, host.syntax)) ?? []);
    return [...new Set([...projects, machine.workingFolder])]
      .flatMap((folder) => serversIn(reader, host, folder))
      .map(({ name, entry }) => {
        const wrapper = wrapperIn(host, entry);
        return [wrapper?.name || name, wrapper?.server ?? argvOf(launchOf(host, entry)) ?? []] as const;
      });
  }));
}
