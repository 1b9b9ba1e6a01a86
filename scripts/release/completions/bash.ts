import { NAME } from "../../../src/version.ts";
import { type Option, type Outline, TOP_FLAGS, type Word } from "./outline.ts";

const FUNCTION = `_${NAME.replaceAll("-", "_")}`;

function words(list: readonly Word[]): string {
  return list.map(({ word }) => word).join(" ");
}

function valueCase({ word, takes, choices }: Option): string[] {
  if (takes === "nothing") return [];
  const reply = {
    choice: `offer=(-W '${choices.join(" ")}')`,
    file: "offer=(-f)",
    folder: "offer=(-d)",
    text: "return",
  };
  return [`        ${word}) ${reply[takes]} ;;`];
}

function commandCase({ word, options, subcommands, files }: Outline): string {
  const flags = `offer=(-W '${words(options)}')`;
  const operand = files ? "offer=(-f)" : flags;
  const first = `if ((COMP_CWORD == 2)); then offer=(-W '${subcommands.join(" ")}'); else ${operand}; fi`;
  return [
    `    ${word})`,
    "      case $previous in",
    ...options.flatMap(valueCase),
    `        *) case $current in -*) ${flags} ;; *) ${subcommands.length > 0 ? first : operand} ;; esac ;;`,
    "      esac ;;",
  ].join("\n");
}

/** Needs neither the bash-completion package nor a bash newer than macOS's 3.2. */
export function bash(commands: readonly Outline[]): string {
  return `${FUNCTION}() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} command=\${COMP_WORDS[1]}
  local offer=() index line
  COMPREPLY=()
  # bash splits --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  ((COMP_CWORD == 1)) && command=:first
  for ((index = 2; index < COMP_CWORD; index++)); do
    [[ \${COMP_WORDS[index]} == -- ]] && command=:server
  done
  case $command in
    :first) offer=(-W '${words([...commands, ...TOP_FLAGS])}') ;;
    :server) if [[ $previous == -- ]]; then offer=(-c); else offer=(-f); fi ;;
${commands.map(commandCase).join("\n")}
    *) return ;;
  esac
  [[ \${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null
  while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "\${offer[@]}" -- "$current")
}
complete -F ${FUNCTION} ${NAME}
`;
}
