// Times the viewer in Chromium.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { drop, hostSite, launch } from "../support/browser.js";
import { press } from "../support/page.js";
import { corpus, folderWith, quantile, ROOT, sum } from "../support/project.js";
import { grown } from "./grow.js";
import { longSession } from "./long-session.js";

const RUNS = 5;
const [browser, site] = await Promise.all([launch(), hostSite()]);
const row = (name, samples) => console.log(`| ${name} | ${quantile(samples, 0.5).toFixed(0)} ms |`);

async function opened(path) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  page.setDefaultTimeout(300_000);
  await page.goto(site.url, { waitUntil: "networkidle" });
  return [page, path && (await Promise.all([page.evaluate(watchDrop), drop(page, path)]))[0]];
}

/** Runs in the page: when each stage was first drawn after the drop, and the longest time without a frame. */
function watchDrop() {
  return new Promise((resolve) => {
    const watch = () => {
      const [start, seen] = [performance.now(), { longestFrame: 0 }];
      const frame = (previous) =>
        requestAnimationFrame(() => {
          const now = performance.now();
          seen.longestFrame = Math.max(seen.longestFrame, now - previous);
          if (document.querySelector(".plot path")) seen.firstChart ??= now - start;
          if (document.querySelector(".chart")) seen.allBuckets ??= now - start;
          if (document.querySelector(".call")) resolve(seen);
          else frame(now);
        });
      frame(start);
    };
    addEventListener("drop", watch, { capture: true });
  });
}

/** From the event to the first frame in which `selector` has changed. */
async function timed(page, event, selector, act) {
  await page.evaluate(
    ([type, changing]) => {
      const shown = () => document.querySelector(changing)?.innerHTML;
      const watch = async (resolve) => {
        const [start, before] = [performance.now(), shown()];
        while (shown() === before) await new Promise(requestAnimationFrame);
        setTimeout(() => resolve(performance.now() - start));
      };
      globalThis.elapsed = new Promise((resolve) =>
        addEventListener(type, () => watch(resolve), { capture: true, once: true }),
      );
    },
    [event, selector],
  );
  await act();
  const time = await page.evaluate(() => globalThis.elapsed);
  await page.waitForTimeout(500);
  return time;
}

async function repeated(name, once) {
  const samples = [];
  for (let run = 0; run < RUNS; run++) samples.push(await once(run));
  row(name, samples);
}

await (await opened())[0].close();
const sizes = [...new Set(site.requested)].map((name) => [
  name,
  gzipSync(readFileSync(join(ROOT, "dist", name))).length / 1000,
]);
const kilobytes = (isEngine) =>
  sum(sizes.filter(([name]) => name.startsWith("worker") === isEngine).map(([, size]) => size)).toFixed(0);
console.log(
  `| First load, gzipped: the page, and then the engine | ${kilobytes(false)} + ${kilobytes(true)} KB |`,
);

const [large, drops] = [grown(corpus("claude-code/v2.0.55-flat-agent/session.jsonl"), 100), []];
for (let run = 0; run < RUNS; run++) {
  const [page, seen] = await opened(large);
  drops.push(seen);
  await page.close();
}
const STAGES = {
  firstChart: "the first chart",
  allBuckets: "every call's buckets",
  longestFrame: "the longest frame meanwhile",
};
for (const [key, name] of Object.entries(STAGES))
  row(
    `100 MB: ${name}`,
    drops.map((seen) => seen[key]),
  );

const file = (calls) => join(folderWith({ "log.jsonl": longSession(calls, "long") }), "log.jsonl");
const [many] = await opened(file(50_000));
await many.locator(".plot").focus();
await repeated("50,000 calls: select", () =>
  timed(many, "keydown", ".call h2", () => many.keyboard.press("ArrowLeft")),
);
await repeated("50,000 calls: zoom", () => timed(many, "keydown", ".chart", () => many.keyboard.press("+")));
await press(many, "Search");
await repeated("50,000 calls: search", async (run) => {
  await many.getByRole("searchbox").fill(`step ${run + 1}2345`);
  return timed(many, "keydown", ".search table, .search p", () => many.keyboard.press("Enter"));
});
await many.close();

const [replayed] = await opened(grown(corpus("claude-code/v2.0.55-flat-agent/session.jsonl"), 10));
await press(replayed, "Replay policies");
await replayed.locator(".replay-columns table").first().waitFor();
await repeated("1,000 calls: another budget for every policy", async (run) => {
  await replayed.getByLabel("Budget").fill(`${100 + 10 * run}k`);
  return timed(replayed, "keydown", ".replay-columns tbody", () => replayed.keyboard.press("Enter"));
});
await replayed.getByRole("slider").focus();
await repeated("1,000 calls: another setting of one policy", () =>
  timed(replayed, "keydown", ".replay-columns tbody", () => replayed.keyboard.press("ArrowRight")),
);
await Promise.all([browser.close(), site.close()]);
