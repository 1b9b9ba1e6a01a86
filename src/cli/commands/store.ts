import { count, printable } from "../../std/text.ts";
import { isAlarm } from "../../fleet/machine_flags.ts";
import { type Database, NOT_REVISED, type StoreAddress } from "../../fleet/node/database.ts";
import { accept, enroll, isMachineName, retire } from "../../fleet/node/enrollment.ts";
import { expireContent } from "../../fleet/node/heartbeat.ts";
import { listShippedLogs } from "../../fleet/node/shipped_logs.ts";
import { StoreReader } from "../../fleet/node/store_reader.ts";
import { formatStoreUrl } from "../../fleet/node/url.ts";
import { StoreError } from "../../fleet/replica.ts";
import type { Arguments } from "../arguments.ts";
import { UsageError } from "../../std/errors.ts";
import { requireStore } from "../../app/stores.ts";
import { readExpectations } from "../fleet_flags.ts";
import { findHome } from "../home_flags.ts";
import { describeLog, describeMachines } from "../print/machines.ts";
import { EXPECTATION_FLAGS } from "../table/fleet.ts";
import { print, warn } from "../terminal.ts";

/** A migration may have to read a large table. */
const MIGRATION_MS = 86_400_000;
const MACHINE_FLAGS = ["check", "machines", ...Object.keys(EXPECTATION_FLAGS)];

interface Subcommand {
  readonly takesName: boolean;
  readonly flags: readonly string[];
  run(database: Database, args: Arguments, name: string): Promise<number>;
}

const SUBCOMMANDS: Readonly<Record<string, Subcommand>> = {
  migrate: {
    takesName: false,
    flags: [],
    async run(database): Promise<number> {
      print(`The store's schema is ${await database.migrate() ? "now" : "already"} up to date.`);
      return 0;
    },
  },
  status: { takesName: false, flags: ["json", ...MACHINE_FLAGS], run: status },
  enroll: { takesName: true, flags: ["renew", "address", "sslrootcert"], run: enrollMachine },
  accept: {
    takesName: true,
    flags: [],
    async run(database, _args, name): Promise<number> {
      const { keys, alarms } = await accept(database, name);
      print(printable(`${name}: ${count(keys.length, "new key")} accepted, ${count(alarms, "alarm")} cleared.`));
      for (const key of keys) print(printable(`  ${key}`));
      return 0;
    },
  },
  retire: {
    takesName: true,
    flags: [],
    async run(database, _args, name): Promise<number> {
      await retire(database, name);
      print(printable(`${name} is retired: it can no longer use the store. What it shipped stays.`));
      return 0;
    },
  },
};

export async function run(args: Arguments): Promise<number> {
  const [word = "", name] = args.operands;
  const subcommand = SUBCOMMANDS[word];
  if (subcommand?.takesName !== (name !== undefined)) {
    throw new UsageError(name === undefined ? `${word} needs a machine's name` : "too many operands");
  }
  const all = Object.values(SUBCOMMANDS).flatMap(({ flags }) => flags);
  const stray = all.find((flag) => args.has(flag) && !subcommand.flags.includes(flag));
  if (stray) throw new UsageError(`--${stray} does not go with ${word}`);
  const database = await requireStore("person", findHome(args), warn, word === "migrate" ? MIGRATION_MS : undefined);
  try {
    return await subcommand.run(database, args, name ?? "");
  } finally {
    await database.close();
  }
}

async function enrollMachine(database: Database, args: Arguments, name: string): Promise<number> {
  if (!isMachineName(name)) {
    throw new UsageError(
      'a machine\'s name has up to 63 letters, digits and "_.@-", starts with a letter or digit, and not with pg_ or warlog_',
    );
  }
  const address = addressForMachines(database.address, args);
  const password = await enroll(database, name, args.has("renew"));
  print(formatStoreUrl({ ...address, user: name, password }));
  warn(`${name} is enrolled. Its URL is shown only this once: put it in the file that store_url_file names.`);
  return 0;
}

/** The owner's own way to the store, but for what `--address` and `--sslrootcert` replace. */
function addressForMachines(own: StoreAddress, args: Arguments): StoreAddress {
  const given = args.text("address"), sslrootcert = args.text("sslrootcert");
  const [, name, ipv6, port = own.port] = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(given ?? "") ?? [];
  const host = given === undefined ? own.host : name ?? ipv6;
  if (host === undefined || +port < 1 || +port > 65535) throw new UsageError("--address must be HOST or HOST:PORT");
  const shared = { ...own.shared, ...sslrootcert !== undefined && { sslrootcert } };
  // The owner may do without TLS on the server itself. That must not carry over to machines on the network.
  const keepsMode = own.shared.sslmode !== "disable" || (given === undefined && sslrootcert === undefined);
  const kept = Object.entries(shared).filter(([parameter]) => keepsMode || parameter !== "sslmode");
  return { ...own, host, port: +port, shared: Object.fromEntries(kept) };
}

async function status(database: Database, args: Arguments): Promise<number> {
  const expected = await readExpectations(args);
  const [logs, found] = await Promise.all([listShippedLogs(database), new StoreReader(database).machines(expected)]);
  if (!found && MACHINE_FLAGS.some((flag) => args.has(flag))) throw new StoreError(NOT_REVISED);
  if (!found) warn(`The store lists only logs: ${NOT_REVISED}`);
  const machines = found ?? [];
  if (args.has("json")) {
    const stateOf = new Map(machines.map((machine) => [machine.host, machine]));
    const withMachines = logs.map((log) => ({ ...log, machine: stateOf.get(log.host) ?? null }));
    print(printable(JSON.stringify(args.has("machines") ? machines : withMachines)));
  } else {
    const ofLogs = logs.length > 0 ? logs.flatMap(describeLog) : ["No log was shipped yet."];
    const ofMachines = machines.length > 0 ? describeMachines(machines) : ["No machine is enrolled yet."];
    const lines = args.has("machines") ? ofMachines : machines.length > 0 ? [...ofLogs, "", ...ofMachines] : ofLogs;
    for (const line of lines) print(printable(line));
  }
  await expireContent(database);
  const flags = machines.flatMap((machine) => machine.flags);
  const alarm = logs.some(({ alarms }) => alarms.length > 0) || flags.some(isAlarm);
  return alarm || (args.has("check") && flags.length > 0) ? 1 : 0;
}
