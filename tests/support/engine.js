// The model's engine alone, in Node or in Chromium.
import { readFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { ModelThread } from "../../dist/lib/recall/model-thread.js";

const weightsIn = async (folder) =>
  (await readdir(folder)).filter((name) => name.endsWith(".safetensors")).map((name) => join(folder, name));
const configIn = (folder) => readFileSync(join(folder, "config.json"), "utf8");

/** Each pass is `[tokens, chunk]`, and has the cache that the one before left. */
export async function logitsInNode(folder, passes) {
  const [thread, logits] = [new ModelThread(), []];
  try {
    await thread.load(configIn(folder), await weightsIn(folder), false);
    for (const pass of passes) logits.push([...(await thread.logits(...pass))]);
    return { logits };
  } finally {
    thread.close();
  }
}

export async function logitsInBrowser(browser, site, folder, passes, onGpu) {
  const page = await browser.newPage();
  try {
    await page.goto(`${site.url}lab.html`);
    const input = await page.evaluateHandle(() =>
      Object.assign(document.createElement("input"), { type: "file", multiple: true }),
    );
    await page.evaluate((element) => document.documentElement.append(element), input);
    await input.setInputFiles(await weightsIn(folder));
    const run = async (order) => {
      const [thread, logits] = [new (await import("./lib/recall/model-thread.js")).ModelThread(), []];
      await thread.load(order.config, [...order.input.files], order.onGpu);
      for (const pass of order.passes) logits.push([...(await thread.logits(...pass))]);
      return { logits, heapBytes: (await thread.describe(order.config, 1)).heapBytes };
    };
    return await page.evaluate(run, { config: configIn(folder), input, passes, onGpu });
  } finally {
    await page.close();
  }
}

export const largestGap = (a, b) =>
  a.reduce((gap, value, index) => Math.max(gap, Math.abs(value - b[index])), 0);

/** The largest gap to PyTorch's ten highest logits. */
export const gapToTop = (logits, top10) =>
  Math.max(...top10.map(([token, logit]) => Math.abs(logits[token] - logit)));
