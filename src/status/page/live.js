// Keeps the page current. All markup comes from the server, escaped there; this script only moves it into place.

const POLL_MS = 1000;
/** A tab in the background still has a title to keep true. */
const HIDDEN_POLL_MS = 10_000;
/** A search goes further back by itself until the table has this many calls. */
const ENOUGH = 50;
/** New calls push out the oldest past this many, so that the page can stay open for weeks. */
const MOST = 1000;

/** @type {HTMLFormElement} */
const form = document.querySelector("#filters");
const name = document.title;
/** The markup that each element came with, before the reader or this script touched it. @type {WeakMap<Element, string>} */
const received = new WeakMap();
/** Rises with each change of the filters, so that a late answer to an earlier one is dropped. */
let search = 0;
let applied = query();
let stamp = "";
let extending = -1;

/** @param {string} id @returns {HTMLElement | null} */
const byId = (id) => document.getElementById(id);
/** @param {ParentNode} root @returns {HTMLElement[]} */
const callsIn = (root) => [...root.querySelectorAll("tbody[data-at]")];

/** @returns {URLSearchParams} */
function query() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
}

/** @param {string} address @returns {Promise<HTMLElement>} */
async function load(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.status === 401 ? "Signed out: reload the page" : "The endpoint failed");
  const { body } = new DOMParser().parseFromString(await response.text(), "text/html");
  remember(body);
  return body;
}

/** @param {ParentNode} root */
function remember(root) {
  for (const element of [...root.children, ...callsIn(root)]) received.set(element, element.outerHTML);
}

/** Runs a change, and gives the focus back to whatever has the same id afterwards. @param {() => void} change */
function keepingFocus(change) {
  const id = document.activeElement?.id;
  change();
  if (id && document.activeElement?.id !== id) byId(id)?.focus({ preventScroll: true });
}

/** @param {unknown} [error] */
function pulse(error) {
  const lost = error instanceof Error && error.name === "Error" ? error.message : "Not connected";
  const text = error ? `${lost}. This is not current.` : "Live";
  document.body.classList.toggle("stale", Boolean(error));
  if (byId("pulse").textContent !== text) byId("pulse").textContent = text;
  const { state } = byId("verdict").dataset, { count } = byId("waiting").dataset;
  const alarm = error ? "Not connected" : byId("verdict").classList.contains("bad") ? `Chain ${state}` : "";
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
    const selecting = !getSelection().isCollapsed && getSelection().containsNode(old, true);
    // A selection holds a region still, but never against a change of verdict.
    if (received.get(old) === received.get(fresh) || (selecting && old.className === fresh.className)) continue;
    keepingFocus(() => old.replaceWith(fresh));
  }
}

/** Reads the table's calls anew, since a later row may have changed any of them. Calls that are open stay open. */
async function refreshCalls() {
  const mine = search;
  const asked = callsIn(document).length;
  const limit = Math.min(MOST, Math.ceil((asked || 1) / ENOUGH) * ENOUGH);
  const fresh = (await load(`/page/calls?${applied}&limit=${limit}`)).firstElementChild;
  if (mine !== search) return;
  const old = byId("calls"), table = old.querySelector("table");
  if (!table || !fresh.querySelector("table")) return old.replaceWith(fresh);
  const before = callsIn(old), newest = callsIn(fresh), ids = new Set(newest.map(({ id }) => id));
  const reached = Number(fresh.dataset.reached || NaN);
  const older = before.filter((call) => !ids.has(call.id) && Number(call.dataset.at) <= reached);
  // Older calls stay if the search ran out of time, or they were just added, or one is open. There must be no gap.
  const needed = newest.length < limit || before.length > asked || older.some((call) => call.rows.length > 1);
  const keepOlder = needed && reached <= Number(old.dataset.read) && newest.length + older.length <= MOST;
  const wanted = [...newest.map(reconcile), ...keepOlder ? older : []];
  old.dataset.read = fresh.dataset.read;
  keepingFocus(() => {
    for (const call of before) if (!wanted.includes(call)) call.remove();
    let last = table.tHead;
    for (const call of wanted) {
      if (last.nextElementSibling !== call) last.after(call);
      last = call;
    }
    const footer = old.querySelector("footer");
    if (!keepOlder) footer.replaceWith(fresh.querySelector("footer"));
    else if (wanted.length > 0) footer.querySelector(".empty")?.remove();
  });
}

