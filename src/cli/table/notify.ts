import { type Command, HOME_FLAG } from "../command.ts";

export const notify: Command = {
  name: "notify",
  summary: "Send a test message to each entry of the policy's notify",
  usage: ["[FLAGS]"],
  flags: { home: HOME_FLAG },
  load: () => import("../commands/notify.ts"),
};
