// Runs in the browser, on the page of requests and on the page that enrols a passkey.

const POLL_MS = 1500;
/** How long a card that has ended keeps its place after the reader last touched the page. */
const LINGER_MS = 8000;
const ES256 = -7, ED25519 = -8, RS256 = -257;

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (buffer) =>
  btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function ask(path, options) {
  const response = await fetch(`/approvals/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) throw new Error("You are signed out. Reload the page.");
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? `The server answered ${response.status}.`);
}

async function post(path, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return await (await ask(path, options)).json();
}

function say(place, message, ok) {
  const result = one(".result", place);
  result.textContent = message;
  result.className = `result ${ok ? "good" : "bad"}`;
}

let busy = false;

/** Runs one action at a time, and shows its failure in `place`. */
async function attempt(place, action) {
  if (busy) return;
  busy = true;
  say(place, "");
  try {
    if (!navigator.credentials) throw new Error("This browser offers no passkeys here.");
    await action();
  } catch (error) {
    const refused = "Nothing was signed: it was cancelled, or this device has no passkey that the request lists.";
    say(place, error.name === "NotAllowedError" ? refused : error.message, false);
  } finally {
    busy = false;
  }
}

function runEnrolment(form) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { id, level } = Object.fromEntries(new FormData(form));
    attempt(form, async () => {
      const random = () => crypto.getRandomValues(new Uint8Array(32));
      const { rawId, response } = await navigator.credentials.create({
        publicKey: {
          rp: { name: "warlog-mcp-proxy approvals" },
          // A new user id each time, so that enrolling again never overwrites a passkey that a policy lists.
          user: { id: random(), name: id, displayName: id },
          challenge: random(),
          pubKeyCredParams: [ES256, ED25519, RS256].map((alg) => ({ type: "public-key", alg })),
          authenticatorSelection: { residentKey: "preferred", userVerification: "required" },
        },
      }).catch((error) => {
        throw error.name === "NotAllowedError"
          ? new Error("No passkey was made. It needs a PIN or biometrics.")
          : error;
      });
      const key = { algorithm: String(response.getPublicKeyAlgorithm()), publicKey: toText(response.getPublicKey()) };
      one("#line").textContent = (await post("enrol", { id, level, credentialId: toText(rawId), ...key })).line;
      one("#enrolled").hidden = false;
    });
  });
  one("#copy").addEventListener("click", async ({ target }) => {
    await navigator.clipboard.writeText(one("#line").textContent);
    target.textContent = "Copied";
  });
}

const nonceOf = (card) => card.id.replace(/^grant-/, "");
const isPending = (card) => one(".standing", card).dataset.state === "pending";
const openRequests = () => all(".request[data-fingerprint]:not(.ended)");
const selected = () => openRequests().filter((card) => one("input", card).checked);
let touchedAt = 0;

/** Has a passkey sign one decision for all these cards, and hands it in. */
async function decide(verdict, cards, details = {}) {
  const entries = cards.map((card) => ({ nonce: nonceOf(card), fingerprint: card.dataset.fingerprint }));
  const toSign = { ...details, verdict, entries };
  const { challenge, credentialIds, time, warning } = await post("challenge", toSign);
  const { response } = await navigator.credentials.get({
    publicKey: {
      challenge: toBytes(challenge),
      allowCredentials: credentialIds.map((id) => ({ type: "public-key", id: toBytes(id) })),
      userVerification: "required",
    },
  });
  const fields = ["authenticatorData", "clientDataJSON", "signature"];
  const assertion = Object.fromEntries(fields.map((name) => [name, toText(response[name])]));
  const { results } = await post("decisions", { ...toSign, time, assertion });
  results.forEach(({ ok, message }, at) => {
    say(cards[at], warning ? `${message} Note that ${warning}.` : message, ok);
    for (const box of all("input", cards[at])) box.checked = false;
  });
  touchedAt = Date.now();
  await refresh();
}

function openDialog(verdict, cards) {
  const dialog = one(`#${verdict}`), form = one("form", dialog);
  form.reset();
  say(form, "");
  one(".what", form).textContent = cards.length > 1 ? `${cards.length} calls` : one(".title", cards[0]).textContent;
  if (verdict === "grant") {
    form.calls.value = form.calls.max = cards[0].dataset.calls;
    form.duration.value = cards[0].dataset.duration;
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(form, async () => {
      await decide(verdict, cards, Object.fromEntries(new FormData(form)));
      dialog.close();
    });
  };
  dialog.showModal();
}

/** New cards go last, and a card that has ended keeps its place and height for a while: nothing moves under a tap. */
function merge(section, fresh) {
  const cards = new Map([...fresh.children].map((card) => [card.id, card]));
  for (const card of [...section.children]) {
    const next = cards.get(card.id);
    cards.delete(card.id);
    if (next && (card.matches(".ended") || card.matches("[data-unreadable]"))) card.replaceWith(next);
    else if (next) one(".standing", card).replaceWith(one(".standing", next));
    else if (!card.matches(".ended")) {
      card.classList.add("ended");
      card.dataset.endedAt = Date.now();
      one(".standing", card).textContent = "No longer open.";
      for (const control of all("button, input", card)) Object.assign(control, { disabled: true, checked: false });
    } else if (!busy && Date.now() - Math.max(touchedAt, card.dataset.endedAt) > LINGER_MS) card.remove();
  }
  section.append(...[...cards.values()].filter((card) => card.matches(".card")));
}

async function refresh() {
  try {
    const response = await ask(`queue?shown=${openRequests().map(nonceOf)}`);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const id of ["#requests", "#grants"]) merge(one(id), one(id, fresh));
    one("#more").textContent = one("#more", fresh).textContent;
    one("#trouble").textContent = "";
  } catch (error) {
    one("#trouble").textContent = `This list may be out of date. ${error.message}`;
  }
  showCounts();
}

function showCounts() {
  const pending = openRequests().filter(isPending), chosen = selected().length;
  document.title = document.title.replace(/^(\(\d+\) )?/, pending.length > 0 ? `(${pending.length}) ` : "");
  one("#nothing").hidden = all(".request").length > 0 || one("#trouble").textContent !== "";
  one("#several").hidden = pending.length < 2 && chosen === 0;
  one("#all").checked = chosen > 0 && pending.every((card) => one("input", card).checked);
  one("#all + span").textContent = chosen > 0 ? `${chosen} selected` : `Select all ${pending.length}`;
  for (const button of all("#several button")) button.disabled = chosen === 0;
}

async function runQueue() {
  document.addEventListener("click", ({ target }) => {
    if (target.matches("[data-close]")) target.closest("dialog").close();
    const { verdict } = target.dataset, card = target.closest("article");
    const cards = card ? [card] : selected();
    if (verdict === "deny" || verdict === "grant") openDialog(verdict, cards);
    else if (verdict) attempt(card ?? one("#several"), () => decide(verdict, cards));
  });
  document.addEventListener("change", ({ target }) => {
    if (target.id === "all") {
      for (const card of openRequests()) one("input", card).checked = target.checked && isPending(card);
    }
    showCounts();
  });
  for (const type of ["pointerdown", "pointermove", "keydown", "scroll"]) {
    document.addEventListener(type, () => touchedAt = Date.now());
  }
  showCounts();
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await refresh();
  }
}

one("#elsewhere").hidden = location.origin === document.body.dataset.origin;
if (one("#enrol")) runEnrolment(one("#enrol"));
else runQueue();
