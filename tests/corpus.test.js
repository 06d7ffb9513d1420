// Real transcripts and billed requests. They are not part of the project, so these run only beside ../shared.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { count, readTranscript } from "ctxscope";
import { APIS, growthErrors, requestErrors } from "./support/accuracy.js";
import { lostShares, readAgreement } from "./support/cache-accuracy.js";
import { corpus, expectedTotals, needsShared, quantile, readLines, SHARED, sum } from "./support/project.js";

test(
  "totals equal the expected ones, and buckets add up to the bill on every call",
  needsShared,
  async () => {
    for (const [path, figures] of expectedTotals()) {
      const { totals, calls, subagents } = await readTranscript(corpus(path));
      const ours = Object.keys(figures).map((name) => [
        name,
        totals[name.replace(/_(.)/g, (_, letter) => letter.toUpperCase())],
      ]);
      assert.deepEqual(Object.fromEntries(ours), figures, path);
      for (const call of [...calls, ...subagents.flatMap((subagent) => subagent.calls)]) {
        assert.equal(sum(Object.values(call.buckets)), call.usage.inputTokens, path);
      }
    }
  },
);

test("counted growth follows billed growth", needsShared, async () => {
  const all = [];
  for (const [path] of expectedTotals()) {
    const { errors, median } = await growthErrors(corpus(path));
    all.push(...errors);
    if (errors.length >= 20) assert.ok(median <= 0.05, `${path}: ${median}`);
  }
  assert.ok(quantile(all, 0.5) <= 0.01);
});

test("held-out requests are within the targets, given where they were sent", needsShared, async () => {
  for (const api of APIS) {
    const { median, p90 } = await requestErrors(api, true);
    const [medianTarget, p90Target] = api === "gemini" ? [0.03, 0.1] : [0.005, 0.03];
    assert.ok(median <= medianTarget && p90 <= p90Target, `${api}: ${median}, ${p90}`);
  }
});

test("the error that counts state is the one measured from the body alone", needsShared, async () => {
  for (const api of APIS) {
    const { median, p90, stated } = await requestErrors(api);
    const isAsMeasured = (error) =>
      Math.abs(error.median - median) <= 0.001 && Math.abs(error.p90 - p90) <= 0.001;
    assert.ok(stated.length > 0 && stated.every(isAsMeasured), `${api}: ${median}, ${p90}`);
  }
});

test("Qwen2.5 counts equal Hugging Face's", needsShared, async () => {
  const tokenizer = join(SHARED, "reference/qwen2.5-tokenizer");
  for (const { messages, tools, total, subtraction } of readLines(
    join(SHARED, "reference/counts-qwen2.5.jsonl"),
  )) {
    const ours = await count({ messages, tools }, { tokenizer });
    const { tool_results: toolResults, ...rest } = subtraction;
    assert.deepEqual([ours.total, ours.basis, ours.subtraction], [total, "exact", { ...rest, toolResults }]);
    assert.equal(sum(Object.values(ours.buckets)), total);
  }
});

test("wire logs are explained to within 2% of each bill", needsShared, async () => {
  for (const name of readdirSync(corpus("raw-api/pairs"))) {
    const { calls } = await readTranscript(corpus(`raw-api/pairs/${name}`));
    assert.equal(calls.length, readLines(corpus(`raw-api/pairs/${name}`)).length);
    assert.ok(
      calls.every((call) => Math.abs(call.buckets.notInLog) <= 0.02 * call.usage.inputTokens),
      name,
    );
  }
});

test(
  "predicted cache reads agree with Anthropic's bills wherever the writer is in the log",
  needsShared,
  async () => {
    const { judged, agreeing, errors } = (await readAgreement()).anthropic;
    assert.ok(errors.length > 0 && errors.every((error) => error <= 0.02), String(errors));
    assert.equal(agreeing, judged);
  },
);

test("under a tenth of lost cache tokens are unexplained", needsShared, async () => {
  for (const { total, unexplained } of Object.values(await lostShares())) assert.ok(unexplained < total / 10);
});

test("with the provider's reason hidden, no inferred cause contradicts it", needsShared, async () => {
  let checked = 0;
  for (const [path] of expectedTotals()) {
    const text = readFileSync(corpus(path), "utf8");
    const [told, untold] = await Promise.all(
      [text, text.replaceAll("cache_miss_reason", "hidden")].map((log) => readTranscript(log)),
    );
    for (const [index, { cache }] of told.calls.entries()) {
      if (!cache.break?.recordedReason) continue;
      const { cause, tier, recordedReason } = untold.calls[index].cache.break;
      assert.equal(recordedReason, null);
      assert.ok(
        cause === "unexplained" || (cause === "changedPrefix" && [null, cache.break.tier].includes(tier)),
        path,
      );
      checked++;
    }
  }
  assert.equal(checked, 3);
});

test("a sub-agent is found for a session that was resumed under a new ID", needsShared, async () => {
  const { subagents } = await readTranscript(corpus("claude-code/v2.1.32-nested-progress/session.jsonl"));
  assert.deepEqual(
    subagents.map(({ totals }) => totals.inputTokens),
    [53_888],
  );
});
