import { count } from "../../std/text.ts";
import { OUTCOMES } from "../../query/call.ts";
import { NAME, VERSION } from "../../version.ts";
import type { QueryName, QueryValues } from "../call_query.ts";
import { total } from "../counts.ts";
import type { Monitor, StatusSnapshot } from "../monitor.ts";
import type { StatusSettings } from "../settings.ts";
import type { TimeRange } from "../timeline.ts";
import { activityView } from "./activity.ts";
import { editionOf } from "./calls.ts";
import { machinesView } from "./machines.ts";
import { html, type Markup, shown } from "./markup.ts";
import { requestsView } from "./requests.ts";
import { chainBanner } from "./chain_banner.ts";

/** Everything above the table of calls. The script swaps each region by its id when it has changed. */
interface Overview {
  readonly regions: Markup;
  /** The period that the reader chose. */
  readonly range: TimeRange | undefined;
}

export function overview(monitor: Monitor, snapshot: StatusSnapshot, range: TimeRange | undefined): Overview {
  const { now, chains, calls, machines } = snapshot;
  const activity = monitor.activity(range, now);
  const labelled = (name: string): string[] => [...calls.byTool.keys()].flatMap(({ query }) => query?.[name] ?? []);
  const options = (name: QueryName, values: readonly string[]): Markup => {
    const items = [...new Set(values)].sort().map((value) => html`<option value="${value}"></option>`);
    return html`<datalist id="${name}-names">${items}</datalist>`;
  };
  // The table is read again only when this changes: a log grows, or a call leaves the range.
  const bytes = chains.reduce((sum, { bytes }) => sum + bytes, 0);
  const stamp = `${editionOf(monitor)} ${bytes} ${total(activity.tools.byOutcome())}`;
  const regions = html`
    ${chainBanner(snapshot)} ${requestsView(snapshot)} ${machinesView(snapshot)} ${activityView(snapshot, activity)}
    ${options("tool", labelled("tool"))} ${options("server", labelled("server"))}
    ${options("machine", typeof machines === "object" ? machines.map(({ name }) => name) : [])}
    <span id="stamp" hidden>${stamp}</span>
  `;
  return { regions, range };
}

export function frame(body: Markup, live: boolean): Markup {
  const script = live && html`<script type="module" src="/page/live.js"></script>`;
  const head = html`
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${NAME}</title>
    <link rel="icon" href="/page/icon.svg">
    <link rel="stylesheet" href="/page/style.css">
  `;
  return html`
    <!doctype html>
    <html lang="en">
      <head>${head}${script}</head>
      <body>${body}</body>
    </html>
  `;
}

function filterForm(values: QueryValues, range: TimeRange | undefined, { proxy, fleet }: StatusSettings): Markup {
  const field = (name: QueryName, hint = "any"): Markup => {
    const value = values[name];
    return html`<label>${name} <input name="${name}" value="${value}" placeholder="${hint}" list="${name}-names"></label>`;
  };
  const option = (outcome: string): Markup =>
    html`<option ${outcome === values.outcome && "selected"}>${outcome}</option>`;
  return html`
    <form id="filters" role="search" aria-label="Filter the calls" autocomplete="off" spellcheck="false">
      ${field("tool")} ${!proxy && field("server")} ${field("action")} ${field("subject")} ${field("actor")}
      ${fleet && field("machine")} ${field("conversation")} ${field("rule")}
      <label>outcome <select name="outcome"><option value="">any</option>${OUTCOMES.map(option)}</select></label>
      ${field("since", "2h, or a date")} ${field("until", "now")}
      <input type="hidden" name="range" value="${range}">
      <div class="buttons"><button class="primary">Filter</button> <button type="button" id="clear">Clear</button></div>
    </form>
  `;
}

export function wholePage(
  settings: StatusSettings,
  { regions, range }: Overview,
  values: QueryValues,
  calls: Markup,
): Markup {
  const { sources, proxy, fleet } = settings;
  const [only] = sources.length === 1 ? sources : [];
  const logs = fleet ? "The fleet's store" : only ? shown(only.name) : count(sources.length, "log");
  const subject = proxy ? `${shown(proxy.server)} · ${shown(proxy.upstream)} · ${logs}` : logs;
  const form = filterForm(values, range, settings);
  const body = html`
    <a class="skip" href="#filters">Skip to the calls</a>
    <header class="top">
      <img src="/page/icon.svg" alt="" width="28" height="28">
      <h1>${NAME} <span class="quiet">${VERSION}</span></h1>
      <p class="quiet">${subject}</p>
      <p id="pulse" role="status">Live</p>
    </header>
    <main>
      ${regions}
      <section id="history" class="card" aria-label="Calls">${form} ${calls}</section>
      <p id="news" class="unseen" role="status"></p>
    </main>
  `;
  return frame(body, true);
}

/** What a browser gets without the token. Signing in leads to the address that it asked for. */
export function lockedPage({ pathname, searchParams }: URL): Markup {
  const kept = [...searchParams].filter(([name]) => name !== "token")
    .map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`);
  const body = html`
    <main class="locked">
      <form class="card" action="${pathname}">
        <img src="/page/icon.svg" alt="" width="40" height="40">
        <h1>This page needs its token</h1>
        <p>Open the link that <code>${NAME} serve</code> printed, or paste the token here. It is
          <code>WARLOG_STATUS_TOKEN</code>, or else in the file <code>LOG.status-token</code> beside the log.</p>
        ${searchParams.has("token") && html`<p class="alarm" role="alert">That is not the token.</p>`}
        ${kept}
        <label>Token <input name="token" type="password" required autofocus></label>
        <button class="primary">Open</button>
      </form>
    </main>
  `;
  return frame(body, false);
}
