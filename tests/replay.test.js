// A replay with the caller's own JavaScript in it. crates/engine/tests/replay checks its figures.
import assert from "node:assert/strict";
import { test } from "node:test";
import { policies, readTranscript, replay } from "ctxscope";
import { FORMATS, loop } from "./support/conversations.js";
import { needsShared } from "./support/project.js";
import { againstPeers, LONG_TRANSCRIPTS } from "./support/trimmers.js";

const { chat } = FORMATS;

test("a replay takes what readTranscript takes or returns, and any of the presets", async () => {
  const request = JSON.stringify(loop(chat, 12));
  const options = { budget: 2_000, policies: ["full", (await policies()).default] };
  const result = await replay(request, options);
  const [full, trimmed] = result.policies;
  assert.ok(trimmed.name === "default" && trimmed.peakTokens <= 2_000 && full.peakTokens > 2_000);
  assert.deepEqual(await replay(await readTranscript(request), options), result);
  await assert.rejects(replay(request, { policy: "nope" }), { code: "badInput", message: /nope/ });
});

test("the default policy beats trimMessages on cost and on facts", needsShared, async () => {
  for (const name of LONG_TRANSCRIPTS) {
    const [ours, theirs] = await againstPeers(name, 60_000);
    // OpenAI charges nothing for a cache write, which narrows the gap.
    assert.ok(
      ours.costUsd <= theirs.costUsd * (name.startsWith("codex") ? 0.65 : 0.5) && ours.overBudgetCalls === 0,
      name,
    );
    assert.ok(
      ours.factShares.user >= theirs.factShares.user &&
        ours.factShares.toolResults >= theirs.factShares.toolResults,
      name,
    );
  }
});

test("a summariser's text decides which facts stay, and its calls are priced", async () => {
  const { messages } = loop(chat, 30, "sendEmail");
  messages[3].content += " Ticket 5512.";
  const row = async (summary) =>
    (
      await replay(messages, {
        model: "gpt-4o",
        budget: 4_000,
        policy: "default",
        facts: ["5512", "absent"],
        summarize: () => summary,
      })
    ).policies[0];
  const [kept, lost] = [await row("It was ticket 5512."), await row("Nothing happened.")];
  assert.deepEqual([kept.factCalls, kept.factsKept, lost.factsKept], [[[[2, 31]], []], 1, 0]);
  assert.ok(lost.factShares.toolResults < 0.5 && kept.summarizer.calls > 1 && kept.summarizer.costUsd > 0);
});
