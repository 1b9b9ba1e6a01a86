/** Quotes a word for a POSIX shell, or for PowerShell, unless it needs no quotes. */
export function shellWord(word: string, shell: "posix" | "powershell" = "posix"): string {
  if (/^[\w/.+@:-]+$/.test(word)) return word;
  return `'${word.replaceAll("'", shell === "powershell" ? "''" : "'\\''")}'`;
}