/** The element that stands for a call: the one on the page, unless the call has changed. @param {HTMLElement} fresh */
function reconcile(fresh) {
  const old = byId(fresh.id);
  if (old && received.get(old) === received.get(fresh)) return old;
  if (!old) fresh.classList.add("arrived");
  else if (old.rows.length > 1) toggle(fresh).catch(pulse);
  return fresh;
}

/** Adds older calls until there are `wanted`, or the log's start is reached. @param {number} wanted */
async function extend(wanted) {
  const mine = search;
  if (extending === mine) return;
  extending = mine;
  try {
    for (let button; callsIn(document).length < wanted && (button = byId("older"));) {
      button.textContent = "Searching…";
      const page = await load(`/page/calls?${applied}&cursor=${button.dataset.cursor}`);
      if (mine !== search) return;
      if (!page.querySelector("table")) return byId("calls").replaceWith(page.firstElementChild);
      if (!button.isConnected) continue;
      byId("calls").querySelector("table").append(...callsIn(page).filter(({ id }) => !byId(id)));
      if (callsIn(document).length > 0) page.querySelector(".empty")?.remove();
      keepingFocus(() => button.parentElement.replaceWith(page.querySelector("footer")));
    }
  } finally {
    if (extending === mine) extending = -1;
  }
}

async function applyFilters() {
  const mine = ++search;
  applied = query();
  // A person's name does not belong in the browser's history.
  const address = new URLSearchParams([...applied].filter(([key]) => key !== "subject"));
  history.replaceState(null, "", address.size > 0 ? `/?${address}` : "/");
  const page = await load(`/page/calls?${applied}`);
  if (mine !== search) return;
  byId("calls").replaceWith(page.firstElementChild);
  stamp = "";
  await extend(ENOUGH);
}

/** Opens a call to its rows, or closes it. @param {HTMLTableSectionElement} call */
async function toggle(call) {
  const opening = call.rows.length === 1;
  call.querySelector("button").setAttribute("aria-expanded", String(opening));
  if (!opening) return call.deleteRow(1);
  const cell = call.insertRow().insertCell();
  cell.colSpan = call.rows[0].cells.length;
  cell.append((await load(call.dataset.rows)).firstElementChild);
}

/** @param {HTMLElement} button */
async function copy(button) {
  const command = button.previousElementSibling;
  const copied = await navigator.clipboard.writeText(command.textContent).then(() => true, () => false);
  if (!copied) getSelection().selectAllChildren(command);
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => button.textContent = "Copy", 1500);
}

/** Follows a link of the overview by changing the form. @param {URLSearchParams} changes */
async function follow(changes) {
  for (const [key, value] of changes) if (form.elements[key]) form.elements[key].value = value;
  if (!changes.has("range")) form.scrollIntoView({ block: "nearest" });
  await Promise.all([applyFilters(), refreshOverview()]);
}

/** @param {MouseEvent} event */
async function clicked(event) {
  const { target } = event;
  const link = target.closest('a[href^="?"]');
  const row = target.closest("tbody[data-at] > tr:first-child");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    await follow(new URLSearchParams(link.getAttribute("href")));
  } else if (row && (target.closest("button") || getSelection().isCollapsed)) await toggle(row.parentElement);
  else if (target.matches("[data-copy]")) await copy(target);
  else if (target.id === "older") await extend(callsIn(document).length + ENOUGH);
  else if (target.id === "clear") {
    for (const field of form.querySelectorAll("label > *")) field.value = "";
    await applyFilters();
  }
}

/** `/` goes to the filters, and the arrow keys walk the table. @param {KeyboardEvent} event */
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
  await refreshOverview();
  const now = byId("stamp").textContent;
  if (now !== stamp) await refreshCalls();
  stamp = now;
}

remember(document.querySelector("main"));
document.addEventListener("click", (event) => clicked(event).catch(pulse));
document.addEventListener("keydown", pressed);
form.addEventListener("change", () => String(query()) !== String(applied) && applyFilters().catch(pulse));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters().catch(pulse);
});
let wake = () => {};
document.addEventListener("visibilitychange", () => wake());
pulse();
extend(ENOUGH).catch(pulse);
(async () => {
  while (true) {
    await new Promise((resolve) => setTimeout(wake = resolve, document.hidden ? HIDDEN_POLL_MS : POLL_MS));
    await poll().then(() => pulse(), pulse);
  }
})();
