/** Keys and list positions, from the top of the file down. */
export type Path = readonly (string | number)[];

/** Something wrong with a mapping, at the value that `path` leads to or at its key. */
export interface Fault {
  readonly path: Path;
  readonly at: "key" | "value";
  readonly message: string;
}
