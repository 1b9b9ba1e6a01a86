import assert from "node:assert/strict";
import { runEpisode } from "../support/relay_model.ts";

const EPISODE_STEPS = 1000;
/** MODEL_STEPS=1000000 makes a long run. */
const STEPS = Number(Deno.env.get("MODEL_STEPS") ?? 4000);

Deno.test("in any interleaving, a run has its intent, an approval one run, and a request its own reply", async () => {
  const seen = {};
  for (let seed = 1; seed <= STEPS / EPISODE_STEPS; seed++) {
    const counts = await runEpisode(seed, EPISODE_STEPS).catch((cause) => {
      throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
    });
    for (const [what, count] of Object.entries(counts)) seen[what] = (seen[what] ?? 0) + count;
  }
  const rare = ["substitute ids", "broken replies", "approved runs", "rounds", "rate_limit", "late_input_required"];
  for (const what of [...rare, "granted runs", "task_complete", "task_tool_error"]) {
    assert.ok(seen[what], `no step led to ${what}`);
  }
  if (Deno.env.has("MODEL_STEPS")) console.log(seen);
});
