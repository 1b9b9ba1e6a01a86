// Keeps the page current, and keeps the form, the address and the table in step.
import { byId, EndpointError, isUnchanged, load, remember, swap } from "./dom.js";
import { CallTable, toggle } from "./table.js";

const POLL_MS = 1000;
/** A tab in the background still has a title to keep true. */
const HIDDEN_POLL_MS = 10_000;
/** A poll that takes longer marks the page as not current. The endpoint itself waits up to 3 s for a store. */
const SLOW_MS = 3500;

/** @type {HTMLFormElement} */
const form = document.querySelector("#filters");
const name = document.title;
let applied = query();
let table = new CallTable(applied, undefined);
/** Why the overview, and why the table, is not current. */
const problems = { overview: "", table: "" };

/** @returns {URLSearchParams} */
function query() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim() !== ""));
}

/** Sets every field, and empties those that `values` lack. @param {URLSearchParams} values */
function fillForm(values) {
  for (const field of form.querySelectorAll("[name]")) field.value = values.get(field.name) ?? "";
}

/** The address of what is shown. The server writes it, so that it holds a pseudonym in place of a person's name. */
function address() {
  const values = new URLSearchParams(byId("calls").dataset.address);
  if (applied.has("range")) values.set("range", applied.get("range"));
  return values.size > 0 ? `/?${values}` : "/";
}

/** @param {keyof typeof problems} part @param {unknown} [error] */
function report(part, error) {
  problems[part] = !error ? "" : error instanceof EndpointError ? error.message : "Not connected";
  const problem = problems.overview || problems.table;
  const text = problem ? `${problem}. This is not current.` : "Live";
  document.body.classList.toggle("stale", problem !== "");
  if (byId("pulse").textContent !== text) byId("pulse").textContent = text;
  const { state } = byId("verdict").dataset, { count } = byId("waiting").dataset;
  const alarm = problem ? "Not connected" : byId("verdict").classList.contains("bad") ? `Chain ${state}` : "";
  const news = [alarm, count !== "0" && `${count} to approve`].filter(Boolean).join(" · ");
  document.title = news ? `${news} · ${name}` : name;
  if (byId("news").textContent !== news) byId("news").textContent = news;
}

async function refreshOverview() {
  const { value } = form.elements.range;
  const regions = await load(`/page/overview?range=${encodeURIComponent(value)}`);
  if (value !== form.elements.range.value) return;
  for (const fresh of [...regions.children]) {
    const old = byId(fresh.id);
    // The endpoint was started again with other flags.
    if (!old) return location.reload();
    const selecting = !getSelection().isCollapsed && getSelection().containsNode(old, true);
    // A region with selected text is left alone, unless its verdict has changed.
    if (!isUnchanged(old, fresh) && !(selecting && old.className === fresh.className)) swap(old, fresh);
  }
  CallTable.stamp = byId("stamp").textContent;
}

function updateTable() {
  table.update().then(() => report("table"), (error) => report("table", error));
}

/** Shows what the form asks for. @param {"pushState" | "replaceState"} record */
function applyForm(record = "pushState") {
  const rangeChanged = applied.get("range") !== query().get("range");
  applied = query();
  table.stop();
  table = new CallTable(applied, () => {
    if (address() !== location.pathname + location.search) history[record](null, "", address());
  });
  updateTable();
  if (rangeChanged) refreshOverview().catch((error) => report("overview", error));
}

/** A link to a range keeps the filters. Any other lists exactly the calls that it counts. @param {Element} link */
function follow(link) {
  const values = new URLSearchParams(link.getAttribute("href"));
  if (link.closest("nav")) form.elements.range.value = values.get("range");
  else {
    if (!values.has("range")) values.set("range", form.elements.range.value);
    fillForm(values);
    form.scrollIntoView({ block: "nearest" });
  }
  applyForm();
}

/** @param {HTMLElement} button */
async function copy(button) {
  const command = button.previousElementSibling;
  const copied = await navigator.clipboard.writeText(command.textContent).then(() => true, () => false);
  if (!copied) getSelection().selectAllChildren(command);
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => button.textContent = "Copy", 1500);
}

/** @param {MouseEvent} event */
async function clicked(event) {
  const { target } = event;
  const link = target.closest('a[href^="?"]');
  const row = target.closest("tbody[data-at] > tr:first-child");
  if (link) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link);
  } else if (row && (target.closest("button") || getSelection().isCollapsed)) await toggle(row.parentElement);
  else if (target.matches("[data-copy]")) await copy(target);
  else if (target.id === "older") {
    table.showOlder();
    updateTable();
  } else if (target.id === "clear") {
    fillForm(new URLSearchParams({ range: form.elements.range.value }));
    applyForm();
  }
}

/** `/` goes to the filters, and the arrow keys move through the table. @param {KeyboardEvent} event */
function pressed(event) {
  const { key, target } = event;
  const call = target.closest("tbody[data-at]");
  if (key === "/" && !target.matches("input, select")) form.elements.tool.focus();
  else if (call && key === "ArrowDown") call.nextElementSibling?.querySelector("button")?.focus();
  else if (call && key === "ArrowUp") call.previousElementSibling?.querySelector("button")?.focus();
  else if (call && key === "Escape" && call.rows.length > 1) {
    toggle(call).then(() => call.querySelector("button").focus());
  } else return;
  event.preventDefault();
}

async function poll() {
  const slow = setTimeout(() => report("overview", new EndpointError("Not connected: no answer")), SLOW_MS);
  await refreshOverview().then(() => report("overview"), (error) => report("overview", error));
  clearTimeout(slow);
  if (problems.overview === "") updateTable();
}

remember(document.querySelector("main"));
history.replaceState(null, "", address());
document.addEventListener("click", (event) => clicked(event).catch((error) => report("table", error)));
document.addEventListener("keydown", pressed);
form.addEventListener("change", () => String(query()) !== String(applied) && applyForm());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  applyForm();
});
addEventListener("popstate", () => {
  // The link that skips to the calls changes only the fragment.
  if (address() === location.pathname + location.search && !byId("calls").ariaBusy) return;
  fillForm(new URLSearchParams(location.search));
  applyForm("replaceState");
});
let wake = () => {};
document.addEventListener("visibilitychange", () => wake());
report("overview");
updateTable();
(async () => {
  while (true) {
    await new Promise((resolve) => setTimeout(wake = resolve, document.hidden ? HIDDEN_POLL_MS : POLL_MS));
    await poll();
  }
})();
