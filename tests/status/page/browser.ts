import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Endpoint } from "../../support/endpoint.ts";
import { SampleLog } from "../../support/sample_log.ts";
import { Scratch } from "../../support/scratch.ts";
import { eventually } from "../../support/session.ts";

export const CHROMIUM = Deno.env.get("PATH").split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name))).find(existsSync);
export const HOSTILE = "<img src=x onerror=alert(1)>";

export const column = (page, name) => page.locator(`#calls td.${name}`).allInnerTexts();
export const background = (page, selector) =>
  page.locator(selector).evaluate((element) => getComputedStyle(element).backgroundColor);

export function columnIs(page, name, wanted) {
  let last;
  const holds = async () =>
    String(last = await column(page, name).catch((error) => [error.message])) === String(wanted);
  return eventually(() => `the ${name}s ${wanted}; the last were ${last}`, holds);
}

export const subjectsAre = (page, wanted) => columnIs(page, "subject", wanted);

/** Types into fields of the form, and submits it. */
export async function filter(page, values) {
  for (const [name, value] of Object.entries(values)) await page.fill(`#filters [name=${name}]`, value);
  await page.keyboard.press("Enter");
}

/** Runs `body` with a new tab. Any error, dialog, breach of the policy or request elsewhere fails it. */
export async function inTab(browser, options, body) {
  await using context = await browser.newContext({ reducedMotion: "reduce", ...options });
  const page = await context.newPage();
  const faults = [];
  let origin;
  // The first address is the endpoint's. A test may also navigate to a server of its own.
  const isOurs = (request) => request.isNavigationRequest() || request.url().startsWith(origin);
  page.setDefaultTimeout(Number(Deno.env.get("TEST_PATIENCE_MS") ?? 60_000));
  page.on("pageerror", (error) => faults.push(error.message)).on("dialog", () => faults.push("a dialog"));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => {
    origin ??= new URL("/", request.url()).href;
    if (!isOurs(request)) faults.push(request.url());
  });
  await body(page);
  assert.deepEqual(faults, []);
}

/** Gives `step`, which opens the page on a log that `fill` has made. `fill` may give `{ serve }`, options for `serve`. */
export function pageSteps(test, browser) {
  return (name, fill, body, options) =>
    test.step(name, async () => {
      await using scratch = new Scratch();
      const sample = Object.assign(new SampleLog(), { time: Date.now() - 60_000 });
      const made = await fill(sample, scratch);
      await sample.appendTo(scratch.log);
      const endpoint = await Endpoint.serve(scratch, made?.serve);
      await endpoint.until(({ counts }) => counts.complete);
      await inTab(browser, options, async (page) => {
        await page.goto(endpoint.link);
        await body({ page, scratch, sample, endpoint });
      });
    });
}
