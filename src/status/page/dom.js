// Fetches markup and puts it in place. All of it comes from the server, and is escaped there.

const REQUEST_TIMEOUT_MS = 30_000;

/** The markup that each element came with, before the reader or a script touched it. @type {WeakMap<Element, string>} */
const received = new WeakMap();

/** The endpoint answered with an error. The message is for the reader. */
export class EndpointError extends Error {}

/** @param {string} id @returns {HTMLElement | null} */
export const byId = (id) => document.getElementById(id);

/** @param {ParentNode} root @returns {HTMLElement[]} */
export const callsIn = (root) => [...root.querySelectorAll("tbody[data-at]")];

/** @param {string} address @param {AbortSignal[]} signals @returns {Promise<HTMLElement>} */
export async function load(address, ...signals) {
  const signal = AbortSignal.any([AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...signals]);
  const response = await fetch(address, { signal });
  if (response.status === 401) throw new EndpointError("Signed out: reload the page");
  if (!response.ok) throw new EndpointError("The endpoint failed");
  const { body } = new DOMParser().parseFromString(await response.text(), "text/html");
  signal.throwIfAborted();
  remember(body);
  return body;
}

/** @param {ParentNode} root */
export function remember(root) {
  for (const element of [...root.children, ...callsIn(root)]) received.set(element, element.outerHTML);
}

/** Whether two elements came with the same markup. @param {Element} old @param {Element} fresh */
export function isUnchanged(old, fresh) {
  return received.get(old) === received.get(fresh);
}

/**
 * Runs a change. If it removes the element in focus, the focus goes to the one that now has its id, else to `fallback`.
 * @param {() => void} change
 * @param {() => HTMLElement | null | undefined} fallback
 */
export function keepingFocus(change, fallback) {
  const focused = document.activeElement;
  change();
  if (document.activeElement === focused) return;
  const target = byId(focused.id) ?? fallback();
  if (!target) return;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Replaces a region, and keeps the focus and the scrolling in it. @param {HTMLElement} old @param {HTMLElement} fresh */
export function swap(old, fresh) {
  const scrolled = [...old.querySelectorAll(".scrolls")].map(({ id, scrollTop }) => ({ id, scrollTop }));
  keepingFocus(() => old.replaceWith(fresh), () => fresh.hidden ? fresh.previousElementSibling : fresh);
  for (const { id, scrollTop } of scrolled) byId(id)?.scrollTo(0, scrollTop);
}
