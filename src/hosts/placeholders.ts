// The ways in which hosts write a variable's value into a URL or a header.

export interface VariableSyntax {
  /** Matches each placeholder for a variable, with the groups `name` or `bare`, and `fallback`. */
  readonly pattern: RegExp;
  write(name: string): string;
}

/** `${NAME}` and `${NAME:-DEFAULT}`. */
export const BRACED: VariableSyntax = {
  pattern: /\$\{(?<name>\w+)(?::-(?<fallback>[^}]*))?\}/g,
  write: (name) => `\${${name}}`,
};

/** As `BRACED`, and `$NAME` too. */
export const SHELL_LIKE: VariableSyntax = {
  ...BRACED,
  pattern: new RegExp(`${BRACED.pattern.source}|\\$(?<bare>\\w+)`, "g"),
};

/** `${env:NAME}`. */
export const EDITOR: VariableSyntax = { pattern: /\$\{env:(?<name>\w+)\}/g, write: (name) => `\${env:${name}}` };

/** `{env:NAME}`. */
export const OPENCODE_ENV: VariableSyntax = { pattern: /\{env:(?<name>\w+)\}/g, write: (name) => `{env:${name}}` };

/** Matches a placeholder of any host's. */
export const ANY_PLACEHOLDER = /\$[\w{]|\{(?:env|file):/;
