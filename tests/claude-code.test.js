import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readTranscript } from "ctxscope";
import { ClaudeLog, png, session, text, toolResult, toolUse } from "./support/fixtures.js";
import { folderWith, jsonLines, seeded, sum } from "./support/project.js";
import { blocksOf, windowOf } from "./support/windows.js";

const read = (log) => readTranscript(String(log));

test("a reply spread over records is one call, and parallel results all reach the next", async () => {
  const log = new ClaudeLog();
  log.user("go");
  const first = log.assistant([toolUse("a", "Read")], 1000, { id: "one" });
  const second = log.assistant([toolUse("b", "Grep")], 1000, {
    id: "one",
    usage: { input_tokens: 1000, output_tokens: 77 },
  });
  log.tip = second;
  log.user([toolResult("b", "from b")]);
  log.tip = first;
  log.user([toolResult("a", "from a")]);
  log.assistant([text("done")], 2000);
  const run = await read(log);
  assert.deepEqual([run.totals.calls, run.totals.inputTokens, run.totals.outputTokens], [2, 3000, 127]);
  assert.deepEqual(windowOf(run, 2), ["go", "", "", "from a", "from b"]);
  assert.deepEqual(
    run.threads.map((thread) => thread.id),
    ["main"],
  );
});

test("a result logged before its call is counted once, under its tool's name", async () => {
  const log = new ClaudeLog();
  log.user("go");
  log.assistant([toolUse("a", "Read")], 1000);
  log.user([toolResult("a", "contents")]);
  log.assistant([text("done")], 2000);
  log.records.splice(1, 2, log.records[2], log.records[1]);
  assert.deepEqual(
    blocksOf((await read(log)).call(2)).map((block) => block.label),
    ["User message", "Read call", "Read result"],
  );
});

test("a rewind leaves a branch, which is billed but not in later windows", async () => {
  const log = new ClaudeLog();
  log.user("first");
  const fork = log.assistant([text("ok")], 1000);
  log.user("regretted");
  log.assistant([text("oops")], 2000);
  log.tip = fork;
  log.user("better");
  log.assistant([text("fine")], 3000);
  const run = await read(log);
  assert.deepEqual(
    run.calls.map((call) => call.thread),
    ["main", "branch-1", "main"],
  );
  assert.deepEqual(windowOf(run, 2), ["first", "ok", "better"]);
  assert.deepEqual(run.threads[1].startedBy, { thread: "main", number: 1 });
});

test("a compaction restarts the window and reveals the limit; a microcompaction clears only results", async () => {
  const log = new ClaudeLog();
  log.user("go");
  log.assistant([toolUse("a", "Read")], 1000);
  log.user([toolResult("a", "long output")]);
  log.add({
    type: "system",
    subtype: "microcompact_boundary",
    microcompactMetadata: { compactedToolIds: ["a", "elsewhere"] },
  });
  log.assistant([text("ok")], 160_000);
  log.compact("summary");
  log.assistant([text("on")], 3000);
  const run = await read(log);
  assert.deepEqual(windowOf(run, 2), ["go", "", "[Old tool result content cleared]"]);
  assert.deepEqual(windowOf(run, 3), ["summary"]);
  assert.equal(run.totals.compactions, 1);
  assert.deepEqual(
    run.threads[0].compactions.map(({ beforeCall, micro }) => [beforeCall, micro]),
    [
      [2, true],
      [3, false],
    ],
  );
  assert.deepEqual(run.threads[0].limit, { tokens: 200_000, source: "inferred" });
});

test("a sub-agent's file has totals of its own and a link to the call that started it", async () => {
  const run = await readTranscript(join(folderWith(session()), "session.jsonl"));
  assert.deepEqual(
    [run.totals.inputTokens, run.subagents[0].totals.inputTokens, run.headline.input.tokens],
    [113_000, 7000, 120_000],
  );
  assert.deepEqual(run.threads[1].startedBy, { thread: "main", number: 2 });
  assert.deepEqual([run.threads[1].role, run.call(2).started], ["Explore", ["agent-a7"]]);
});

test("a flat sub-agent file gets its task from its parent, and another session's is left out", async () => {
  const agent = (agentId, sessionId) => {
    const log = new ClaudeLog({ isSidechain: true, agentId, sessionId });
    log.assistant([text("found")], 500);
    return String(log);
  };
  const files = {
    "s.jsonl": session()["session.jsonl"],
    "agent-a7.jsonl": agent("a7", "session"),
    "agent-b.jsonl": agent("b", "other"),
  };
  const run = await readTranscript(join(folderWith(files), "s.jsonl"));
  assert.deepEqual(
    run.subagents.map((each) => each.file),
    ["agent-a7.jsonl"],
  );
  assert.deepEqual(windowOf(run, 1, "agent-a7"), ["Read the logs."]);
});

