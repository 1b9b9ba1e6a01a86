import type { JsonObject } from "../std/json.ts";
import { count, encode } from "../std/text.ts";
import type { Notice, NotifyKind } from "./notification.ts";
import { UNDECLARED } from "../log/event.ts";

/** What a command reads on stdin: the first notification's facts, and the others that share its message. */
export interface OutgoingNotice extends Notice {
  readonly v: 1;
  readonly link: string;
  /** How many notifications the message stands for. */
  readonly count: number;
  /** The first `MAX_LISTED` of them. */
  readonly events: readonly Notice[];
  readonly title: string;
  /** The title, a line for each group of like notifications, and the link. It is safe in a chat's markup. */
  readonly text: string;
}

const MAX_LISTED = 100;
const MAX_LINES = 10;

const TITLES: Readonly<Record<NotifyKind, (calls: number) => string>> = {
  approval: (calls) => `${count(calls, "call")} ${calls === 1 ? "awaits" : "await"} approval`,
  denied: (calls) => `${count(calls, "call")} ${calls === 1 ? "was" : "were"} denied`,
  secret: (calls) => `A secret was found in ${count(calls, "call")}`,
  tool_changed: () => "A server's tools have changed",
};

/** Joins notifications of one kind. */
export function composeMessage([first, ...rest]: readonly [Notice, ...Notice[]], link: string): OutgoingNotice {
  const all = [first, ...rest], title = TITLES[first.event](all.length);
  const groups = [...Map.groupBy(all, describe)];
  const lines = groups.slice(0, MAX_LINES).map(([line, like]) => {
    const [expiry] = like.flatMap(({ expiresAt }) => expiresAt ?? []).sort();
    const expires = expiry && `, ${like.length > 1 ? "the first " : ""}expires ${expiry.replace(/\.\d+/, "")}`;
    return `${like.length > 1 ? `${like.length} × ` : ""}${line}${expires ?? ""}`;
  });
  const unlisted = groups.slice(MAX_LINES).reduce((sum, [, like]) => sum + like.length, 0);
  const text = [title, ...lines, ...unlisted > 0 ? [`and ${unlisted} more`] : [], link].join("\n");
  return { v: 1, ...first, link, count: all.length, events: all.slice(0, MAX_LISTED), title, text };
}

function describe({ server, tool, rule, requester, user, machine, reason }: Notice): string {
  return [
    `Server ${inert(server)}`,
    tool !== null && `tool ${inert(tool)}`,
    rule !== null && `rule ${ownName(rule)}`,
    reason !== null && reason !== "rule" && inert(reason),
    `by ${ownName(requester === UNDECLARED ? user ?? requester : requester)}${
      machine === null ? "" : ` on ${inert(machine)}`
    }`,
  ].filter((part) => part !== false).join(", ");
}

/**
 * Makes a name that an agent or a server chose mean nothing in any markup. Chats make links of bare host names, so a dot
 * becomes `[.]`. All else but letters, digits, spaces and `_-/` is percent-encoded.
 */
function inert(name: string): string {
  return name.replace(/[^\p{L}\p{N} _/…-]/gu, (character) => {
    if (character === ".") return "[.]";
    return Array.from(encode(character), (byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");
  });
}

/** A name that the operator chose stays as it is if it is plain, or a mail address. */
function ownName(name: string): string {
  return /^[A-Za-z0-9][\w.+-]*(?:@[\w.-]+)?$/.test(name) ? name : inert(name);
}

/**
 * The body of a webhook's POST. Slack, and the chats that copy its webhook, take `text`. A Teams workflow takes only an
 * Adaptive Card, and is known by the path of its trigger.
 */
export function webhookBody({ text, link }: OutgoingNotice, url: URL): JsonObject {
  if (!/\/workflows\/[^/]+\/triggers\//.test(url.pathname)) return { text };
  // A TextRun is shown as it is. A TextBlock would be read as Markdown.
  const body = text.split("\n").slice(0, -1).map((line, at) => ({
    type: "RichTextBlock",
    inlines: [{ type: "TextRun", text: line, weight: at === 0 ? "Bolder" : "Default" }],
  }));
  const actions = [{ type: "Action.OpenUrl", title: "Open", url: link }];
  const content = { type: "AdaptiveCard", version: "1.2", body, actions };
  return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] };
}
