// Claude Code applies a repository's local scope in all its subfolders and git worktrees, so a wrapped copy also hides
// the servers of the same name that those declare. This file says which server the copy stands for in such a folder.
import { isObject, type Json, type JsonObject, member } from "../../std/json.ts";
import type { ClaudeSettings } from "./settings.ts";
import { foldersUpFrom, worktreesOf } from "../git_worktrees.ts";
import type { Obstacle, WorktreeServer } from "../host.ts";
import { STRICT_JSON } from "../syntax/json.ts";
import { type Reader, UNREADABLE } from "../machine.ts";
import { membersOf, same } from "../values.ts";

interface Declaration {
  readonly file: string;
  readonly entry: JsonObject;
}

/** The entry for `name` in the nearest `.mcp.json` at or above `folder` that has one. */
export function nearestDeclaration(reader: Reader, folder: string, name: string): Declaration | Obstacle | undefined {
  for (const each of foldersUpFrom(reader.machine, folder)) {
    const file = reader.machine.resolve(each, ".mcp.json");
    const value = reader.value(file, STRICT_JSON);
    if (value === UNREADABLE) return { reason: `${file} cannot be read` };
    const entry = member(member(value, "mcpServers"), name);
    if (entry !== undefined) return isObject(entry) ? { file, entry } : { reason: `its entry in ${file} is no object` };
  }
  return undefined;
}

/** The servers of the `.mcp.json` in one folder. */
export function declaredIn(reader: Reader, folder: string): { file: string; servers: Json | undefined } {
  const file = reader.machine.resolve(folder, ".mcp.json");
  return { file, servers: member(reader.value(file, STRICT_JSON), "mcpServers") };
}

/** Why the host, working in `folder` of the repository `project`, would not run this server, or not run it wrapped. */
export function folderObstacle(
  settings: ClaudeSettings,
  project: string,
  folder: string,
  name: string,
  entry: JsonObject,
): Obstacle | undefined {
  if (settings.blocks([project, folder], name)) {
    return { reason: "a list in the settings blocks its name", inactive: true };
  }
  return settings.consent(project, name, folder) ?? settings.obstacle([project, folder], entry);
}

/** The servers that a project's worktrees declare otherwise than the project does. */
export function worktreeServers(reader: Reader, settings: ClaudeSettings, checkout: string): WorktreeServer[] {
  return worktreesOf(reader.machine, checkout).flatMap((project) => {
    const { file, servers } = declaredIn(reader, project);
    return membersOf(servers).flatMap(([name, entry]) => {
      if (!isObject(entry) || same(entry, member(declaredIn(reader, checkout).servers, name))) return [];
      const obstacle = folderObstacle(settings, checkout, project, name, entry);
      return [{ name, file, scope: "project", project, entry, checkout, obstacle }];
    });
  });
}
