import { NAME } from "../../../src/version.ts";
import { type Option, type Outline, TOP_FLAGS } from "./outline.ts";

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

function spec({ word, help, takes, choices, multiple }: Option): string {
  const head = `${multiple ? "*" : ""}${word}`;
  const about = `[${help.replace(/[\\[\]:]/g, "\\$&")}]`;
  if (takes === "nothing") return `${head}${about}`;
  const action = { choice: `(${choices.join(" ")})`, file: "_files", folder: "_files -/", text: " " };
  return `${head}=${about}:${takes}:${action[takes]}`;
}

function commandCase({ word, options, subcommands, files }: Outline): string {
  const specs = [
    ...options.map(spec),
    ...subcommands.length > 0 ? [`1:subcommand:(${subcommands.join(" ")})`] : [],
    ...files ? ["*:file:_files"] : [],
  ];
  return `  ${word})\n    _arguments \\\n${specs.map((text) => `      ${quoted(text)}`).join(" \\\n")} ;;`;
}

export function zsh(commands: readonly Outline[]): string {
  return `#compdef ${NAME}

if (( CURRENT == 2 )); then
  local -a entries=(
${[...commands, ...TOP_FLAGS].map(({ word, help }) => `    ${quoted(`${word}:${help}`)}`).join("\n")}
  )
  _describe command entries
  return
fi

local split=\${words[(i)--]}
if (( split < CURRENT )); then
  shift $split words
  (( CURRENT -= split ))
  _normal
  return
fi

shift words
(( CURRENT -= 1 ))
case $words[1] in
${commands.map(commandCase).join("\n")}
esac
`;
}
