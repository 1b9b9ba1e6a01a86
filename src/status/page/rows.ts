import { compactJson, isList, isObject, type Json, type JsonObject, member, textMember } from "../../std/json.ts";
import { printable } from "../../std/text.ts";
import { executionOf, type Row } from "../../query/call.ts";
import { signedValues } from "../../log/signed_values.ts";
import { localTime } from "../../query/format.ts";
import { html, type Markup, shown } from "./markup.ts";

const LONGEST_VALUE = 4000;

function fact(name: string, value: Json | undefined): Markup | false {
  return value !== undefined && value !== null && html`
    <dt>${shown(name)}</dt>
    <dd>${shown(typeof value === "string" ? value : compactJson(value), LONGEST_VALUE)}</dd>
  `;
}

/** JSON with one member on each line, and numbers as they were written. */
function indented(value: Json, margin = "\n"): string {
  const inner = `${margin}  `;
  const items = isList(value)
    ? value.map((item) => indented(item, inner))
    : Object.entries(isObject(value) ? value : {})
      .map(([key, item]) => `${compactJson(key)}: ${indented(item ?? null, inner)}`);
  if (items.length === 0) return compactJson(value);
  const [open, close] = isList(value) ? "[]" : "{}";
  return `${open}${inner}${items.join(`,${inner}`)}${margin}${close}`;
}

function titleOf({ phase, outcome }: JsonObject): string {
  if (phase === "apply") return outcome === "success" ? "Intent" : "Refusal";
  if (phase === "approval") return outcome === "pending_approval" ? "Request" : "Decision";
  return phase === "verify" ? "Result" : phase === "cleanup" ? "Late result" : "Row";
}

function rowView({ entry, signed, start }: Row): Markup {
  const { row, signature } = entry;
  const { row: exactRow, evidence } = signedValues(entry);
  const time = Date.parse(textMember(row, "completedAt") ?? "");
  const [tone, verdict] = signed === null
    ? ["unknown", "not checked"]
    : signed
    ? ["success", "signature valid"]
    : ["failure", "not verified"];
  const whole = indented(exactRow).split("\n").map(printable).join("\n");
  const step = `${textMember(row, "phase")}/${textMember(row, "outcome")}`;
  const facts = [
    fact("time", Number.isNaN(time) ? undefined : localTime(time)),
    fact("audit id", row.auditId),
    fact("actor", member(row.actor, "id")),
    fact("action", row.actionId),
    fact("subject", member(row.subject, "selectorValue") || undefined),
    fact("error", member(row.error, "message")),
    fact("signature", signature),
  ];
  return html`
    <article>
      <h3>${titleOf(row)} <code class="quiet">${shown(step)}</code> <span class="pill ${tone}">${verdict}</span></h3>
      <dl>${facts}</dl>
      ${isObject(evidence) && html`
        <h4>Evidence</h4>
        <dl>${Object.entries(evidence).map(([name, value]) => fact(name, value))}</dl>
      `}
      <details><summary id="whole-${start}">The signed row</summary><pre>${whole}</pre></details>
    </article>
  `;
}

/** The rows of one call. The log may have been edited since their positions were sent to the browser. */
export function rowsView(rows: readonly Row[], executionId: string | undefined): Markup {
  const own = rows.filter(({ entry }) => executionOf(entry) === executionId);
  const gone = html`<p class="alarm">These rows are no longer where they were in the log.</p>`;
  return html`<div class="rows">${own.length === 0 ? gone : own.map(rowView)}</div>`;
}
