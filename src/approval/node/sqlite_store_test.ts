import { Scratch } from "../../../tests/support/scratch.ts";
import { storeSuite } from "../../../tests/support/store_suite.ts";
import { SqliteStore } from "./sqlite_store.ts";

storeSuite("SQLite store", async (body) => {
  await using scratch = new Scratch();
  await body(new SqliteStore(scratch.path("store")), new SqliteStore(scratch.path("store")));
});
