// All browser tests of the page, in one Chromium. Their steps are in page/.
import { chromium } from "playwright-core";
import { address } from "./page/address.ts";
import { basics } from "./page/basics.ts";
import { CHROMIUM, pageSteps } from "./page/browser.ts";
import { content } from "./page/content.ts";
import { counts } from "./page/counts.ts";
import { live } from "./page/live.ts";

const ignore = CHROMIUM === undefined && Deno.env.get("REQUIRE_ALL_TESTS") === undefined;

Deno.test({ name: `the page${ignore ? " (skipped: there is no chromium on the PATH)" : ""}`, ignore }, async (test) => {
  await using browser = await chromium.launch({ executablePath: CHROMIUM });
  const only = Deno.env.get("ONLY");
  for (const steps of [basics, address, live, counts, content]) {
    if (!only || only.includes(steps.name)) await steps({ step: pageSteps(test, browser), test, browser });
  }
});
