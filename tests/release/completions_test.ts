import assert from "node:assert/strict";
import { completions } from "../../scripts/release/completions.ts";
import { COMMANDS } from "../../src/cli/table.ts";
import { testWithProgram } from "../support/programs.ts";
import { Scratch } from "../support/scratch.ts";

const NAME = "warlog-mcp-proxy";
const AWKWARD = 'It\'s [a]: "b" \\ $(touch ran) `touch ran` ’ c';
const SAMPLE = {
  name: "zoo",
  summary: AWKWARD,
  usage: ["feed FILE", "close"],
  subcommands: ["feed", "close"],
  operands: 2,
  flags: { quiet: { help: AWKWARD }, keeper: { value: "NAME", multiple: true, help: AWKWARD } },
};

/** What is typed, and the one word that it must become. An empty word: nothing is offered. */
const CASES = [
  ["wr", "wrap"],
  ["--vers", "--version"],
  ["wrap --mapp", "--mapping"],
  ["wrap --strict --durability fs", "fsync"],
  ["wrap --mapping some", "some.yml"],
  ["init --home fol", "folder"],
  ["init --mapp", ""],
  ["verify some", "some.yml"],
  ["wrap -- node some", "some.yml"],
  ["wrap -- unknown-server --mapp", ""],
  ["zo", "zoo"],
  ["zoo fe", "feed"],
  ["zoo feed some", "some.yml"],
  ["zoo feed --qu", "--quiet"],
  ["zoo feed --keeper a --ke", "--keeper"],
];

/** Each reads typed lines from a file, and prints a line of candidates for each. */
const DRIVERS = {
  bash: [
    ["--norc"],
    `source ./${NAME}.bash
while read -r -a COMP_WORDS; do
  COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
  $(complete -p ${NAME} | cut -d' ' -f3)
  echo "\${COMPREPLY[*]}"
done <typed`,
  ],
  fish: [
    ["--no-config"],
    `source ${NAME}.fish
while read -l line
  echo (complete -C $line | string split -f1 \\t)
end <typed`,
  ],
  pwsh: [
    ["-NoProfile", "-File"],
    `. ./${NAME}.ps1
foreach ($line in Get-Content typed) { (TabExpansion2 $line $line.Length).CompletionMatches.ListItemText -join ' ' }`,
  ],
  // zsh completes only in a terminal, so this types into one and reads the line back.
  zsh: [
    ["-f"],
    `zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e'
zpty -w shell 'try() { BUFFER=$(<line); CURSOR=$#BUFFER; zle complete-word; print -r -- $BUFFER >got; BUFFER=; print TRI""ED }'
zpty -w shell 'zle -N try; bindkey "%" try; PS1=REA""DY'
zpty -r shell seen '*READY*'
while read -r line; do
  print -r -- $line >line
  zpty -w -n shell %
  zpty -r shell seen '*TRIED*'
  got=(\${=$(<got)})
  [[ $got == $line ]] && print || print -r -- \${got[-1]%=}
done <typed
zpty -d shell`,
  ],
};

for (const [shell, [flags, driver]] of Object.entries(DRIVERS)) {
  testWithProgram(shell, `${shell} completes commands, flags, choices and paths, and runs no help text`, async () => {
    await using scratch = new Scratch();
    for (const [name, text] of Object.entries(completions([...COMMANDS, SAMPLE]))) scratch.write(name, text);
    scratch.write("some.yml", "");
    scratch.write("folder/inside", "");
    scratch.write("typed", CASES.map(([typed]) => `${NAME} ${typed}\n`).join(""));
    const env = { TERM: "vt100", POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
    const session = scratch.spawn([shell, ...flags, scratch.write("driver.ps1", driver)], { env, timeout: 60_000 });
    const { stdout, stderr } = await session.close();
    const offered = stdout.split("\n").map((line) => line.replace(/\/$/, ""));
    assert.equal(stderr, "");
    assert.deepEqual(CASES.map(([typed], index) => [typed, offered[index]]), CASES);
    assert.ok(![...Deno.readDirSync(scratch.folder)].some(({ name }) => name === "ran"));
  });
}

Deno.test("a word that a shell would split is refused", () => {
  assert.throws(() => completions([{ ...SAMPLE, subcommands: ["a b"] }]), /"a b" as one word/);
});
