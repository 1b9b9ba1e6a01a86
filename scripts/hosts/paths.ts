// Where things are inside the sandbox. Its scratch folder is mounted at ROOT.
export const ROOT = "/mnt";
export const HOME: string = `${ROOT}/home`;
export const PROJECT: string = `${ROOT}/project`;
/** A read-only view of this folder. */
export const SCRIPTS: string = `${ROOT}/scripts`;
/** One JSON line for each check, in the scratch folder. */
export const RESULTS_FILE = "results.jsonl";
