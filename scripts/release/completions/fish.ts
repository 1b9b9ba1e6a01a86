import { NAME } from "../../../src/version.ts";
import { type Option, type Outline, TOP_FLAGS } from "./outline.ts";

const AT = `__${NAME.replaceAll("-", "_")}_at`;

function quoted(text: string): string {
  return `'${text.replace(/[\\']/g, "\\$&")}'`;
}

function rule(condition: string, rest: string): string {
  return `complete -c ${NAME} -n '${condition}' ${rest}`;
}

function flag({ word, help, takes, choices }: Option): string {
  const value = {
    nothing: "",
    choice: ` -x -a '${choices.join(" ")}'`,
    file: " -r -F",
    folder: " -x -a '(__fish_complete_directories (commandline -ct))'",
    text: " -x",
  };
  return `-l ${word.slice(2)}${value[takes]} -d ${quoted(help)}`;
}

function rules({ word, help, options, subcommands, files }: Outline): string[] {
  const bare = `${AT} ${word}; and test (count (commandline -opc)) = 2`;
  return [
    rule(`${AT} :first`, `-a ${word} -d ${quoted(help)}`),
    ...subcommands.length > 0 ? [rule(bare, `-a '${subcommands.join(" ")}'`)] : [],
    ...files
      ? [rule(`${AT} ${word}${subcommands.length > 0 ? "; and test (count (commandline -opc)) -gt 2" : ""}`, "-F")]
      : [],
    ...options.map((option) => rule(`${AT} ${word}`, flag(option))),
  ];
}

export function fish(commands: readonly Outline[]): string {
  return `function ${AT} --argument-names place
    set -l words (commandline -opc)
    if not set -q words[2]
        test $place = :first
    else if contains -- -- $words
        test $place = :server
    else
        test $place = $words[2]
    end
end

function ${AT}_server
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c ${NAME} -f
${rule(`${AT} :server`, `-a '(${AT}_server)'`)}
${TOP_FLAGS.map(({ word, help }) => rule(`${AT} :first`, `-l ${word.slice(2)} -d ${quoted(help)}`)).join("\n")}
${commands.flatMap(rules).join("\n")}
`;
}
