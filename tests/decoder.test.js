import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { hostSite, launch } from "./support/browser.js";
import { gapToTop, largestGap, logitsInBrowser, logitsInNode } from "./support/engine.js";
import { folderWith, needsShared, seeded, SHARED } from "./support/project.js";
import { tinyModel } from "./support/tiny-model.js";

let browser, site;
before(async () => ([browser, site] = await Promise.all([launch(["--enable-unsafe-webgpu"]), hostSite()])));
after(() => Promise.all([browser.close(), site.close()]));

const BACKENDS = {
  "the CPU in Node": logitsInNode,
  "the CPU in Chromium": (folder, passes) => logitsInBrowser(browser, site, folder, passes, false),
  "WebGPU in Chromium": (folder, passes) => logitsInBrowser(browser, site, folder, passes, true),
};
const random = seeded(1);
const tokens = (length) => Array.from({ length }, () => random(257));

async function assertLikeOracle(model, passes, backend) {
  const { logits } = await backend(folderWith(model.files), passes);
  for (const [index, [prompt]] of passes.entries()) {
    const gap = largestGap(model.logits(prompt), logits[index]);
    assert.ok(gap < 1e-3, `pass ${index} is off by ${gap}`);
  }
}

for (const [name, backend] of Object.entries(BACKENDS)) {
  test(`on ${name}, cached and chunked passes equal a plain one`, async () => {
    const [start, other] = [tokens(70), tokens(150)];
    const passes = [
      [tokens(1)],
      [start],
      [[...start, 5]],
      [[...start, 5]],
      [[...start.slice(0, 31), ...other]],
      [other, 37],
      [start.slice(0, 9), 1],
    ];
    await assertLikeOracle(tinyModel(), passes, backend);
  });

  test(`on ${name}, a tiny Qwen2 has PyTorch's logits`, needsShared, async () => {
    const folder = join(SHARED, "reference/qwen2-tiny");
    const cases = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
    const middle = cases.at(-2);
    const passes = [
      ...cases.map(({ ids }) => [ids]),
      [middle.ids, 100],
      [[...middle.ids.slice(0, 200), 1, 2]],
      [middle.ids],
    ];
    const { logits } = await backend(folder, passes);
    for (const [index, expected] of [...cases, middle, undefined, middle].entries())
      if (expected) assert.ok(gapToTop(logits[index], expected.top10) < 1e-3, `pass ${index}`);
  });
}

test("the cache keeps what it holds as it grows", async () => {
  const long = tokens(1_100);
  await assertLikeOracle(tinyModel(), [[long.slice(0, 40)], [long]], logitsInNode);
});

test("Llama, untied heads, shards, scaled positions and each stored type are read", async () => {
  const llama3 = {
    rope_type: "llama3",
    factor: 8,
    low_freq_factor: 1,
    high_freq_factor: 4,
    original_max_position_embeddings: 128,
  };
  for (const settings of [
    { model_type: "llama", dtype: "F32", tie_word_embeddings: false, rope_scaling: llama3 },
    { model_type: "llama", dtype: "F16", shards: 3, rope_scaling: { type: "linear", factor: 2 } },
  ])
    await assertLikeOracle(tinyModel(settings), [[tokens(90)]], logitsInNode);
});
