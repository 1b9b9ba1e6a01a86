import type { Flag } from "../command.ts";

/** A switch, since the store's address holds a password. */
export const STORE_FLAG: Flag = {
  help: "Read the logs shipped to WARLOG_STORE_URL; each LOG then names a host, or one of its logs",
};
