import { homedir } from "node:os";
import { relative, sep } from "node:path";
import { escapeGlob } from "../policy/paths/globs.ts";
import { NAME } from "../version.ts";
import type { Home } from "./home.ts";

/** Matches a shell command that runs this program's `off` or `forget`, or that decides on an approval. */
const OWN_COMMANDS = String
  .raw`${NAME}\S*[\s"\x27\\]+(off|forget|approvals\b[^;&|]*\b(approve|deny|grant|revoke|submit))\b`;

/** The `policy.yml` of a new home. `recipient` is the public half of the home's content key. An older home's log stays plain. */
export function defaultPolicy(home: Home, recipient: string, isNew: boolean): string {
  const below = relative(homedir(), home.path);
  const folder = home.path.startsWith(homedir() + sep)
    ? `~/${escapeGlob(below.replaceAll(sep, "/"))}`
    : escapeGlob(home.path.replaceAll(sep, "/"));
  // A program may join the usual folder's name to a path that no rule can see.
  const globs = [`${folder}/**`, ...below === ".warlog" ? ["**/.warlog/**"] : []];
  return `# One policy for every server and built-in tool that is audited with this home. An edit applies within 2 seconds.
# Try one first with: ${NAME} check --call SERVER/TOOL JSON
version: 1
mode: enforce # With "observe", rows say what this file would do, and it refuses nothing.

# Who may approve calls: by the line of an Ed25519 .pub file, or by a passkey that "serve --approvals" enrols.
# approvers:
#   - { id: lead@example.com, level: senior, key: ssh-ed25519 AAAA... }

# The first rule that holds decides. A call for which none holds is recorded, and runs.
rules:
  - name: warlog-home
    paths: [${globs.map((glob) => JSON.stringify(glob)).join(", ")}]
    then: deny
    severity: high
    rationale: The audit log, its keys and its policy are not for agents.
  - name: warlog-commands
    tools: ["*/shell"]
    when: >-
      has(args.command) && type(args.command) == string &&
      args.command.matches(r'${OWN_COMMANDS}')
    then: deny
    severity: high
    rationale: Only a person may switch auditing off, erase content or decide on an approval.
  # - { name: secret-files, paths: ["**/.env", "~/.ssh/**"], then: deny, severity: high }
  # - { name: writes, tools: ["*/write*", "*/edit*", "*/delete*"], then: ask, approval: { wait: 45s } }

# Keys and tokens in calls: off, flag or deny. In results, also redact.
secrets: { arguments: flag, results: flag }

# Keeps each call's arguments and result, encrypted for these age keys. This one is keys/content-key.
content:
  recipients: [${recipient}]
  keep: 30d
  max: 1MiB

# Closes the log's live file at this size, and gzips it.
${isNew ? "" : "# "}log: { rotate_at: 16MiB, compress: true }

# Whom to tell of requests for approval. "${NAME} notify" sends a test message.
# notify: [{ url_file: keys/webhook-url, on: [approval] }]
`;
}
