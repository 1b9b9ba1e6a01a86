import { type Call, outcomeOf } from "../../query/call.ts";
import type { FilterValues } from "../../query/filter.ts";
import { deciders, localTime, localZone, remark, shortSubject, spanOfTime } from "../../query/format.ts";
import { NAME } from "../../version.ts";
import type { CallPage } from "../search.ts";
import { html, linkTo, type Markup, shown } from "./markup.ts";

const NO_CALLS = html`
  <div class="empty welcome">
    <h3>No calls yet</h3>
    <p>Put the proxy in front of an MCP server. Each call that your agent makes will then appear here.</p>
    <dl>
      <dt>For the servers of every host on this machine</dt>
      <dd><code>${NAME} on</code></dd>
      <dt>For one server, as its command in a host's config</dt>
      <dd><code>${NAME} wrap --home ~/.warlog -- COMMAND</code></dd>
    </dl>
  </div>
`;

const NO_MATCH = html`
  <div class="empty">
    <h3>No call matches</h3>
    <p>Names must match in full.</p>
  </div>
`;

function callView(call: Call, logs: readonly string[]): Markup {
  const { at, executionId, durationMs, decision, result } = call;
  const log = logs.indexOf(call.log);
  const key = `${log}-${call.places[0]?.[0]}`;
  const rows = linkTo({ log: String(log), id: executionId, at: call.places.map((place) => place.join("-")).join("_") });
  const [day, clock] = localTime(at).split(" ");
  const outcome = outcomeOf(call), note = remark(call), forged = call.verified === false;
  const time = html`<span class="day">${day}</span> ${clock}`;
  const subject = `${call.pseudonymized ? "Pseudonym " : ""}${shown(call.subject, 1000)}`;
  const people = deciders(call);
  const by = people !== undefined && html`<small>${shown(people)}</small>`;
  return html`
    <tbody id="call-${key}" data-at="${at}" data-rows="/page/rows${rows}" class="${forged && "forged"}">
      <tr>
        <td class="time"><button type="button" id="open-${key}" aria-expanded="false">${time}</button></td>
        <td class="server">${shown(call.server)}${logs.length > 1 && html`<small>${shown(call.log)}</small>`}</td>
        <td class="tool">${shown(call.tool ?? "–")}</td>
        <td class="action"><code>${shown(call.action)}</code></td>
        <td class="subject" title="${subject}"><code>${shown(shortSubject(call)) || "–"}</code></td>
        <td class="decision">${decision}${by}</td>
        <td class="outcome">
          <span class="pill ${outcome}" title="${result === null ? "Not forwarded" : "Forwarded"}">${outcome}</span>
          ${forged && html`<span class="pill failure">not verified</span>`}
          ${note !== undefined && html`<small>${shown(note)}</small>`}
        </td>
        <td class="duration">${durationMs === null ? "–" : spanOfTime(durationMs)}</td>
      </tr>
    </tbody>
  `;
}

/** One page of the table, or why there is none. */
export function callsView(page: CallPage | string, values: FilterValues, logs: readonly string[]): Markup {
  if (typeof page === "string") {
    return html`
      <div id="calls">
        <p class="empty alarm" role="alert">${shown(page, 400)}</p>
      </div>
    `;
  }
  const { calls, next, reached } = page;
  const titles = ["Server", "Tool", "Action", "Subject", "Decision", "Outcome", "Duration"];
  const nothing = calls.length === 0 && next === null;
  const searched = reached === undefined ? "" : `Read back to ${localTime(reached)}`;
  return html`
    <div id="calls" data-reached="${reached}" data-read="${Date.now()}">
      <table>
        <thead>
          <tr>
            <th scope="col" class="time">Time (${localZone(Date.now())})</th>
            ${titles.map((title) => html`<th scope="col" class="${title.toLowerCase()}">${title}</th>`)}
          </tr>
        </thead>
        ${calls.map((call) => callView(call, logs))}
      </table>
      <footer>
        ${nothing && (Object.keys(values).length === 0 ? NO_CALLS : NO_MATCH)}
        ${next !== null && html`
          <button type="button" id="older" data-cursor="${next}">Show older calls</button> <span
            class="quiet">${searched}</span>
        `}
      </footer>
    </div>
  `;
}
