import type { Call } from "../query/call.ts";
import { Filter, FILTER_NAMES, type FilterValues, SHORT_PSEUDONYM } from "../query/filter.ts";
import { pseudonym } from "../log/pseudonym.ts";
import type { LogWatcher } from "./log_watcher.ts";
import type { StatusSettings } from "./settings.ts";

/** The filters of `log`, and the machine whose logs in a store are read. */
export const QUERY_NAMES = [...FILTER_NAMES, "machine"] as const;
export type QueryName = typeof QUERY_NAMES[number];
export type QueryValues = FilterValues & { readonly machine?: string };

const WHOLE_PSEUDONYM = /^[0-9a-f]{64}$/;
/** Digits alone may as well be a telephone number. */
const CUT_PSEUDONYM = new RegExp(`^(?=.*[a-f….])[0-9a-f]{${SHORT_PSEUDONYM},}(?:…|\\.{3})?$`);

/** Which calls a request asks for. */
export interface CallQuery {
  readonly filter: Filter;
  includes(log: LogWatcher): boolean;
  /** Whether a call that passed `filter` is wanted. */
  accepts(call: Call): Promise<boolean>;
}

/** The values that `get` has, without the spaces that pasting adds. An empty one counts as none. */
export function queryValues(get: (name: QueryName) => string | undefined): QueryValues {
  return Object.fromEntries(QUERY_NAMES.map((name) => [name, get(name)?.trim()]).filter(([, value]) => value));
}

export function isPseudonym(subject: string): boolean {
  return WHOLE_PSEUDONYM.test(subject) || CUT_PSEUDONYM.test(subject);
}

/** Without the salt no row's pseudonym can be made, and the token serves to keep a name out of an address. */
function pseudonymOf(subject: string, { salt, token, keys }: StatusSettings): Promise<string> {
  return Promise.resolve(pseudonym(subject, salt ?? token, keys.hashing));
}

/** Throws `FilterError`. A whole pseudonym also finds the rows that hold its subject in clear. */
export async function callQuery(values: QueryValues, settings: StatusSettings): Promise<CallQuery> {
  const { machine, subject = "", server = settings.proxy?.server } = values;
  const whole = WHOLE_PSEUDONYM.test(subject);
  const wanted = { ...values, server, subject: whole ? undefined : values.subject };
  const inScope = server === (settings.proxy?.server ?? server);
  return {
    filter: await Filter.of(wanted, settings.salt, settings.keys.hashing),
    includes: (log) => inScope && (machine === undefined || machine === log.machine),
    accepts: async (call) =>
      !whole || call.subject === subject ||
      (!call.pseudonymized && await pseudonymOf(call.subject, settings) === subject),
  };
}

/**
 * The same query, fit for a browser's history and for sharing. A subject may be a person's name, so it is replaced by
 * its pseudonym, unless one of the calls that it `found` shows that the log holds it in clear.
 */
export async function shareable(
  values: QueryValues,
  found: readonly Call[],
  settings: StatusSettings,
): Promise<QueryValues> {
  const { subject } = values;
  if (subject === undefined || isPseudonym(subject)) return values;
  const inLog = found.some((call) =>
    call.subject.startsWith(subject) && (!call.pseudonymized || subject.length >= SHORT_PSEUDONYM)
  );
  return inLog ? values : { ...values, subject: await pseudonymOf(subject, settings) };
}
