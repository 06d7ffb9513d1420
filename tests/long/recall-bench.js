// Trials a second in Chromium, beside wllama and transformers.js. docs/lab.md says how FOLDER is made.
// usage: node tests/long/recall-bench.js FOLDER [ENGINE,ENGINE] [THREADS,THREADS]
import { createReadStream, statSync } from "node:fs";
import { extname, join } from "node:path";
import { planOf, presets } from "../../dist/lib/recall/experiments.js";
import { launch, listen, TYPES } from "../support/browser.js";
import { ROOT } from "../support/project.js";

const [folder, engines = "ctxscope,wllama,transformers", threadCounts = "1,2"] = process.argv.slice(2);
const ROOTS = {
  dist: join(ROOT, "dist"),
  tests: join(ROOT, "tests"),
  models: folder,
  peers: join(folder, "node_modules"),
};
/** Without these the peers have one thread. */
const ISOLATED = {
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-embedder-policy": "require-corp",
};

const server = await listen(({ url }, response) => {
  const [, root, ...rest] = url.split("/");
  const path = join(ROOTS[root] ?? folder, ...rest);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile())
    return response.writeHead(url === "/" ? 200 : 404, { ...ISOLATED, "content-type": "text/html" }).end();
  const type = TYPES[extname(path).replace(".mjs", ".js")] ?? "application/octet-stream";
  return createReadStream(path).pipe(
    response.writeHead(200, { ...ISOLATED, "content-type": type, "content-length": stats.size }),
  );
});

/** The peers are given the text that the ChatML template of SmolLM2 and Qwen makes. */
async function planned(name, changes) {
  const plan = await planOf(
    { directory: { ...(await presets()).find((preset) => preset.name === name), ...changes } },
    { count: () => 0 },
  );
  for (const trial of plan.groups.flat()) {
    const turns = trial.messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`);
    trial.prompt = `${turns.join("")}<|im_start|>assistant\n${trial.answerPrefix}`;
  }
  return plan;
}

const warmUp = await planned("quick", { trials: 2, records: [2], depths: 1, seed: 9 });
const plans = {
  position: await planned("position", { trials: 2, seed: 7 }),
  quick: await planned("quick", { trials: 2, seed: 7 }),
};
const digits = (answer) => /\d+/.exec(answer)?.[0];

for (const threads of threadCounts.split(",").map(Number)) {
  let ours;
  for (const engine of engines.split(",")) {
    const browser = await launch();
    const page = await browser.newPage();
    await page.goto(server.url);
    const run = async (order) => {
      const answer = await (await import("/tests/long/recall-peers.js"))[order.engine](order.threads);
      await answer(order.warmUp);
      const results = {};
      for (const [name, plan] of Object.entries(order.plans)) {
        const [start, answers] = [performance.now(), await answer(plan)];
        results[name] = { answers, rate: (answers.length * 1000) / (performance.now() - start) };
      }
      return results;
    };
    const results = await page.evaluate(run, { engine, threads, warmUp, plans });
    await browser.close();
    ours ??= results;
    for (const [name, { answers, rate }] of Object.entries(results)) {
      const same = answers.filter(
        (answer, index) => digits(answer) === digits(ours[name].answers[index]),
      ).length;
      console.log(
        `| ${name} | ${threads} | ${engine} | ${rate.toFixed(3)} | ${(ours[name].rate / rate).toFixed(2)}x | ${same} of ${answers.length} |`,
      );
    }
  }
}
server.close();
