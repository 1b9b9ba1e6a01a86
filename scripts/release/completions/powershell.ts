import { NAME } from "../../../src/version.ts";
import { type Outline, TOP_FLAGS, type Word } from "./outline.ts";

/** PowerShell takes curly quotes for quotes too. */
function quoted(text: string): string {
  return `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}

function table(words: readonly Word[]): string {
  return `[ordered]@{ ${words.map(({ word, help }) => `'${word}' = ${quoted(help)}`).join("; ")} }`;
}

function bare(words: readonly string[]): string {
  return table(words.map((word) => ({ word, help: word })));
}

function entry({ word, options, subcommands }: Outline): string {
  const values = options.filter(({ takes }) => takes !== "nothing");
  return `        '${word}' = @{
            Flags = ${table(options)}
            Values = @{ ${values.map((option) => `'${option.word}' = ${bare(option.choices)}`).join("; ")} }
            Subcommands = ${bare(subcommands)}
        }`;
}

/** Where it offers nothing, PowerShell completes paths. The byte order mark is for Windows PowerShell 5.1. */
export function powershell(commands: readonly Outline[]): string {
  return `\uFEFFRegister-ArgumentCompleter -Native -CommandName '${NAME}', '${NAME}.exe' -ScriptBlock {
    param($current, $ast, $cursor)
    $commands = @{
${commands.map(entry).join("\n")}
    }
    $before = @($ast.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    if ($before.Count -eq 1) {
        $offer = ${table([...commands, ...TOP_FLAGS])}
    } else {
        $command = $commands[$before[1]]
        if (-not $command -or $before -contains '--') { return }
        if ($command.Values.ContainsKey($before[-1])) { $offer = $command.Values[$before[-1]] }
        elseif ($current.StartsWith('-')) { $offer = $command.Flags }
        elseif ($before.Count -eq 2) { $offer = $command.Subcommands }
        else { return }
    }
    $offer.GetEnumerator() | Where-Object { $_.Key.StartsWith($current) } | ForEach-Object {
        [System.Management.Automation.CompletionResult]::new($_.Key, $_.Key, 'ParameterValue', $_.Value)
    }
}
`;
}
