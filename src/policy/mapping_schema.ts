import * as v from "valibot";
import { suggest } from "../std/suggest.ts";
import { ED25519, parseKeyLine, SECURITY_KEY } from "../std/ssh_key.ts";
import { quote } from "../std/text.ts";
import { parseDuration } from "../std/units.ts";
import { ACTION_IDS, EXTENSION_ID } from "./actions.ts";
import { ARGUMENT_PATH } from "./argument_path.ts";
import { LEVELS } from "./policy.ts";

const SCOPES = ["nis2", "dora", "pci_dss_v4", "sox", "hds", "secnumcloud", "hipaa", "gdpr", "iso_27001"] as const;

type Described<S extends v.GenericSchema> = v.SchemaWithPipe<
  readonly [S, v.DescriptionAction<v.InferOutput<S>, string>]
>;

function about<S extends v.GenericSchema>(description: string, schema: S): Described<S> {
  return v.pipe(schema, v.description<v.InferOutput<S>, string>(description));
}

function oneOf<const T extends readonly string[]>(options: T): v.GenericSchema<T[number]> {
  return v.picklist(options, ({ input }) => {
    const expected = `must be one of ${options.join(", ")}`;
    return typeof input === "string" ? `${expected}, not ${quote(input)}${suggest(input, options)}` : expected;
  });
}

function listOf<S extends v.GenericSchema>(item: S): v.ArraySchema<S, string> {
  return v.array(item, "must be a list, such as [a, b]");
}

const ANY_TEXT = v.string(({ input }) =>
  typeof input === "number" || typeof input === "boolean" ? "must be text; put it in quotes" : "must be text"
);
const TEXT = v.pipe(ANY_TEXT, v.nonEmpty("must not be empty"));
const FLAG = v.boolean("must be true or false");
const PATH = v.pipe(ANY_TEXT, v.regex(ARGUMENT_PATH, "must be an argument's name, or a JSON Pointer such as /user/id"));

