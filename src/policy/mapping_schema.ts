import * as v from "valibot";
import { suggest } from "../bytes/nearest.ts";
import { quote } from "../bytes/text.ts";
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
});

export const TOOL = v.strictObject({
  action_id: about("An id of the Warlog catalog or, with extensions, your own that starts with x.", ACTION_ID),
  subject_param: v.optional(about("The argument that the call acts on: a name or a JSON Pointer.", PATH)),
  pseudonymize: v.optional(about("Record the subject as a salted hash. Always so for people.", FLAG)),
  compliance_scope: v.nullish(about("The regimes under which the action falls.", listOf(oneOf(SCOPES)))),
  approval: v.optional(about("Without this, calls are recorded and forwarded.", APPROVAL)),
});

/** The one description of a mapping file: it gives the types, the checks and the JSON Schema for editors. */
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
});

export type ToolEntry = v.InferOutput<typeof TOOL>;
export type Mapping = Omit<v.InferOutput<typeof MAPPING>, "tool_mappings">;
