// Checks that take too long, or need the network, for every commit.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { count, readTranscript, tokenizerFor } from "ctxscope";
import { hostSite, launch } from "../support/browser.js";
import { gapToTop, logitsInBrowser } from "../support/lab-workers.js";
import { CLI, ctxscope, folderWith, needsShared, readLines, ROOT, SHARED } from "../support/project.js";
import { billedLoop, smallSteps } from "../support/runs.js";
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

for (const size of ["135m", "360m"]) {
  test(`SmolLM2-${size} decodes as PyTorch does, wherever that is not a near tie`, needsShared, () => {
    const path = join(SHARED, `reference/recall-smollm2-${size}.jsonl`);
    const trials = readLines(path);
    const { stdout, stderr } = ctxscope(["recall", "--model", trials[0].model, "--cases", path, "--json"]);
    const lines = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.equal(lines.length, trials.length, stderr);
    for (const [index, { prompt_tokens, tokens, margins }] of trials.entries()) {
      const differs = tokens.findIndex((token, step) => token !== lines[index].tokens[step]);
      assert.equal(lines[index].promptTokens, prompt_tokens);
      assert.ok(differs < 0 || margins[differs] <= 0.05, `trial ${index}, step ${differs}`);
    }
    const same = (key) => trials.filter((trial, index) => `${trial[key]}` === `${lines[index][key]}`).length;
    console.log(
      `Of ${trials.length}: ${same("tokens")} have the same tokens, and ${same("outcome")} the same outcome.`,
    );
  });
}

const FULL = process.env.QWEN2_FULL;
const needsFull = { skip: FULL ? false : "QWEN2_FULL does not name a folder from make_qwen2.py full" };

for (const onGpu of [false, true]) {
  test(
    `a Qwen2 of the 0.5B shape has PyTorch's logits in Chromium, ${onGpu ? "on WebGPU" : "on the CPU"}`,
    needsFull,
    async (t) => {
      const [browser, site] = await Promise.all([
        launch(["--enable-unsafe-webgpu", "--disable-gpu-watchdog"]),
        hostSite(),
      ]);
      t.after(() => Promise.all([browser.close(), site.close()]));
      // A software adapter would take an hour over the longest.
      const cases = JSON.parse(readFileSync(join(FULL, "expected.json"), "utf8")).slice(0, onGpu ? 2 : 3);
      const { logits, heapBytes } = await logitsInBrowser(
        browser,
        site,
        FULL,
        cases.map(({ ids }) => [ids]),
        onGpu,
      );
      const gap = Math.max(...cases.map(({ top10 }, index) => gapToTop(logits[index], top10)));
      console.log(
        `Largest gap ${gap.toExponential(1)}, with ${Math.round(heapBytes / 1e6)} MB of WebAssembly memory.`,
      );
      assert.ok(gap < 1e-3);
    },
  );
}

test("a prompt of 12,000 tokens fits beside the 0.5B weights", needsFull, async (t) => {
  const [browser, site] = await Promise.all([launch(), hostSite()]);
  t.after(() => Promise.all([browser.close(), site.close()]));
  const { logits, heapBytes } = await logitsInBrowser(
    browser,
    site,
    FULL,
    [[Array.from({ length: 12_000 }, (_, index) => index)]],
    false,
  );
  console.log(`${Math.round(heapBytes / 1e6)} MB of WebAssembly memory.`);
  assert.ok(logits[0].every(Number.isFinite));
});

const needsDuckDb = { skip: spawnSync("duckdb", ["--version"]).error ? "duckdb is not on the path" : false };

test("the DuckDB query of the manual runs on an export", needsDuckDb, async () => {
  const folder = folderWith({
    "calls.jsonl": await billedLoop(smallSteps(6), { seconds: 900, isLost: () => true }),
  });
  ctxscope(["export", join(folder, "calls.jsonl"), "--out", join(folder, "ctxscope-export")]);
  const [, query] = /```sql\n([^`]*)/.exec(readFileSync(join(ROOT, "docs/findings.md"), "utf8"));
  const [row] = JSON.parse(spawnSync("duckdb", ["-json", "-c", query], { cwd: folder }).stdout);
  const { cache } = await readTranscript(join(folder, "calls.jsonl"));
  assert.deepEqual(row, {
    model: "claude-sonnet-4-6",
    cacheCause: "expired",
    calls: 6,
    lost: Number(cache.lostUsd.toFixed(2)),
  });
});
