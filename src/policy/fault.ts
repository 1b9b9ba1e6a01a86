/** The keys and list indexes that lead from the root of the mapping file to one value. */
export type DocumentPath = readonly (string | number)[];

/** An error in a mapping. `at` says whether to report the position of the value at `path`, or of its key. */
export interface Fault {
  readonly path: DocumentPath;
  readonly at: "key" | "value";
  readonly message: string;
}