function wholeNumber(most: number): v.GenericSchema<number> {
  const message = `must be a whole number from 1 to ${most}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(1, message), v.maxValue(most, message));
}

function duration(least: string, most: string): v.GenericSchema<string | 0, number> {
  const message = `must be a duration from ${least} to ${most}, with its unit: ms, s, m, h or d`;
  const milliseconds = (text: string | 0): number => parseDuration(String(text)) ?? -1;
  return v.pipe(
    v.union([v.string(), v.literal(0)], message),
    v.transform(milliseconds),
    v.check((ms) => ms >= milliseconds(least) && ms <= milliseconds(most), message),
  );
}

function unknownAction({ input }: v.BaseIssue<unknown>): string {
  if (typeof input !== "string") return "must be an action id, such as user.disable";
  if (input.startsWith("x.")) return `must have only letters, digits, "_" and "-" between its dots`;
  return `${quote(input)} is not in the Warlog catalog${suggest(input, ACTION_IDS)} (ids of your own start with "x.")`;
}

const ACTION_ID = v.union(
  [v.picklist(ACTION_IDS, unknownAction), v.pipe(v.string(), v.regex(EXTENSION_ID, unknownAction))],
  unknownAction,
);

const APPROVAL = v.strictObject({
  required: v.optional(about("Whether calls pass the approval gate.", FLAG), true),
  state: v.optional(about("The standing decision.", oneOf(["approved", "denied", "pending"])), "pending"),
  level: v.optional(about("The lowest level that may approve.", oneOf(LEVELS)), "senior"),
  rationale: v.nullish(about("The message of the error that the client gets.", ANY_TEXT)),
  quorum: v.optional(about("How many different approvers must sign. 1 by default.", wholeNumber(100))),
  wait: v.optional(about("How long a call is held for its decision. 0 by default.", duration("0", "1d"))),
  expires: v.optional(about("How long a request and its approval last. 15m by default.", duration("1s", "30d"))),
});

const RULE = v.strictObject({
  when: about("A condition in CEL, over args.", TEXT),
  then: about("What happens to a call for which it holds.", oneOf(["deny", "ask", "allow"])),
  rationale: v.nullish(about("The message of the error that the client gets.", ANY_TEXT)),
});

const RATE_LIMIT = v.strictObject({
  calls: about("The most calls that are forwarded in any one period.", wholeNumber(100_000)),
  per: about("The period, such as 1m.", duration("1ms", "366d")),
});

const PIN_MESSAGE = 'must be "sha256:" and 64 hex digits, as check prints it, or a list of those';
const PIN = v.pipe(v.string(PIN_MESSAGE), v.regex(/^sha256:[0-9a-f]{64}$/, PIN_MESSAGE));
const PINS = v.union([PIN, v.pipe(v.array(PIN), v.minLength(1, "must not be an empty list"))], PIN_MESSAGE);

const KEY = v.pipe(
  ANY_TEXT,
  v.transform((line) => parseKeyLine(line)?.blob ?? ""),
  v.check((blob) => blob !== "", `must be the line of a .pub file, of type ${ED25519} or ${SECURITY_KEY}`),
);

const APPROVER = v.strictObject({
  id: about("Names the person in the log. One person may have several keys.", TEXT),
  level: about("The highest level at which this key approves.", oneOf(LEVELS)),
  key: about("An Ed25519 public key, as in a .pub file of OpenSSH.", KEY),
});

const PREFETCH = v.strictObject({
  tools: about("The read-only tools that may be called ahead of the agent.", listOf(TEXT)),
  ttl: v.optional(about("How long a fetched result may be served. 30s by default.", duration("1ms", "10m"))),
});

export const TOOL = v.strictObject({
  action_id: about("An id of the Warlog catalog or, with extensions, your own that starts with x.", ACTION_ID),
  subject_param: v.optional(about("The argument that the call acts on: a name or a JSON Pointer.", PATH)),
  pseudonymize: v.optional(about("Record the subject as a salted hash. Always so for people.", FLAG)),
  compliance_scope: v.nullish(about("The regimes under which the action falls.", listOf(oneOf(SCOPES)))),
  approval: v.optional(about("Without this, calls are recorded and forwarded.", APPROVAL)),
  rules: v.nullish(about("Conditions on the arguments. The first that holds decides.", listOf(RULE))),
  rate_limit: v.optional(about("Shared by all proxies on the log.", RATE_LIMIT)),
  pin: v.optional(about("The digest of the tool's definition, or a list of them. Any other is refused.", PINS)),
  failure_when: v.optional(about("A condition in CEL, over result. If it holds, the call is logged as failed.", TEXT)),
  record: v.nullish(about("Arguments that are kept in clear: names or JSON Pointers.", listOf(PATH))),
});

/** The schema of a mapping file. The TypeScript types, the validation and the JSON Schema all derive from it. */
export const MAPPING = v.strictObject({
  spec_version: v.optional(about("The Warlog version.", v.union([v.literal("1.0"), v.literal(1)], 'must be "1.0"'))),
  tenant_id: about("Whose log this is. One chain has one tenant.", TEXT),
  connector_id: about("Names this proxy in each row.", TEXT),
  connector_version: v.optional(about("This connector's version, in each row.", TEXT), "0.1.0"),
  selector_key_id: about("Names the salt with which subjects are pseudonymized.", TEXT),
  tool_mappings: v.nullish(about("The governed tools, by exact name.", v.record(v.string(), TOOL))),
  passthrough: v.nullish(about("Tools that are forwarded with no row, even in strict mode.", listOf(TEXT))),
  unmapped: v.optional(about("What happens to any other tool.", oneOf(["forward", "record", "refuse"])), "forward"),
  extensions: v.optional(about("Allows x. ids, whose rows Warlog's own verifiers reject.", FLAG), false),
  record_results: v.optional(about("Write a result row for each forwarded call.", FLAG), true),
  approvers: v.nullish(about("The people who may decide on pending calls.", listOf(APPROVER))),
  prefetch: v.optional(about("Fetches likely next calls early. Needs extensions.", PREFETCH)),
});

export const DEFAULT_EXPIRES_MS = 15 * 60_000;
export const DEFAULT_TTL_MS = 30_000;

export type ToolEntry = v.InferOutput<typeof TOOL>;
export type Mapping = Omit<v.InferOutput<typeof MAPPING>, "tool_mappings">;
