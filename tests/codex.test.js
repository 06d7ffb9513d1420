import assert from "node:assert/strict";
import { test } from "node:test";
import { readTranscript } from "ctxscope";
import { jsonLines } from "./support/project.js";
import { windowOf } from "./support/windows.js";

const line = (type, payload) => ({ timestamp: "2026-06-01T00:00:00.000Z", type, payload });
const item = (payload) => line("response_item", payload);
const say = (role, text) => item({ type: "message", role, content: [{ type: "input_text", text }] });
const opening = (meta = {}) => [
  line("session_meta", { id: "0002", base_instructions: { text: "rules" }, ...meta }),
  line("turn_context", { model: "gpt-5.4" }),
];

function usage(total, input_tokens, reasoning_output_tokens = 0) {
  const last_token_usage = {
    input_tokens,
    cached_input_tokens: 10,
    output_tokens: 400,
    reasoning_output_tokens,
  };
  return line("event_msg", {
    type: "token_count",
    info: { total_token_usage: { input_tokens: total }, last_token_usage, model_context_window: 258_400 },
  });
}

const call = [
  item({ type: "reasoning", summary: [] }),
  item({ type: "function_call", name: "shell", arguments: "ls", call_id: "c" }),
];
const output = item({ type: "function_call_output", call_id: "c", output: "files" });

test("a call's window is the same wherever its usage is logged, and repeats are no calls", async () => {
  const [first, second, answer] = [usage(1000, 1000, 300), usage(3000, 2000), say("assistant", "done")];
  for (const middle of [
    [first, ...call, output, first, second, answer],
    [...call, first, output, first, answer, second],
    [...call, output, first, answer, second, second],
  ]) {
    const run = await readTranscript(jsonLines([...opening(), say("user", "go"), ...middle]));
    assert.deepEqual([run.format, run.totals.calls, run.totals.inputTokens], ["codex", 2, 3000]);
    assert.deepEqual(windowOf(run, 1), ["rules", "go"]);
    assert.deepEqual(windowOf(run, 2).slice(3), ["ls", "files"]);
    assert.equal(run.calls[1].buckets.thinking, 302);
    assert.deepEqual(run.threads[0].limit, { tokens: 258_400, source: "logged" });
  }
});

test("a fork's replayed parent is context, not calls", async () => {
  const started = (turn_id) => line("event_msg", { type: "task_started", turn_id });
  const replayed = [started("0001"), say("user", "old"), say("assistant", "reply"), usage(500, 500)];
  const own = [
    started("0003"),
    say("user", "new"),
    usage(500, 500),
    say("assistant", "ok"),
    usage(1200, 700),
  ];
  const run = await readTranscript(jsonLines([...opening({ forked_from_id: "0000" }), ...replayed, ...own]));
  assert.deepEqual([run.totals.calls, run.totals.inputTokens], [1, 700]);
  assert.deepEqual(windowOf(run, 1), ["rules", "old", "reply", "new"]);
});

test("a compaction replaces the history, and a rollback removes turns", async () => {
  const replacement_history = [
    say("user", "kept").payload,
    { type: "compaction", encrypted_content: "A".repeat(4000) },
  ];
  const run = await readTranscript(
    jsonLines([
      ...opening(),
      say("user", "go"),
      say("assistant", "long"),
      usage(900, 900),
      line("compacted", { message: "", replacement_history }),
      say("user", "regretted"),
      say("assistant", "oops"),
      usage(1700, 800),
      line("event_msg", { type: "thread_rolled_back", num_turns: 1 }),
      say("user", "<environment_context>here"),
      say("user", "on"),
      say("assistant", "ok"),
      usage(2400, 700),
    ]),
  );
  assert.deepEqual(windowOf(run, 3).toSpliced(2, 1), ["rules", "kept", "<environment_context>here", "on"]);
  assert.ok(run.calls[2].buckets.summary > 400 && run.calls[2].buckets.injected > 0);
  assert.deepEqual(
    run.threads[0].compactions.map((each) => each.beforeCall),
    [2],
  );
});
