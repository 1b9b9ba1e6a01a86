import { MAX_CONDITION, MAX_REASON } from "../../approval/vote.ts";
import { LEVELS } from "../../policy/policy.ts";
import { count } from "../../std/text.ts";
import { NAME } from "../../version.ts";
import { html, type Markup, shown } from "../page/markup.ts";
import { grantCard, requestCard } from "./cards.ts";
import type { Queue } from "./queue.ts";

function frame(title: string, origin: string, body: Markup): Markup {
  const head = html`
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · ${NAME}</title>
    <link rel="icon" href="/page/icon.svg">
    <link rel="stylesheet" href="/page/style.css">
    <link rel="stylesheet" href="/approvals/approvals.css">
    <script type="module" src="/approvals/approvals.js"></script>
  `;
  return html`
    <!doctype html>
    <html lang="en">
      <head>${head}</head>
      <body class="approvals" data-origin="${origin}">
        <header class="top">
          <img src="/page/icon.svg" alt="" width="28" height="28">
          <h1>${title}</h1>
          <nav><a href="/approvals">Requests</a> <a href="/approvals/enrol">Enrol</a> <a href="/">Log</a></nav>
        </header>
        <p id="elsewhere" class="card caution" hidden>
          Passkeys work only at <a href="${origin}/approvals">${origin}/approvals</a>.
        </p>
        ${body}
      </body>
    </html>
  `;
}

/** The script merges this into the page card by card, so that nothing moves under the reader's finger. */
export function queueView({ requests, grants, more, now }: Queue): Markup {
  return html`
    <section id="requests" aria-label="Requests">${requests.map((request) => requestCard(request, now))}</section>
    <p id="more" class="quiet">${more > 0 && `${count(more, "more request")} will show as these end.`}</p>
    <section id="grants" aria-label="Grants">${grants.map((grant) => grantCard(grant, now))}</section>
  `;
}

function dialog(verdict: string, button: string, fields: Markup): Markup {
  return html`
    <dialog id="${verdict}" class="card" aria-labelledby="${verdict}-title">
      <form autocomplete="off">
        <h2 id="${verdict}-title">${button} <span class="what"></span></h2>
        ${fields}
        <p class="result" role="alert"></p>
        <div class="actions">
          <button class="primary">${button}</button> <button type="button" data-close>Cancel</button>
        </div>
      </form>
    </dialog>
  `;
}

/** `queue` is the cause if the stores cannot be read. */
export function queuePage(origin: string, queue: Queue | string): Markup {
  const failed = typeof queue === "string";
  const denyFields = html`
    <label>Reason, if any <textarea name="reason" rows="3" maxlength="${MAX_REASON}"></textarea></label>
    <p class="quiet">The reason is signed and logged, and the agent reads it.</p>
  `;
  const grantFields = html`
    <p>The requester may then call this tool with other arguments, and nobody will be shown those calls.</p>
    <div class="pair">
      <label>Calls in all <input name="calls" type="number" min="1" required></label>
      <label>For <input name="duration" required autocapitalize="off"></label>
    </div>
    <label>Only when, in CEL
      <input name="when" maxlength="${MAX_CONDITION}" placeholder="args.amount < 100" autocapitalize="off"
        autocorrect="off" spellcheck="false">
    </label>
  `;
  const body = html`
    <main>
      <p id="trouble" class="card alarm" role="alert">${failed && `Requests cannot be listed: ${shown(queue, 400)}`}</p>
      <section id="nothing" class="card" hidden>
        <h2>Nothing awaits approval</h2>
        <p class="quiet">Requests show here as they arrive. To decide them, <a href="/approvals/enrol">enrol a passkey</a>.</p>
      </section>
      ${queueView(failed ? { requests: [], grants: [], more: 0, now: 0 } : queue)}
    </main>
    <footer id="several" hidden>
      <p class="result" role="status"></p>
      <label><input id="all" type="checkbox" autocomplete="off"><span></span></label>
      <div class="actions">
        <button class="primary" data-verdict="approve">Approve</button> <button data-verdict="deny">Deny…</button>
      </div>
    </footer>
    ${dialog("deny", "Deny", denyFields)} ${dialog("grant", "Grant", grantFields)}
  `;
  return frame("Approvals", origin, body);
}

export function enrolPage(origin: string): Markup {
  const levels = LEVELS.map((level) => html`<option ${level === "senior" && "selected"}>${level}</option>`);
  const body = html`
    <main>
      <form id="enrol" class="card">
        <p>This makes a passkey on your device, for <b>${origin}</b>. It can decide nothing until its line is in the policy.</p>
        <label>Your id
          <input name="id" required maxlength="200" placeholder="lead@example.com" autocapitalize="off" spellcheck="false">
        </label>
        <label>Level <select name="level">${levels}</select></label>
        <p class="result" role="alert"></p>
        <div class="actions"><button class="primary">Create a passkey</button></div>
      </form>
      <section id="enrolled" class="card" hidden>
        <h2>Put this line under <code>approvers</code></h2>
        <p>Give it to whoever keeps <code>policy.yml</code>, in a way that lets them know that it is yours. It holds no secret.</p>
        <pre id="line" class="text"></pre>
        <div class="actions"><button id="copy">Copy</button></div>
      </section>
    </main>
  `;
  return frame("Enrol a passkey", origin, body);
}
