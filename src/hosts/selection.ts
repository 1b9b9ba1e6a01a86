/** A set of server names: those listed, or with `all`, every name but those. */
export interface Selection {
  readonly all: boolean;
  readonly names: readonly string[];
}

export const NOTHING: Selection = { all: false, names: [] };

export function selectionOf(only: readonly string[], except: readonly string[]): Selection {
  if (only.length === 0) return { all: true, names: except };
  return { all: false, names: only.filter((name) => !except.includes(name)) };
}

/** Whether a server is selected. It may have several names, and listing any of them counts. */
export function selects({ all, names }: Selection, ...aliases: string[]): boolean {
  return all !== aliases.some((name) => names.includes(name));
}

export function isEmpty({ all, names }: Selection): boolean {
  return !all && names.length === 0;
}

function combined(all: boolean, one: Selection, other: Selection, holds: (name: string) => boolean): Selection {
  return { all, names: [...new Set([...one.names, ...other.names])].filter((name) => holds(name) !== all) };
}

/** What `sync` covers after `on`. `--only` adds to the earlier selection, and any other `on` replaces it. */
export function afterOn(before: Selection, chosen: Selection): Selection {
  if (chosen.all) return chosen;
  return combined(before.all, before, chosen, (name) => selects(before, name) || selects(chosen, name));
}

/** What `sync` covers after `off`. */
export function afterOff(before: Selection, chosen: Selection): Selection {
  return combined(before.all && !chosen.all, before, chosen, (name) => selects(before, name) && !selects(chosen, name));
}
