import assert from "node:assert/strict";
import { test } from "node:test";
import { readTranscript, replay } from "ctxscope";
import { ClaudeLog, SECRET, session, text } from "./support/fixtures.js";
import { ctxscope, sum } from "./support/project.js";
import { RULES } from "./support/requests.js";
import { billedLoop, smallSteps, words } from "./support/runs.js";

const report = async (...loop) => readTranscript(await billedLoop(...loop), { text: true });
const kinds = ({ findings }) => findings.map(({ kind }) => kind);
const read = (result) => ["Read", { path: "src/app.ts" }, result];
const FILE = words(1, 3_000);

/** The oracle is the same run, written again with the change made. */
async function assertSaves(kind, wasteful, mended) {
  const [before, after] = [await report(...wasteful), await report(...mended)];
  assert.deepEqual([kinds(before), kinds(after)], [[kind], []]);
  const [claimed, saved] = [before.findings[0].savingUsd, before.totals.costUsd - after.totals.costUsd];
  assert.ok(Math.abs(claimed / saved - 1) < 0.05, `${claimed} against ${saved}`);
  return before;
}

test("a healthy run has no finding", async () => {
  assert.deepEqual(kinds(await report([read(FILE), ...smallSteps(8)])), []);
});

test("unused tools, and their server, are worth what leaving them out saves", async () => {
  const tools = ["mcp__crm__find", "mcp__crm__update"].map((name, index) => ({
    name,
    description: words(index + 1, 600),
    input_schema: { type: "object" },
  }));
  const { findings } = await assertSaves("unusedTools", [smallSteps(8), { tools }], [smallSteps(8)]);
  assert.match(findings[0].reason, /MCP servers was used: crm/);
});

test("a file that is read again unchanged is worth the second copy, which is the evidence", async () => {
  const loop = (second) => [[read(FILE), ...smallSteps(2), read(second), ...smallSteps(6)]];
  const run = await assertSaves("repeatedReads", loop(FILE), loop("Unchanged."));
  const [{ call, block }] = run.findings[0].evidence;
  assert.deepEqual([call.number, run.blockText(block).text], [5, FILE]);
});

test("an oversized result is worth all but its start", async () => {
  const loop = (size) => [[["Bash", { command: "make" }, " ok".repeat(size)], ...smallSteps(6)]];
  await assertSaves("oversizedResults", loop(20_000), loop(1_950));
});

test("a changed prefix is worth what it lost, and pauses only if a longer lifetime pays", async () => {
  const clock = { system: (index) => `It is 2026-11-01 10:0${index}:00. ${RULES}`, isLost: () => true };
  await assertSaves(
    "cacheBreaks",
    [smallSteps(6), clock],
    [smallSteps(6), { system: () => clock.system(0) }],
  );
  const paused = await report(smallSteps(6), { seconds: 900, isLost: () => true });
  assert.deepEqual(kinds(paused), ["cheaperCaching"]);
  assert.match(paused.findings[0].reason, /expired in 6 pauses/);
  const [rare] = (await report(smallSteps(6), { seconds: 9_000, isLost: () => true })).findings;
  assert.deepEqual([rare.fix, rare.evidence], ["Use: no caching.", []]);
});

test("an old copy of a changed file is a finding only if clearing it pays for the rewrite", async () => {
  const loop = (between, later) => [
    read(FILE),
    ["Bash", { command: "edit" }, between],
    read(words(2, 3_000)),
    ...smallSteps(later),
  ];
  assert.deepEqual(kinds(await report(loop("Done.", 9))), ["supersededReads"]);
  assert.deepEqual(kinds(await report(loop(words(3, 3_000), 4))), []);
});

test("faults that overlap do not claim the same dollar", async () => {
  const [big, isLost] = [read(" ok".repeat(20_000)), () => true];
  const faulty = await report([big, big, ...smallSteps(5)], {
    system: (index) => `${index} ${RULES}`,
    isLost,
  });
  const mended = await report([read(" ok".repeat(1_950)), read("Unchanged."), ...smallSteps(5)]);
  assert.deepEqual(kinds(faulty), ["cacheBreaks", "repeatedReads", "oversizedResults"]);
  const share =
    sum(faulty.findings.map(({ savingUsd }) => savingUsd)) / (faulty.totals.costUsd - mended.totals.costUsd);
  assert.ok(share > 0.95 && share < 1.02, String(share));
});

test("the policy that replay favours is named, with no more than its saving", async () => {
  const run = await report(
    Array.from({ length: 90 }, (_, index) => ["Grep", { pattern: `p${index}` }, words(index + 1, 1_200)]),
  );
  const { fix, savingUsd } = run.findings.find(({ kind }) => kind === "cheaperPolicy");
  const [, budget, policy] = /budget: (\d+), policy: "(.*)"/.exec(fix);
  const [recorded, best] = (await replay(run, { budget: Number(budget), policies: ["as-recorded", policy] }))
    .policies;
  assert.ok(Math.abs(savingUsd - (recorded.costUsd - best.costUsd)) < 1e-9);
});

test("many results that differ only in their values are pointed out", async () => {
  const record = (id) =>
    `Customer ${id} has the plan number ${id * 7}, pays ${id * 13} a month and lives at ${id} Mill Road. `.repeat(
      8,
    );
  const { findings } = await report(
    Array.from({ length: 14 }, (_, id) => ["lookup", { id }, record(id + 10)]),
  );
  assert.deepEqual(
    findings.map(({ kind, savingUsd }) => [kind, savingUsd]),
    [["lookAlikes", null]],
  );
});

test("a search tells where a text was, how deep, and what removed it", async () => {
  const log = session()["session.jsonl"];
  const run = await readTranscript(log, { text: true });
  const { calls, stays, blocks } = run.search("WHY is the build");
  assert.deepEqual(
    [calls, stays.length, stays[0].firstCall.number, stays[0].removedBy, blocks[0].excerpt],
    [4, 1, 1, "compaction", ["", "Why is the build", " red?"]],
  );
  assert.ok(stays[0].depths[0] > 0.99 && stays[0].depths[3] < stays[0].depths[1] && stays[0].depths[3] > 0.8);
  assert.doesNotMatch(
    JSON.stringify([run.search("API_TOKEN"), run.search(SECRET.slice(5, 20))]),
    /N3xV9|T2mK5/,
  );
  assert.equal((await readTranscript(log)).search("build").blocks[0].excerpt, undefined);
  assert.match(
    ctxscope(["search", "-", "fix it"], log).stdout,
    /1 of 5 calls[^]*Call 4 .* removed before call 5 by a compaction/,
  );

  const { compaction, removed, buckets } = run.call(5);
  assert.deepEqual(
    [
      compaction.beforeCall,
      removed[0].label,
      buckets.find(({ bucket }) => bucket === "summary").groups[0].blocks[0].isNew,
    ],
    [5, "Bash result", true],
  );
});

test("thinking is out of the window once its turn has ended, for a model that drops it", async () => {
  const log = new ClaudeLog({ model: "claude-haiku-4-5" });
  log.user("One");
  log.assistant(
    [
      { type: "thinking", thinking: "A hunch.", signature: "x" },
      { type: "tool_use", id: "t", name: "Read", input: {} },
    ],
    100,
  );
  log.user([{ type: "tool_result", tool_use_id: "t", content: "ok" }]);
  log.assistant([text("Yes")], 100);
  log.user("Two");
  log.assistant([text("No")], 100);
  const [{ firstCall, depths, removedBy }] = (await readTranscript(String(log))).search("hunch").stays;
  assert.deepEqual([firstCall.number, depths.length, removedBy], [2, 1, "turnEnd"]);
});
