import { count } from "../../std/text.ts";
import { OUTCOMES } from "../../query/call.ts";
import type { FilterName, FilterValues } from "../../query/filter.ts";
import { NAME, VERSION } from "../../version.ts";
import { total } from "../counts.ts";
import type { Monitor, StatusSnapshot } from "../monitor.ts";
import type { StatusSettings } from "../settings.ts";
import { RANGE_NAMES, type TimeRange } from "../timeline.ts";
import { activityView } from "./activity.ts";
import { html, type Markup, shown } from "./markup.ts";
import { requestsView } from "./requests.ts";
import { chainBanner } from "./chain_banner.ts";

/** Everything above the table of calls. The script swaps each region by its id when it has changed. */
interface Overview {
  readonly regions: Markup;
  /** The period that the reader chose. */
  readonly range: TimeRange | undefined;
}

/** The last day, unless the last hour shows as much, or only a longer period shows anything. */
function fittingRange(monitor: Monitor, now: number): TimeRange {
  const calls = (range: TimeRange): number =>
    monitor.bars(range, now).reduce((sum, { counts }) => sum + total(counts.byOutcome()), 0);
  const day = calls("24h");
  if (day > 0) return calls("1h") === day ? "1h" : "24h";
  return RANGE_NAMES.slice(2).find((range) => calls(range) > 0) ?? "1h";
}

export function overview(monitor: Monitor, snapshot: StatusSnapshot, range: TimeRange | undefined): Overview {
  const { now, chains, calls } = snapshot;
  const period = range ?? fittingRange(monitor, now);
  const labels = [...calls.byTool.keys()];
  const options = (name: string): Markup => {
    const values = new Set(labels.flatMap(({ query }) => query?.[name] ?? []));
    const items = [...values].sort().map((value) => html`<option value="${value}"></option>`);
    return html`<datalist id="${name}-names">${items}</datalist>`;
  };
  // The table is read again only when this changes.
  const stamp = chains.map(({ bytes, state, fault, checkedAt }) => `${bytes}${state}${fault ? checkedAt : ""}`).join();
  const regions = html`
    ${chainBanner(snapshot)} ${requestsView(snapshot)} ${activityView(snapshot, period, monitor.bars(period, now))}
    ${options("tool")} ${options("server")} <span id="stamp" hidden>${stamp}</span>
  `;
  return { regions, range };
}

function frame(body: Markup, live: boolean): Markup {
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

function filterForm(values: FilterValues, range: TimeRange | undefined, oneServer: boolean): Markup {
  const field = (name: FilterName, hint = "any"): Markup => {
    const value = values[name];
    return html`<label>${name} <input name="${name}" value="${value}" placeholder="${hint}" list="${name}-names"></label>`;
  };
  const option = (outcome: string): Markup =>
    html`<option ${outcome === values.outcome && "selected"}>${outcome}</option>`;
  return html`
    <form id="filters" role="search" aria-label="Filter the calls" autocomplete="off" spellcheck="false">
      ${field("tool")} ${!oneServer && field("server")} ${field("action")} ${field("subject")}
      <label>outcome <select name="outcome"><option value="">any</option>${OUTCOMES.map(option)}</select></label>
      ${field("since", "2h, or a date")} ${field("until", "now")}
      <input type="hidden" name="range" value="${range}">
      <div class="buttons"><button class="primary">Filter</button> <button type="button" id="clear">Clear</button></div>
    </form>
  `;
}

export function wholePage(
  { sources, proxy }: StatusSettings,
  { regions, range }: Overview,
  values: FilterValues,
  calls: Markup,
): Markup {
  const logs = sources.length === 1 ? shown(sources[0]?.name ?? "") : count(sources.length, "log");
  const subject = proxy ? `${shown(proxy.server)} · ${shown(proxy.upstream)} · ${logs}` : logs;
  const form = filterForm(values, range, proxy !== undefined);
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

/** What a browser gets without the token. */
export function lockedPage(wrongToken: boolean): Markup {
  const body = html`
    <main class="locked">
      <form class="card" action="/">
        <img src="/page/icon.svg" alt="" width="40" height="40">
        <h1>This page needs its token</h1>
        <p>Open the link that <code>${NAME} serve</code> printed, or paste the token here. It is
          <code>WARLOG_STATUS_TOKEN</code>, or else in the file <code>LOG.status-token</code> beside the log.</p>
        ${wrongToken && html`<p class="alarm" role="alert">That is not the token.</p>`}
        <label>Token <input name="token" type="password" required autofocus></label>
        <button class="primary">Open</button>
      </form>
    </main>
  `;
  return frame(body, false);
}
