import { Buffer } from "node:buffer";
import { existsSync, readdirSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { causeOf, count, printable } from "../../std/text.ts";
import { AttachmentShipper } from "../../fleet/attachments.ts";
import { keepShipping } from "../../fleet/keep_shipping.ts";
import { Shipper } from "../../fleet/shipper.ts";
import { Alarm } from "../../fleet/replica.ts";
import { MissingSegment } from "../../log/source.ts";
import { FileLogSource } from "../../log/node/source.ts";
import { FolderSource } from "../../content/node/folder.ts";
import type { Database } from "../../fleet/node/database.ts";
import { Heartbeat } from "../../fleet/node/heartbeat.ts";
import { keyFinder } from "../../fleet/node/machine_key.ts";
import { link, PostgresReplica } from "../../fleet/node/replica.ts";
import { readVerifierKeys } from "../../home/checkpoint_key.ts";
import { settleLog } from "../../log/node/flush.ts";
import { readVersion, versionsFolder } from "../../log/node/versions.ts";
import { treeHash } from "../../os/hashing.ts";
import type { Arguments } from "../arguments.ts";
import { UsageError } from "../../std/errors.ts";
import { requireStore } from "../../app/stores.ts";
import { print, warn } from "../terminal.ts";
import { findHome, findLog } from "../home_flags.ts";

const CONTENT_KEY = Buffer.from('"content":{');

export async function run(args: Arguments): Promise<number> {
  const given = args.operands.length > 0 ? [...args.list("log"), ...args.operands] : [findLog(args)];
  if (given.some((word) => word.includes("://"))) throw new UsageError("the store's URL goes in WARLOG_STORE_URL");
  const paths = [...new Set(given.map((path) => resolve(path)))];
  if (args.has("name") && paths.length > 1) throw new UsageError("--name belongs to one log");
  const [key, ...moreKeys] = await readVerifierKeys(args.list("key"), "key");
  if (moreKeys.length > 0) throw new UsageError("--key takes one key");
  const home = findHome(args);
  const database = await requireStore("machine", home, warn);
  const stopping = new AbortController();
  const follow = args.has("follow");
  if (follow) { for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort()); }
  try {
    const shipped = await Promise.all(paths.map(async (path) => {
      const findKey = key ? () => Promise.resolve(String(key)) : keyFinder(home, path, warn);
      const heartbeat = new Heartbeat(database, findKey, warn);
      const done = await ship(path, args, database, heartbeat, stopping.signal);
      // Exit, so that a service manager sees the failure. The other logs get their last round first.
      if (!done && follow) stopping.abort();
      return done && !heartbeat.keyChanged;
    }));
    return shipped.includes(false) ? 1 : 0;
  } finally {
    await database.close();
  }
}

async function ship(
  path: string,
  args: Arguments,
  database: Database,
  heartbeat: Heartbeat,
  stop: AbortSignal,
): Promise<boolean> {
  const replica = new PostgresReplica(database, args.text("name") ?? path);
  const source = new FileLogSource(path);
  const settle = (): Promise<void> => settleLog(path);
  const shipper = new Shipper({ source, replica, link, settle, skipMissing: args.has("skip-missing"), warn });
  const attachments = new AttachmentShipper({
    shipper,
    source,
    content: new FolderSource(path),
    versions: { list: () => listVersions(path), read: (hash) => readVersion(path, hash) },
    store: replica,
    storeIsReady: () => database.isRevised(),
    mayHaveContent: (line) => Buffer.from(line.buffer, line.byteOffset, line.length).includes(CONTENT_KEY),
    treeHash,
    warn,
  });
  const follow = args.has("follow");
  const ended = new AbortController();
  const following = follow ? attachments.follow(ended.signal) : undefined;
  const finish = async (): Promise<void> => {
    ended.abort();
    await following;
    await attachments.round();
  };
  try {
    await keepShipping(shipper, { follow, stop, warn, heartbeat: () => heartbeat.send(), finish });
    const { added, stored } = shipper.progress;
    print(printable(`${path}: ${count(added, "line")} shipped, ${count(stored, "line")} in the store`));
    return true;
  } catch (error) {
    if (error instanceof Alarm) {
      warn(`ALARM ${path} no longer matches what was stored: ${error.message}`);
      warn("hint: the stored copy is unchanged; if this is a new log at an old path, ship it with --name");
      await replica.raise(error.message).catch((failure) => warn(`the alarm was not stored: ${causeOf(failure)}`));
    } else if (error instanceof MissingSegment) {
      warn(`Cannot ship ${path}: ${error.message}, and it was never shipped`);
      warn("hint: put it back, or pass --skip-missing to record a gap that can never be filled");
    } else warn(causeOf(error));
    return false;
  } finally {
    ended.abort();
  }
}

function listVersions(logPath: string): string[] {
  const folder = versionsFolder(logPath);
  return existsSync(folder) ? readdirSync(folder) : [];
}
