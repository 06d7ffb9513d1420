import assert from "node:assert/strict";
import { test } from "node:test";
import { createWindow, readTranscript, replay } from "ctxscope";
import { events, FORMATS, loop, messagesOf, withMore } from "./support/conversations.js";
import { corpus, ctxscope, expectedTotals, jsonLines, needsShared, sum } from "./support/project.js";
import { againstPeers, LONG_TRANSCRIPTS } from "./support/trimmers.js";

const { anthropic, chat } = FORMATS;
const near = (actual, expected, share, what) =>
  assert.ok(Math.abs(actual / expected - 1) <= share, `${what}: ${actual} against ${expected}`);

function requestsOf(format, happenings, fields = {}) {
  let request = { ...format.request(), ...fields };
  return happenings.map((event) => (request = withMore(format, request, messagesOf(format, event))));
}

test("as recorded gives back the bill, and full history undoes compactions", needsShared, async () => {
  const logs = expectedTotals().filter(([name]) => /^(claude-code|codex)\//.test(name));
  let undone = 0;
  for (const [name] of logs) {
    const transcript = await readTranscript(corpus(name));
    if (transcript.calls.length === 0 || transcript.calls.some((call) => !call.usage?.inputTokens)) continue;
    const [recorded, full] = (await replay(transcript, { policies: ["as-recorded", "full"] })).policies;
    assert.deepEqual([recorded.inputTokens, recorded.basis], [transcript.totals.inputTokens, "billed"], name);
    if (transcript.threads.every((thread) => thread.compactions.length === 0)) {
      near(full.inputTokens, recorded.inputTokens, 0.001, name);
    } else if (LONG_TRANSCRIPTS.includes(name)) {
      const { windowBefore, windowAfter, beforeCall } = transcript.threads[0].compactions[0];
      const restored =
        (transcript.threads[0].headline.totals.calls + 1 - beforeCall) *
        (windowBefore.tokens - windowAfter.tokens);
      near(full.inputTokens - recorded.inputTokens, restored, 0.1, name);
      assert.ok(full.breaks === 0 && full.factsKept > recorded.factsKept, name);
      undone++;
    }
  }
  assert.ok(undone >= 2);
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

test("a replay agrees with live fits of the same run, counted and priced by the report", async () => {
  for (const [format, fields] of [
    [anthropic, { cache_control: { type: "ephemeral" } }],
    [chat, {}],
  ]) {
    // Without identifiers in replies there is nothing to re-fetch.
    const happenings = events(8, 90, { images: false }).map((event) => ({
      ...event,
      step: event.step && { ...event.step, text: event.step.text && "Done." },
    }));
    const requests = requestsOf(format, happenings, fields);
    for (const policy of ["full", "default", "sliding-window"]) {
      const budget = policy === "full" ? 100_000 : 12_000;
      const window = await createWindow({ budget, policy });
      const fitted = await Promise.all(requests.map((request) => window.fit(request)));
      const { calls } = await readTranscript(jsonLines(fitted.map((each) => each.request)));
      const [row] = (await replay(jsonLines(requests), { budget, policy })).policies;
      near(row.inputTokens, sum(fitted.map((each) => each.after)), policy === "full" ? 0.002 : 0.05, policy);
      if (policy !== "sliding-window")
        near(
          row.cacheReadTokens,
          sum(calls.map((call) => call.cache.readTokens)),
          policy === "full" ? 0.01 : 0.06,
          policy,
        );
    }
  }
});

test("a cleared result that a later reply uses is priced as a re-fetch", async () => {
  const run = (reply) => {
    const { messages } = loop(chat, 12);
    messages[3].content += " const orderLedger_v2 = shardMap_77;";
    return [...messages, { role: "assistant", content: reply }, { role: "user", content: "Go on." }];
  };
  const refetches = async (reply, policy) =>
    (await replay(run(reply), { model: "gpt-4o", policy })).policies[0].refetches;
  const policy = { use: "clearResults", when: "always", extractTokens: 0 };
  const { calls, costUsd } = await refetches("Rename orderLedger_v2 and shardMap_77.", policy);
  assert.ok(calls === 1 && costUsd > 0);
  assert.equal((await refetches("Nothing to rename.", policy)).calls, 0);
  assert.equal((await refetches("Rename orderLedger_v2 and shardMap_77.", "full")).calls, 0);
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

test("interleaved conversations are replayed apart", async () => {
  const [first, second] = [1, 2].map((seed) =>
    requestsOf(chat, [{ user: { text: `Chat ${seed}` } }, ...events(seed, 20).slice(1)]),
  );
  const input = async (requests) =>
    (await replay(jsonLines(requests), { budget: 4_000, policy: "user-messages", plant: 0 })).policies[0]
      .inputTokens;
  near(
    await input(first.flatMap((request, index) => [request, second[index]])),
    (await input(first)) + (await input(second)),
    0.01,
    "input",
  );
});

test("the bundled example shows which policies lose the fact from turn 19", () => {
  const { policies, facts, calls } = JSON.parse(ctxscope(["replay", "--example", "--json"]).stdout);
  const rows = Object.fromEntries(policies.map((row) => [row.name, row]));
  const hasAtEnd = (name) => rows[name].factCalls[1].at(-1)[1] === calls;
  assert.deepEqual(
    ["full", "last-12-messages", "user-messages", "pinned-at-end", "scoped", "default"].map(hasAtEnd),
    [true, false, true, true, false, true],
  );
  assert.ok(
    facts.length === 2 &&
      rows["user-messages"].inputTokens < rows.full.inputTokens / 2 &&
      rows["pinned-at-end"].factShares.all === 1,
  );
  assert.match(ctxscope(["replay", "--example"]).stdout, /holds the agent's actions fixed/);
  assert.equal(ctxscope(["replay", "--example", "--policy", "nope"]).status, 2);
});
