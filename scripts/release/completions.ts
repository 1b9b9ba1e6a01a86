import type { Command } from "../../src/cli/command.ts";
import { NAME } from "../../src/version.ts";
import { bash } from "./completions/bash.ts";
import { fish } from "./completions/fish.ts";
import { outline } from "./completions/outline.ts";
import { powershell } from "./completions/powershell.ts";
import { zsh } from "./completions/zsh.ts";

/** Each shell's completion script, by its file's name. */
export function completions(commands: readonly Command[]): Record<string, string> {
  const outlines = commands.map(outline);
  return {
    [`${NAME}.bash`]: bash(outlines),
    [`_${NAME}`]: zsh(outlines),
    [`${NAME}.fish`]: fish(outlines),
    [`${NAME}.ps1`]: powershell(outlines),
  };
}
