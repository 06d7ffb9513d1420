// Checks that take too long, or need the network, for every commit.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { count, tokenizerFor } from "ctxscope";
import { CLI, folderWith, needsShared, readLines, SHARED } from "../support/project.js";
import { grown } from "./grow.js";
import { measure } from "./measure.js";

test("a model from the hub gives PyTorch's prompt sizes", needsShared, async () => {
  process.env.XDG_CACHE_HOME = folderWith();
  const tokenizer = "HuggingFaceTB/SmolLM2-135M-Instruct";
  const { count: countText } = await tokenizerFor(tokenizer);
  for (const trial of readLines(join(SHARED, "reference/recall-smollm2-135m.jsonl"))) {
    assert.equal(
      (await count(trial.messages, { tokenizer })).total + countText(trial.answer_prefix),
      trial.prompt_tokens,
    );
  }
});

test("a 1 GB transcript is reported in less memory than its size", needsShared, () => {
  const path = grown(join(SHARED, "corpus/claude-code/v2.1.136-long.jsonl"), 1000);
  const { result, megabytes, seconds } = measure([CLI, "report", path, "--json"]);
  assert.equal(result.totals.calls, 259 * result.totals.compactions);
  assert.ok(megabytes < 1000);
  console.log(`${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`);
});
