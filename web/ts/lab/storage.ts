// What the lab keeps in the browser: models, and results without the user's own text. Keys never are.
import type { RecallRun } from "../lib/generated/types.js";
import type { FileCache } from "../lib/recall/model-files.js";
import { describe } from "../lib/recall/runner.js";

/** The names hold the formats' versions. */
const [MODELS, RUNS] = ["ctxscope-models-v1", "ctxscope-recall-v1"];
const keyOf = (name: string): string => `https://ctxscope.invalid/${encodeURIComponent(name)}`;

function open(name: string): Promise<Cache> {
  return (
    globalThis.caches?.open(name) ??
    Promise.reject(new Error("this page is not served securely, so it has no storage"))
  );
}

export function modelCache(model: string): FileCache {
  return {
    get: async (name) => (await (await open(MODELS)).match(keyOf(`${model}/${name}`)))?.blob(),
    put: async (name, body) => (await open(MODELS)).put(keyOf(`${model}/${name}`), new Response(body)),
  };
}

async function entries(name: string): Promise<readonly Response[]> {
  return (await open(name).catch(() => undefined))?.matchAll() ?? [];
}

export async function modelBytes(): Promise<number> {
  const blobs = await Promise.all((await entries(MODELS)).map((entry) => entry.blob()));
  return blobs.reduce((sum, { size }) => sum + size, 0);
}

export async function clearModels(): Promise<void> {
  await globalThis.caches?.delete(MODELS);
}

/** Each as JSON. */
export async function savedRuns(): Promise<string[]> {
  return Promise.all((await entries(RUNS)).map((entry) => entry.text()));
}

export async function saveRun(run: RecallRun): Promise<void> {
  await (
    await open(RUNS)
  ).put(keyOf(run.started), Response.json(run.isPrivate ? (await describe(run)).run : run));
}

export async function deleteRun(started: string): Promise<void> {
  await (await open(RUNS)).delete(keyOf(started));
}
