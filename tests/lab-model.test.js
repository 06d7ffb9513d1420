// The decoder in WebAssembly and on WebGPU. Its plain oracle is with the CLI's `recall` tests.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { hostSite, launch } from "./support/browser.js";
import { gapToTop, logitsInBrowser } from "./support/lab-workers.js";
import { folderWith, needsShared, seeded, SHARED } from "./support/project.js";
import { tinyModel } from "./support/tiny-model.js";

let browser, site;
before(async () => ([browser, site] = await Promise.all([launch(["--enable-unsafe-webgpu"]), hostSite()])));
after(() => Promise.all([browser.close(), site.close()]));

const random = seeded(1);
const tokens = (length) => Array.from({ length }, () => random(257));

test("cached and chunked passes equal plain ones, on the CPU and on WebGPU", async () => {
  const folder = folderWith(tinyModel().files);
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
  // A pass that starts with another token empties the cache.
  const uncached = passes.flatMap(([prompt]) => [[[(prompt[0] + 1) % 257]], [prompt]]);
  const { logits: plain } = await logitsInBrowser(browser, site, folder, uncached, false);
  for (const onGpu of [false, true]) {
    const { logits } = await logitsInBrowser(browser, site, folder, passes, onGpu);
    for (const index of passes.keys()) {
      const gap = gapToTop(logits[index], [...plain[2 * index + 1].entries()]);
      assert.ok(gap < 1e-3, `pass ${index} is off by ${gap}, with onGpu ${onGpu}`);
    }
  }
});

for (const onGpu of [false, true]) {
  test(`${onGpu ? "on WebGPU" : "on the CPU"}, a tiny Qwen2 has PyTorch's logits`, needsShared, async () => {
    const folder = join(SHARED, "reference/qwen2-tiny");
    const cases = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
    const middle = cases.at(-2);
    const passes = [
      ...cases.map(({ ids }) => [ids]),
      [middle.ids, 100],
      [[...middle.ids.slice(0, 200), 1, 2]],
      [middle.ids],
    ];
    const { logits } = await logitsInBrowser(browser, site, folder, passes, onGpu);
    for (const [index, expected] of [...cases, middle, undefined, middle].entries())
      if (expected) assert.ok(gapToTop(logits[index], expected.top10) < 1e-3, `pass ${index}`);
  });
}
