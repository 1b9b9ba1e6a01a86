/**
 * The status endpoint: a live page, `/healthz`, `/metrics` and a JSON API over one or more logs. This file has the
 * routes, and `guard.ts` decides who may use them. A `Monitor` has one `LogWatcher` for each log, which verifies and
 * counts it in the background. Lists of calls are read from the logs' ends at each request (`search.ts`). `page/`
 * renders all HTML on the server, and its script only swaps that HTML into place.
 *
 * @module
 */
import { causeOf } from "../std/text.ts";
import { FilterError } from "../query/filter.ts";
import { toRecord } from "../query/record.ts";
import { QUERY_NAMES, type QueryValues, queryValues, shareable } from "./call_query.ts";
import { localOnly, tokenOnly } from "./guard.ts";
import { type Context, Hono } from "./hono.ts";
import { metrics } from "./metrics.ts";
import type { Monitor } from "./monitor.ts";
import { ASSETS } from "./page/assets.ts";
import { callsView } from "./page/calls.ts";
import type { Markup } from "./page/markup.ts";
import { lockedPage, overview, wholePage } from "./page/page.ts";
import { rowsView } from "./page/rows.ts";
import { statusReport } from "./report.ts";
import { parseSpans, rowsAt } from "./search.ts";
import { RANGE_NAMES } from "./timeline.ts";
import { approvalsApp } from "./approvals/app.ts";

const APPROVER_SESSION_SECONDS = 30 * 86_400;
const PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 1000;
const CALLS_PARAMETERS: readonly string[] = [...QUERY_NAMES, "limit", "cursor"];

type Handler = (request: Request) => Response | Promise<Response>;

/** The routes of the status endpoint. Those under `/page/` serve the page alone, and may change with it. */
export function statusApp(monitor: Monitor): Handler {
  const { token, keys, proxy, content, approvals } = monitor.settings;
  const app = new Hono();
  const filters = (context: Context): QueryValues => queryValues((name) => context.req.query(name));
  const summary = async (context: Context): Promise<ReturnType<typeof overview>> =>
    overview(monitor, await monitor.snapshot(), RANGE_NAMES.find((name) => name === context.req.query("range")));
  const calls = async (context: Context): Promise<Markup> => {
    const values = filters(context);
    const { limit, cursor } = context.req.query();
    const page = await monitor.calls(values, pageSize(limit), cursor).catch(causeOf);
    const shared = await shareable(values, typeof page === "string" ? [] : page.calls, monitor.settings);
    return await callsView(monitor, page, values, shared);
  };

  app.use(localOnly(approvals));
  app.get("/healthz", async (context) => {
    const failed = await monitor.settings.writeFailure() !== undefined;
    return failed ? context.text("the log cannot be written\n", 503) : context.text("ok\n");
  });
  for (const { path, type, text } of ASSETS) {
    app.get(path, (context) => context.body(text, 200, { "Content-Type": type }));
  }

  // An approver follows links from notifications, which hold no token.
  const cookie = approvals && { maxAge: APPROVER_SESSION_SECONDS, secure: approvals.origin?.startsWith("https:") };
  app.use(
    tokenOnly(token, keys.hashing, approvals ? ["/", "/approvals", "/approvals/enrol"] : ["/"], lockedPage, cookie),
  );
  if (approvals) app.route("/approvals", approvalsApp(approvals));
  else {app.get("/approvals", (context) =>
      context.text("Requests are decided here only with: serve --approvals\n", 404));}
  app.get("/status", async (context) => context.json(statusReport(await monitor.snapshot(), proxy)));
  app.get("/metrics", async (context) => {
    return context.body(metrics(await monitor.snapshot()), 200, {
      "Content-Type": "text/plain; version=0.0.4; charset=utf-8",
    });
  });
  app.get("/api/approvals", async (context) => context.json({ v: 1, requests: await monitor.requests() }));
  app.get("/api/calls", async (context) => {
    // A misspelt filter would otherwise match everything.
    if (Object.keys(context.req.query()).some((name) => !CALLS_PARAMETERS.includes(name))) {
      throw new FilterError(`the parameters are ${CALLS_PARAMETERS.join(", ")}`);
    }
    const page = await monitor.calls(
      filters(context),
      pageSize(context.req.query("limit")),
      context.req.query("cursor"),
    );
    return context.json({ v: 1, calls: page.calls.map(toRecord), next: page.next });
  });

  app.get("/", async (context) => {
    return context.html(wholePage(monitor.settings, await summary(context), filters(context), await calls(context)));
  });
  app.get("/page/overview", async (context) => context.html((await summary(context)).regions));
  app.get("/page/calls", async (context) => context.html(await calls(context)));
  app.get("/page/rows", async (context) => {
    const { log: name, at = "", id } = context.req.query();
    const log = monitor.logs.find(({ source }) => source.name === name), places = parseSpans(at);
    if (!log || !places) throw new FilterError("log and at must name the rows of a call");
    return context.html(await rowsView(log, await rowsAt(log.source, keys, places), id, content?.(log.source)));
  });

  app.notFound((context) => context.json({ error: "no such route" }, 404));
  app.onError((error, context) => context.json({ error: causeOf(error) }, error instanceof FilterError ? 400 : 500));
  return (request) => app.fetch(request);
}

function pageSize(text: string | undefined): number {
  const size = text === undefined ? PAGE_SIZE : /^\d+$/.test(text) ? Number(text) : 0;
  if (size < 1 || size > MAX_PAGE_SIZE) throw new FilterError(`limit must be from 1 to ${MAX_PAGE_SIZE}`);
  return size;
}