test("hidden thinking is sized from plausible usage, else from its signature, and old models forget it", async () => {
  const thinking = async (model, output_tokens) => {
    const log = new ClaudeLog({ model });
    log.user("go");
    log.assistant(
      [{ type: "thinking", thinking: "", signature: "A".repeat(4000) }, toolUse("a", "Read")],
      1000,
      { usage: { input_tokens: 9, output_tokens } },
    );
    log.user([toolResult("a", "x")]);
    log.assistant([text("done")], 2000);
    log.user("next");
    log.assistant([text("ok")], 3000);
    return (await read(log)).calls.map((call) => call.buckets.thinking);
  };
  const [[, bySignature, kept], [, lower], [, higher]] = await Promise.all(
    [3, 900, 1300].map((output) => thinking("claude-opus-4-7", output)),
  );
  assert.ok(bySignature > 900 && bySignature < 1200);
  assert.deepEqual([kept, higher - lower], [bySignature, 400]);
  assert.deepEqual(
    (await thinking("claude-sonnet-4-5", 3)).map((size) => size > 0),
    [false, true, false],
  );
});

test("images, attachments and fields that are never sent go where they belong", async () => {
  const log = new ClaudeLog({ version: "2.1.100" });
  log.user([{ type: "image", source: { type: "base64", media_type: "image/png", data: png(1000, 1000) } }]);
  log.add({ type: "attachment", attachment: { type: "skill_listing", content: "- review" } });
  log.add({
    type: "attachment",
    attachment: { type: "hook_success", hookEvent: "PostToolUse", content: "unheard" },
  });
  log.assistant([toolUse("p", "ExitPlanMode", { plan: "a long plan" })], 5000);
  log.user([toolResult("p", "approved")]);
  log.assistant([text("ok")], 6000);
  const run = await read(log);
  assert.deepEqual(windowOf(run, 2), ["1000 × 1000 pixels", "- review", "", "approved"]);
  assert.ok(Math.abs(run.calls[0].buckets.media - 1296) <= 3);
});

test("broken lines are reported by number, unknown records counted, and neither breaks the chain", async () => {
  const log = new ClaudeLog();
  log.user("one");
  log.add({ type: "hologram", message: "not an object" });
  log.assistant([text("two")], 1000);
  log.user("lost");
  log.user("three");
  log.assistant([text("four")], 2000);
  const lines = String(log).split("\n");
  lines[3] = lines[3].slice(0, 40);
  const run = await read(`${lines.join("\n")}{"type":"assist`);
  assert.deepEqual(
    run.skipped.map((each) => each.line),
    [4, 7],
  );
  assert.deepEqual(run.unknownRecords, { hologram: 1 });
  assert.deepEqual(windowOf(run, 2), ["one", "two", "three"]);
});

test("a cycle of parent links ends", async () => {
  const log = new ClaudeLog();
  log.user("a", { parentUuid: "main-1" });
  log.user("b");
  log.assistant([text("c")], 1000);
  assert.deepEqual(windowOf(await read(log), 1), ["a", "b"]);
});

test("a file reads the same however it was saved", async () => {
  const clean = session()["session.jsonl"];
  const records = clean
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const expected = await readTranscript(clean, { text: true });
  for (const variant of [
    `\ufeff${clean.replaceAll("\n", "\r\n\r\n")}`,
    records.map((record) => JSON.stringify(record, null, 2)).join("\n"),
    JSON.stringify(records, null, "\t"),
    clean.replaceAll("\n", ""),
    clean + clean,
  ]) {
    assert.deepEqual(await readTranscript(Buffer.from(variant), { text: true }), expected);
  }
});

test("text stays readable while the file grows", async () => {
  const path = join(folderWith(session()), "session.jsonl");
  const run = await readTranscript(path);
  appendFileSync(path, jsonLines([{ type: "mode" }]));
  assert.equal(windowOf(run, 1)[0], "Why is the build red?");
});

test("in random sessions, every figure equals the sum of its parts", async () => {
  for (let seed = 1; seed <= 25; seed++) {
    const below = seeded(seed);
    const words = () => "word ".repeat(1 + below(40));
    const log = new ClaudeLog();
    const tips = [log.user(words())];
    for (let step = 0; step < 14; step++) {
      log.model = ["claude-sonnet-4-5", "claude-opus-4-7"][below(2)];
      const thinking = below(2) ? [{ type: "thinking", thinking: words() }] : [];
      log.assistant([...thinking, toolUse(`t${step}`, "Read", { path: words() })], 10 * (1 + below(300)));
      tips.push(log.user([toolResult(`t${step}`, words())]));
      if (below(6) === 0) log.tip = tips[below(tips.length)];
      if (below(9) === 0) log.compact(words());
      if (below(3) === 0) log.user("continue");
    }
    const run = await read(log);
    const carried = new Map();
    for (const call of run.calls) {
      const detail = run.call(call.number, call.thread);
      assert.equal(sum(Object.values(call.buckets)), call.usage.inputTokens);
      for (const { bucket, tokens, scaffolding, groups } of detail.buckets) {
        if (bucket !== "notInLog")
          assert.equal(scaffolding + sum(groups.map((group) => group.tokens)), tokens);
      }
      for (const { block, tokens } of blocksOf(detail))
        carried.set(block, (carried.get(block) ?? 0) + tokens);
    }
    const slowly = [...carried.values()].sort((a, b) => b - a).slice(0, 50);
    assert.deepEqual(
      run.items.map((item) => item.carriedTokens),
      slowly,
      `seed ${seed}`,
    );
  }
});
