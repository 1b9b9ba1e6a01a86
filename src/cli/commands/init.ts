import { printable } from "../../std/text.ts";
import { NAME } from "../../version.ts";
import type { Arguments } from "../arguments.ts";
import { makeHome } from "../../home/create.ts";
import { print } from "../terminal.ts";
import { findHome } from "../home_flags.ts";

export function run(args: Arguments): Promise<number> {
  const home = findHome(args);
  for (const { path, created } of makeHome(home)) print(printable(`${created ? "Created" : "Kept   "} ${path}`));
  print("\nBack up the keys: without them the log cannot be verified. To audit a server, have your client run:");
  print(printable(`  ${NAME} wrap --home ${home.path} --name SERVER -- COMMAND...`));
  return Promise.resolve(0);
}
