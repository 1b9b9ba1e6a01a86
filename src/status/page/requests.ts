import { count } from "../../std/text.ts";
import type { StatusSnapshot } from "../monitor.ts";
import type { ListedRequest } from "../settings.ts";
import { html, type Markup, minutes, shown } from "./markup.ts";
import { icon } from "./chain_banner.ts";

const MAX_SHOWN = 10;

function requestView(request: ListedRequest, now: number): Markup {
  const { tool, server, actionId, level, quorum, approvedBy, expiresAt, command } = request;
  const signed = approvedBy.length > 0 ? ` (${shown(approvedBy.join(", "))})` : "";
  const left = minutes(Date.parse(expiresAt) - now);
  const votes = `${approvedBy.length} of ${count(quorum, "approval")}${signed}`;
  const label = `Copy the command for ${shown(tool)}`;
  return html`
    <li>
      <div>
        <p><b>${shown(tool)}</b> on ${shown(server)} <code>${shown(actionId)}</code></p>
        <p class="quiet">Level ${shown(level)} · ${votes} · expires in ${left}</p>
      </div>
      <div class="command">
        <code>${command}</code>
        <button type="button" id="copy-${request.requestId}" data-copy aria-label="${label}">Copy</button>
      </div>
    </li>
  `;
}

/** The banner that counts the requests that await approval, and the list of them. */
export function requestsView({ requests, now }: StatusSnapshot): Markup {
  const open = typeof requests === "string" ? [] : requests.toSorted((a, b) => a.expiresAt < b.expiresAt ? -1 : 1);
  const [first] = open;
  const [tone, title, detail] = typeof requests === "string"
    ? ["bad", "Approvals cannot be listed", shown(requests, 400)] as const
    : !first
    ? ["calm", "Nothing awaits approval", "Requests will show here."] as const
    : [
      "warn",
      `${count(open.length, "call")} ${open.length === 1 ? "awaits" : "await"} approval`,
      `${open.length === 1 ? "It" : "The first"} expires in ${minutes(Date.parse(first.expiresAt) - now)}.`,
    ] as const;
  const more = open.length - MAX_SHOWN;
  return html`
    <section id="waiting" class="card banner ${tone}" data-count="${open.length}">
      ${icon(tone)}
      <div><h2>${title}</h2><p>${detail}</p></div>
    </section>
    <section id="requests" class="card" aria-label="Calls that await approval" ${!first && "hidden"}>
      <ul>${open.slice(0, MAX_SHOWN).map((request) => requestView(request, now))}</ul>
      ${more > 0 && html`<p class="quiet">And ${more} more: <code>warlog-mcp-proxy approvals list</code></p>`}
    </section>
  `;
}
