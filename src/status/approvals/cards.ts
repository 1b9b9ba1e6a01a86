import { type CheckedArguments, subjectOf } from "../../approval/find_request.ts";
import { formatDuration } from "../../approval/grant.ts";
import { codePointOf, markText, type TextPart } from "../../approval/marked_text.ts";
import { describeMarks, type ReadableValue, toReadable } from "../../approval/readable_arguments.ts";
import { spanOfTime } from "../../query/format.ts";
import { count, shorten } from "../../std/text.ts";
import { html, type Markup } from "../page/markup.ts";
import type { Queue, QueuedRequest } from "./queue.ts";

/** A text with more lines or characters than this may not fit its box, so its size is named. */
const LONG = { lines: 6, characters: 300 };

function marked(parts: readonly TextPart[]): (Markup | string)[] {
  return parts.map(({ text, mark }) => {
    if (!mark) return text;
    const title = mark === "invisible" ? "An invisible character" : "A character that looks like another";
    const glyph = mark === "lookalike" && !/\p{M}/u.test(text) && html`<bdi>${text}</bdi>`;
    return html`<mark class="${mark}" title="${title}">${glyph}<small>${codePointOf(text)}</small></mark>`;
  });
}

/** Outside text on one line. It cannot reorder the text around it. */
function shown(text: string, length = 200): Markup {
  const parts = shorten(text, length).split(/([\n\t])/)
    .flatMap((piece, at): TextPart[] => at % 2 === 0 ? markText(piece) : [{ text: piece, mark: "invisible" }]);
  return html`<bdi>${marked(parts)}</bdi>`;
}

function valueView(value: ReadableValue): Markup {
  if (value.kind === "literal") return html`<code class="literal">${value.json}</code>`;
  if (value.kind === "text") {
    const characters = value.parts.reduce((sum, { text }) => sum + text.length, 0);
    if (characters === 0) return html`<code class="literal">""</code>`;
    const long = value.lines > LONG.lines || characters > LONG.characters;
    const size = long && html`<p class="size">${count(value.lines, "line")}, ${count(characters, "character")}</p>`;
    return html`<div class="text" ${long && html`tabindex="0"`}><span>${marked(value.parts)}</span></div>${size}`;
  }
  const members = value.members.map(({ key, value }, at) =>
    html`
      <dt>${key ? shown(key.map(({ text }) => text).join(""), Infinity) : `[${at}]`}</dt>
      <dd>${valueView(value)}</dd>
    `
  );
  return html`<dl class="members">${members}</dl>`;
}

function argumentsView({ args }: CheckedArguments): Markup {
  const readable = toReadable(args);
  const marks = describeMarks(readable);
  return html`
    ${marks && html`<p class="caution">Take care: the arguments hold ${marks}.</p>`}
    <div class="arguments">${valueView(readable)}</div>
  `;
}

function factsView(facts: Readonly<Record<string, string | null | undefined>>): Markup {
  const known = Object.entries(facts).map(([name, value]) =>
    value && html`
      <div>
        <dt>${name}</dt>
        <dd>${shown(value, 1000)}</dd>
      </div>
    `
  );
  return html`<dl class="facts">${known}</dl>`;
}

/** In whole minutes, so that the card does not change each second. */
function timeLeft(until: string, now: number): string {
  const ms = Date.parse(until) - now;
  return ms < 60_000 ? "under a minute" : ms < 90_000 ? "1 min" : spanOfTime(ms);
}

function standingView({ summary, request }: QueuedRequest, now: number): Markup {
  const { approvedBy, grantedBy, quorum, level, state, grant, expiresAt } = summary;
  const signed = approvedBy.length > 0 && html`
    (${shown(approvedBy.join(", "))})
  `;
  const others = request.self === false && ", not the requester";
  const votes = grant
    ? "A grant covers it"
    : html`${approvedBy.length} of ${count(quorum, "approval")}${signed} at level ${level}${others}`;
  const granters = grantedBy.length > 0 && html`
    · grant signed so far by ${shown(grantedBy.join(", "))}
  `;
  const next = state === "approved" && " · runs when the agent calls again";
  return html`
    <p class="standing" data-state="${state}">${votes}${granters}${next} · expires in ${timeLeft(expiresAt, now)}</p>
  `;
}

/** For a request that the browser shows already, only where it stands. */
export function requestCard(queued: QueuedRequest, now: number): Markup {
  const { request, origin, content, fingerprint } = queued;
  const { nonce, tool, server, requester, user, machine, host, conversation, rule, rationale, grant } = request;
  if (content === undefined) return html`<article id="${nonce}">${standingView(queued, now)}</article>`;
  const title = html`${shown(tool)} <span class="quiet">on ${shown(server)}</span>`;
  if (typeof content === "string") {
    return html`
      <article id="${nonce}" class="card request" data-unreadable>
        <h2>${title}</h2>
        <p class="alarm">Its arguments cannot be shown, so it cannot be decided here. ${shown(content, 400)}</p>
        ${standingView(queued, now)}
      </article>
    `;
  }
  const facts = {
    Requester: requester,
    Subject: subjectOf(request, content.args),
    Machine: machine && [user, machine].filter(Boolean).join("@"),
    Log: origin,
    Agent: host,
    Conversation: conversation,
    Rule: rule,
    Why: rationale,
  };
  const offer = grant && html`data-calls="${grant.calls}" data-duration="${formatDuration(grant.forMs)}"`;
  return html`
    <article id="${nonce}" class="card request" data-fingerprint="${fingerprint}" ${offer}>
      <h2><label><input type="checkbox" autocomplete="off"><span class="title">${title}</span></label></h2>
      ${factsView(facts)} ${argumentsView(content)} ${standingView(queued, now)}
      <p class="result" role="status"></p>
      <div class="actions">
        <button class="primary" data-verdict="approve">Approve</button>
        <button data-verdict="deny">Deny…</button>
        ${grant && html`<button data-verdict="grant">Grant…</button>`}
      </div>
    </article>
  `;
}

export function grantCard({ summary, fingerprint }: Queue["grants"][number], now: number): Markup {
  const { nonce, tool, server, requester, origin, grantedBy, when, used, calls, until } = summary;
  const facts = { Requester: requester, Log: origin, "Granted by": grantedBy.join(", "), When: when.join("; ") };
  return html`
    <article id="grant-${nonce}" class="card grant" data-fingerprint="${fingerprint}">
      <h2><span class="title">Grant for ${shown(tool)} <span class="quiet">on ${shown(server)}</span></span></h2>
      ${factsView(facts)}
      <p class="standing">${used} of ${count(calls, "call")} used · ends in ${timeLeft(until, now)}</p>
      <p class="result" role="status"></p>
      <div class="actions"><button data-verdict="revoke">Revoke</button></div>
    </article>
  `;
}
