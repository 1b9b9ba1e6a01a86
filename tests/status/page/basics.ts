import assert from "node:assert/strict";
import { pending, team } from "../../support/approvers.ts";
import { BINARY } from "../../support/scratch.ts";
import { eventually } from "../../support/session.ts";
import { background, column, HOSTILE, subjectsAre } from "./browser.ts";

export async function basics({ step }) {
  await step(
    "is helpful when empty, and shows a proxy's call as it arrives",
    () => {},
    async ({ page, scratch, endpoint }) => {
      assert.equal(page.url(), endpoint.url);
      assert.match(await page.innerText("#calls"), /No calls yet[^]*warlog-mcp-proxy on/);
      assert.equal(await page.isVisible("#prefetch"), false);
      await scratch.wrap().call("allowed", { host: "h1" });
      await page.locator("tbody .pill.success").waitFor();
      await page.getByText("Chain verified up to row 2").waitFor();
      assert.deepEqual([await column(page, "tool"), await page.locator(".empty").count()], [["allowed"], 0]);
      assert.match(await page.innerText("#tools"), /allowed mcp\.test\s+1/);
      assert.equal(await page.locator(".chart rect.success").count(), 1);
    },
  );

  await step("filters by form and by link, and keeps a name out of the address", (sample) => {
    sample.ran({ subject: "h1" });
    sample.call({ subject: "h2" }).refused("rule");
    sample.ran({ tool: "logout", person: "zoë@example.com" });
  }, async ({ page }) => {
    const [zoe] = await column(page, "subject");
    await page.getByLabel("tool", { exact: true }).fill("isolate");
    await page.keyboard.press("Enter");
    await subjectsAre(page, ["h2", "h1"]);
    await page.click("#only-denied");
    await subjectsAre(page, ["h2"]);
    await page.reload();
    assert.deepEqual(await column(page, "subject"), ["h2"]);
    await page.click("#clear");
    await page.fill("[name=subject]", "zoë@example.com");
    await page.keyboard.press("Enter");
    await subjectsAre(page, [zoe]);
    assert.doesNotMatch(page.url(), /example/);
    await page.fill("[name=since]", "yesterday");
    await page.keyboard.press("Enter");
    await page.getByText("since must be an age").waitFor();
  });

  let running;
  await step("opens a call by keyboard, and keeps it open and in focus as rows arrive", (sample) => {
    running = sample.call({ subject: "h1" }).intent();
    sample.ran({ subject: "h2" });
  }, async ({ page, scratch, sample }) => {
    await page.focus("#clear");
    for (const key of ["Tab", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    const text = await page.innerText(".rows");
    const [{ row, evidence }] = scratch.entries();
    for (const part of [row.auditId, evidence.arguments, "signature valid"]) assert.ok(text.includes(part), part);
    running.result("failure");
    sample.ran({ subject: "h3" });
    await sample.appendTo(scratch.log);
    await page.locator(".rows").getByText("The server answered with an error", { exact: true }).waitFor();
    await subjectsAre(page, ["h3", "h2", "h1"]);
    await page.keyboard.press("Escape");
    assert.equal(await page.locator(".rows").count(), 0);
  });

  await step("shows older calls on request, and keeps them current", (sample) => {
    running = sample.call({ subject: "h1" }).intent();
    for (let at = 2; at <= 70; at++) sample.ran({ subject: `h${at}` });
  }, async ({ page, scratch, sample }) => {
    const downFrom = (last, length = last) => Array.from({ length }, (_, at) => `h${last - at}`);
    const add = async (subject) => {
      sample.ran({ subject });
      await sample.appendTo(scratch.log);
    };
    assert.deepEqual(await column(page, "subject"), downFrom(70, 50));
    await add("h71");
    await subjectsAre(page, downFrom(71, 50));
    await page.click("#older");
    await subjectsAre(page, downFrom(71));
    running.result("failure");
    await add("h72");
    await subjectsAre(page, downFrom(72));
    assert.match((await column(page, "outcome")).at(-1), /^failure/);
    assert.equal(await page.locator("#older").count(), 0);
  });

  await step("turns red when the log is edited, and grey when the endpoint is gone", (sample) => {
    for (const subject of ["h1", "h2"]) sample.ran({ subject });
  }, async ({ page, scratch, endpoint }) => {
    assert.notEqual(await background(page, "#verdict"), "rgb(201, 42, 51)");
    using file = Deno.openSync(scratch.log, { write: true });
    file.writeSync(
      new TextEncoder().encode(scratch.read("audit.jsonl").replace('"tool":"isolate"', '"tool":"nothing"')),
    );
    await page.getByText("Chain broken at line 1").waitFor();
    assert.equal(await background(page, "#verdict"), "rgb(201, 42, 51)");
    await page.locator("tbody.forged").waitFor();
    await eventually("the title", async () => (await page.title()).startsWith("Chain broken"));
    await page.route("**/page/overview*", (route) => route.abort());
    endpoint.session.child.kill();
    await page.locator(".stale #pulse").getByText("Not connected").waitFor();
  });

  await step("leaves an agent's markup as text, in the dark and on a narrow window", (sample) => {
    sample.ran({
      tool: HOSTILE,
      server: `"><script>alert(2)</script>`,
      subject: `'">${HOSTILE}\u202e${"x".repeat(300)}`,
    });
    sample.call().intent().result("success", { prefetch: { hit: true, auditId: HOSTILE, savedMs: 1200 } });
  }, async ({ page, scratch, sample }) => {
    sample.ran({ tool: HOSTILE, subject: "live" });
    await sample.appendTo(scratch.log);
    await page.getByText("live", { exact: true }).waitFor();
    for (const button of await page.locator("tbody button").all()) await button.click();
    await page.locator(".rows").nth(2).waitFor();
    assert.deepEqual(await column(page, "tool"), [HOSTILE, "isolate", HOSTILE]);
    assert.ok((await page.innerText("#tools")).includes(HOSTILE));
    assert.equal(await page.locator("main img, main script").count(), 0);
    assert.doesNotMatch(await page.content(), /\u202e/);
    assert.match(await page.innerText("#prefetch"), /Hits\s+1[^]*Time saved\s+1\.2 s/);
    assert.equal(await background(page, "body"), "rgb(14, 17, 23)");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }, { colorScheme: "dark", viewport: { width: 360, height: 800 } });

  await step("asks for the token when it has no cookie", (sample) => sample.ran(), async ({ page, endpoint }) => {
    await page.context().clearCookies();
    await page.getByText("Signed out").waitFor();
    await page.reload();
    await page.getByLabel("Token").fill(endpoint.token);
    await page.keyboard.press("Enter");
    await page.getByText("Chain verified up to row 2").waitFor();
  });

  if (Deno.build.os === "windows") return;
  await step(
    "shows what awaits approval, with a command that works when pasted",
    () => {},
    async ({ page, scratch }) => {
      const { wrap, lead, deputy, decide } = team(scratch, { approval: "quorum: 2" });
      const proxy = wrap();
      const id = await pending(proxy, { user_id: "ceo@example.com" });
      await page.getByText("1 call awaits approval").waitFor();
      await page.getByRole("button", { name: "Copy the command for disable" }).click();
      const command = await eventually("the copy", () => page.evaluate(() => navigator.clipboard.readText()));
      const line = command.replace("warlog-mcp-proxy", '"$0"').replace("FILE", lead.file);
      assert.equal((await scratch.spawn(["sh", "-c", line, BINARY]).close()).status, 0);
      await page.getByText("1 of 2 approvals (lead@example.com)").waitFor();
      await decide("approve", id, deputy);
      await page.getByText("Nothing awaits approval").waitFor();
      assert.ok((await proxy.call("disable", { user_id: "ceo@example.com" })).result);
      const outcomes = async () => String(await page.locator("tbody .pill").allInnerTexts());
      await eventually("both calls", async () => await outcomes() === "success,approved");
      assert.match((await column(page, "decision"))[1], /approved\s+by .*deputy@example\.com/);
      assert.doesNotMatch(await page.content(), /ceo@/);
    },
    { permissions: ["clipboard-read", "clipboard-write"] },
  );
}
