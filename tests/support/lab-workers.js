// The lab's workers without its page, spoken to as gloo does.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Runs in the page. A worker's outputs come with the size of its WebAssembly memory. */
function defineStartWorker() {
  globalThis.startWorker = async (script, cores = navigator.hardwareConcurrency) => {
    const loader = `
      Object.defineProperty(navigator, "hardwareConcurrency", { value: ${cores} });
      let memory;
      const post = postMessage;
      postMessage = (message) => post({ message, heapBytes: memory?.buffer.byteLength });
      ({ memory } = await (await import("${new URL(script, location.href)}")).default());`;
    const address = URL.createObjectURL(new Blob([loader], { type: "text/javascript" }));
    const worker = new Worker(address, { type: "module", name: new URL(".", location.href).href });
    const messages = new ReadableStream({
      start(queue) {
        worker.addEventListener("message", ({ data }) => queue.enqueue(data));
        worker.addEventListener("error", ({ message }) =>
          queue.error(new Error(`${script} failed: ${message}`)),
        );
      },
    }).getReader();
    // The first says that it has loaded.
    await messages.read();
    return {
      send: (input) => worker.postMessage({ ProcessInput: [0, input] }),
      async next() {
        const { message, heapBytes } = (await messages.read()).value;
        return { output: message.ProcessOutput[1], heapBytes };
      },
    };
  };
}

/** Gives the page `startWorker`, and returns a handle to the files as it sees them. */
export async function prepare(page, paths) {
  await page.evaluate(defineStartWorker);
  const input = await page.evaluateHandle(() =>
    document.documentElement.appendChild(
      Object.assign(document.createElement("input"), { type: "file", multiple: true }),
    ),
  );
  await input.setInputFiles(paths);
  return input.evaluateHandle(({ files }) => [...files]);
}

/** Runs in the page. */
async function runPasses({ config, weights, onGpu, passes }) {
  const worker = await globalThis.startWorker("lab-model.js");
  const ask = async (order) => {
    worker.send(order);
    let report = await worker.next();
    while (report.output.Progress !== undefined) report = await worker.next();
    if (report.output.Failed) throw new Error(report.output.Failed);
    return report;
  };
  await ask({ Load: { config, weights, on_gpu: onGpu } });
  const reports = [];
  for (const [tokens, chunk] of passes) reports.push(await ask({ Logits: { tokens, chunk } }));
  return { logits: reports.map(({ output }) => output.Logits), heapBytes: reports.at(-1).heapBytes };
}

/** Each pass is `[tokens, chunk]`, and has the cache that the one before left. */
export async function logitsInBrowser(browser, site, folder, passes, onGpu) {
  const page = await browser.newPage();
  try {
    await page.goto(`${site.url}lab.html`);
    const names = readdirSync(folder).filter((name) => name.endsWith(".safetensors"));
    const weights = await prepare(
      page,
      names.map((name) => join(folder, name)),
    );
    const config = readFileSync(join(folder, "config.json"), "utf8");
    return await page.evaluate(runPasses, { config, weights, onGpu, passes });
  } finally {
    await page.close();
  }
}

/** The largest gap to PyTorch's ten highest logits. */
export const gapToTop = (logits, top10) =>
  Math.max(...top10.map(([token, logit]) => Math.abs(logits[token] - logit)));
