// Trials a second in Chromium, beside wllama and transformers.js. docs/lab.md says how FOLDER is made.
// usage: node tests/long/recall-bench.js FOLDER [ENGINE,ENGINE] [THREADS,THREADS]
import { createReadStream, statSync } from "node:fs";
import { extname, join } from "node:path";
import { launch, listen, TYPES } from "../support/browser.js";
import { prepare } from "../support/lab-workers.js";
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
    return response
      .writeHead(url === "/dist/" ? 200 : 404, { ...ISOLATED, "content-type": "text/html" })
      .end();
  const type = TYPES[extname(path).replace(".mjs", ".js")] ?? "application/octet-stream";
  return createReadStream(path).pipe(
    response.writeHead(200, { ...ISOLATED, "content-type": type, "content-length": stats.size }),
  );
});

const directory = (name, records, depths, seed) => ({
  name,
  records: [records],
  depths,
  withFiller: false,
  trials: 2,
  seed,
});
const DIRECTORIES = {
  warmUp: directory("quick", 2, 1, 9),
  position: directory("position", 25, 9, 7),
  quick: directory("quick", 10, 3, 7),
};
const MODEL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

/** The peers are given the text that the ChatML template of SmolLM2 and Qwen makes. */
function promptOf({ messages, answerPrefix }) {
  const turns = messages.map(({ role, content }) => `<|im_start|>${role}\n${content}<|im_end|>\n`);
  return `${turns.join("")}<|im_start|>assistant\n${answerPrefix}`;
}

/** Runs in the page. */
async function answerAll({ engine, threads, files, experiments }) {
  const answer = await (await import("/tests/long/recall-peers.js"))[engine](threads, files);
  const runs = {};
  for (const [name, experiment] of Object.entries(experiments)) runs[name] = await answer(experiment);
  return runs;
}

async function measure(engine, threads, experiments) {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.goto(`${server.url}/dist/`);
    const files = await prepare(
      page,
      MODEL_FILES.map((name) => join(folder, "source", name)),
    );
    return await page.evaluate(answerAll, { engine, threads, files, experiments });
  } finally {
    await browser.close();
  }
}

const digits = ({ answer }) => /\d+/.exec(answer)?.[0];

function print(engine, threads, runs, ours) {
  for (const name of ["position", "quick"]) {
    const { results, ms } = runs[name];
    const same = results.filter(
      (result, index) => digits(result) === digits(ours[name].results[index]),
    ).length;
    const [rate, ratio] = [(results.length * 1000) / ms, ms / ours[name].ms];
    console.log(
      `| ${name} | ${threads} | ${engine} | ${rate.toFixed(3)} | ${ratio.toFixed(2)}x | ${same} of ${results.length} |`,
    );
  }
}

for (const threads of threadCounts.split(",").map(Number)) {
  const ours = await measure("ctxscope", threads, DIRECTORIES);
  print("ctxscope", threads, ours, ours);
  const prompts = Object.fromEntries(
    Object.entries(ours).map(([name, { results }]) => [name, results.map(promptOf)]),
  );
  for (const peer of engines.split(",").filter((name) => name !== "ctxscope"))
    print(peer, threads, await measure(peer, threads, prompts), ours);
}
server.close();
