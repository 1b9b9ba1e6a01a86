import { printable } from "../../bytes/text.ts";
import { NAME } from "../../version.ts";
import type { Arguments } from "../arguments.ts";
import { Home } from "../home.ts";
import { makeHome } from "../make_home.ts";
import { print } from "../terminal.ts";

export function run(args: Arguments): Promise<number> {
  const home = Home.givenOrDefault(args);
  for (const { path, created } of makeHome(home)) print(printable(`${created ? "Created" : "Kept   "} ${path}`));
  print("\nBack up the keys: without them the log cannot be verified. To audit a server, have your client run:");
  print(printable(`  ${NAME} wrap --home ${home.path} --name SERVER -- COMMAND...`));
  return Promise.resolve(0);
}
