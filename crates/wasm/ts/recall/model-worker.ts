// Holds one copy of a model, in a browser's worker or in one of Node's. `model-thread.ts` is the other side.
import { compiled } from "../assets.js";
import { messageOf } from "../errors.js";
import * as llm from "../generated/llm.js";
import { hasFileSystem, node } from "../platform.js";
import { blobOf, type StoredFile } from "./model-files.js";
import type { Order, Report } from "./model-thread.js";

/** The format's own limit. */
const MAX_HEADER_BYTES = 100e6;

const port = hasFileSystem ? node("worker_threads").parentPort! : globalThis;
const report = (message: Report): void =>
  (port as { postMessage(message: Report): void }).postMessage(message);
const ready = compiled("llm").then((module) => llm.default({ module_or_path: module }));
let model: llm.Model;

Object.assign(globalThis, {
  reportPanic: (message: string) => report({ failure: `The model stopped: ${message}` }),
});

async function headerOf(file: Blob): Promise<{ json: string; end: number }> {
  const size =
    file.size < 8
      ? Infinity
      : Number(new DataView(await file.slice(0, 8).arrayBuffer()).getBigUint64(0, true));
  if (size > Math.min(MAX_HEADER_BYTES, file.size - 8))
    throw new Error(
      "The weights are not in the safetensors format. A folder cloned without Git LFS holds only pointers to them.",
    );
  return { json: await file.slice(8, 8 + size).text(), end: 8 + size };
}

async function load(config: string, weights: StoredFile[], onGpu: boolean): Promise<void> {
  const files = await Promise.all(weights.map(blobOf));
  const headers = await Promise.all(files.map(headerOf));
  const loader = await llm.Loader.open(
    config,
    headers.map(({ json }) => json),
    onGpu,
  );
  const reads = JSON.parse(loader.reads()) as { file: number; start: number; end: number }[];
  const total = reads.reduce((sum, { start, end }) => sum + end - start, 0);
  let done = 0;
  for (const [index, { file, start, end }] of reads.entries()) {
    const offset = headers[file]!.end;
    loader.add(index, new Uint8Array(await files[file]!.slice(offset + start, offset + end).arrayBuffer()));
    report({ progress: (done += end - start) / total });
  }
  model = loader.finish();
}

async function obey(order: Order): Promise<unknown> {
  const { memory } = await ready;
  if ("describe" in order)
    return {
      ...(JSON.parse(llm.describe(order.describe, order.tokens)) as object),
      heapBytes: memory.buffer.byteLength,
    };
  if ("load" in order) return load(order.load, order.weights, order.onGpu);
  return "next" in order ? model.next(order.next) : model.logits(order.logits, order.chunk);
}

(port as EventTarget).addEventListener("message", (event) => {
  obey((event as MessageEvent<Order>).data).then(
    (result) => report({ result }),
    (error: unknown) =>
      report({
        failure:
          error instanceof WebAssembly.RuntimeError ? "The model ran out of memory." : messageOf(error),
      }),
  );
});
