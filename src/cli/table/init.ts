import { type Command, HOME_FLAG } from "../command.ts";

export const init: Command = {
  name: "init",
  summary: "Make a home: random keys, a policy, a mapping that records every call, and a log",
  usage: ["[--home DIR] [--policy]"],
  flags: { home: HOME_FLAG, policy: { help: "Give an existing home the policy.yml that a new one gets" } },
  load: () => import("../commands/init.ts"),
};
