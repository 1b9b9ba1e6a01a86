import type { Command, Flag } from "../command.ts";
import { AUDIT_FLAGS, RELAY_FLAGS } from "./flags.ts";

const HTTP_FLAGS: Readonly<Record<string, Flag>> = {
  transport: {
    value: "KIND",
    choices: ["auto", "http", "sse"],
    help: "Streamable HTTP, the older HTTP+SSE, or whichever answers (default)",
  },
  "request-timeout": { value: "DURATION", help: "Fail a remote request that takes longer (default: no limit)" },
};

export const gateway: Command = {
  name: "gateway",
  summary: "Connect to an MCP gateway with an API key, once a service has validated the key",
  usage: ["URL [--mapping FILE | --home DIR] [FLAGS]"],
  flags: { ...HTTP_FLAGS, ...AUDIT_FLAGS, ...RELAY_FLAGS },
  operands: 1,
  notes: [
    "CLIENT_API_KEY holds the key. CRITIQUE_API_URL names the validation service (default http://localhost:8000).\n" +
    "Calls are governed and recorded only with a mapping or a home.",
  ],
  load: () => import("../commands/gateway.ts"),
};

export const REMOTE_COMMANDS: readonly Command[] = [gateway];

/** The other ways to name a server, for every command that takes one. */
export const REMOTE_FLAGS: Readonly<Record<string, Flag>> = {
  url: { value: "URL", help: "A remote server, in place of a command" },
  "url-env": { value: "VARIABLE", help: "As --url, for a URL that holds a key: the variable holds the URL" },
  "header-env": {
    value: "NAME=VARIABLE",
    multiple: true,
    help: "Send this header, with the variable's value; VARIABLE:optional and VARIABLE:verbatim may be unset",
  },
  "bearer-env": { value: "VARIABLE", help: "Send Authorization: Bearer, with the variable's token" },
  ...HTTP_FLAGS,
  "validate-url": { value: "URL", help: "Forward nothing until this service has accepted the headers" },
  "server-env": { value: "VARIABLE", help: "The variable holds a host's entry for the server, as JSON" },
};
