import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { Endpoint } from "../../support/endpoint.ts";
import { WINDOWS } from "../../support/scratch.ts";
import { eventually } from "../../support/session.ts";
import { column, filter, subjectsAre } from "./browser.ts";

const downFrom = (last, length = last) => Array.from({ length }, (_, at) => `h${last - at}`);

export async function live({ step }) {
  let running;
  await step("keeps a filter's calls under a flood, and catches up after an outage", (sample) => {
    running = sample.call({ tool: "rare", subject: "h1" }).intent();
    for (let at = 2; at <= 17; at++) sample.ran({ tool: "rare", subject: `h${at}` });
  }, async ({ page, scratch, sample, endpoint }) => {
    await filter(page, { tool: "rare" });
    await page.waitForURL(/rare/);
    await page.evaluate(() => {
      const count = () => document.querySelectorAll("tbody[data-at]").length;
      globalThis.fewest = count();
      new MutationObserver(() => globalThis.fewest = Math.min(globalThis.fewest, count()))
        .observe(document.body, { childList: true, subtree: true });
    });
    for (let at = 0; at < 5000; at++) {
      sample.ran({ tool: "flood" });
      if (at === 100) sample.ran({ tool: "rare", subject: "h18" });
    }
    await sample.appendTo(scratch.log);
    await subjectsAre(page, downFrom(18));
    running.result("failure");
    await sample.appendTo(scratch.log);
    await page.locator("#calls .pill.failure").waitFor();
    assert.deepEqual([await column(page, "subject"), await page.evaluate("fewest")], [downFrom(18), 17]);

    if (!WINDOWS) {
      // The page's clock is ours here, so this tells how long it waits without timing the machine.
      await page.clock.install();
      await page.reload();
      await page.clock.pauseAt(await page.evaluate("Date.now() + 500"));
      Deno.kill(endpoint.session.child.pid, "SIGSTOP");
      try {
        await page.clock.runFor(5000);
        assert.match(await page.innerText("#pulse"), /This is not current/);
      } finally {
        Deno.kill(endpoint.session.child.pid, "SIGCONT");
      }
      await page.clock.resume();
      await page.getByText("Live", { exact: true }).waitFor();
    }

    endpoint.session.child.kill();
    await endpoint.session.exited;
    await filter(page, { subject: "h3" });
    await page.locator(".stale").waitFor();
    await Endpoint.serve(scratch, { flags: ["--port", new URL(endpoint.url).port] });
    await subjectsAre(page, ["h3"]);
    await page.getByText("Live", { exact: true }).waitFor();
    // The address has the pseudonym unless the first page of the search, which is limited in time, reached the call.
    assert.match(page.url(), /subject=(h3|[0-9a-f]{64})$/);
    await page.reload();
    await subjectsAre(page, ["h3"]);

    await page.click("#clear");
    await eventually("all tools", async () => (await column(page, "tool")).includes("flood"));
    rmSync(scratch.log);
    await page.getByText("The log's calls are gone").waitFor();
    await page.reload();
    assert.doesNotMatch(await page.innerText("#calls"), /No calls yet/);
  });
}
