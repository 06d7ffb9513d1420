// Open models' tokenizer files: taken from a drop, and kept in the browser's cache. Transcripts never are.
import { loadOpenModel, TOKENIZER_FILES, type TokenizerFiles } from "./lib/open-model.js";
import type { Dropped } from "./browser.js";

/** The name holds the format's version. An entry is the JSON of `TokenizerFiles`. */
const CACHE = "ctxscope-tokenizers-v1";
const KEY_PREFIX = new URL("tokenizers/", import.meta.url).href;

/** A page served over plain HTTP, or in some private windows, has no cache. */
async function cache(): Promise<Cache | undefined> {
  return globalThis.caches?.open(CACHE).catch(() => undefined);
}

export async function savedNames(): Promise<string[]> {
  const keys = (await (await cache())?.keys()) ?? [];
  return keys
    .filter(({ url }) => url.startsWith(KEY_PREFIX))
    .map(({ url }) => decodeURIComponent(url.slice(KEY_PREFIX.length)));
}

export async function load(name: string): Promise<TokenizerFiles> {
  const entry = await (await cache())?.match(KEY_PREFIX + encodeURIComponent(name));
  if (!entry) throw new Error(`The tokenizer ${name} is no longer saved. Drop its files again.`);
  return (await entry.json()) as TokenizerFiles;
}

export async function forgetAll(): Promise<void> {
  await globalThis.caches?.delete(CACHE);
}

/** The tokenizer among dropped files, if there is one. It is saved once it has loaded. */
export async function adopt(
  dropped: Dropped[],
): Promise<{ name: string; files: TokenizerFiles } | undefined> {
  const folder = dropped
    .find(({ file }) => file.name === "tokenizer.json")
    ?.path.slice(0, -"tokenizer.json".length);
  if (folder === undefined) return undefined;
  const own = dropped.filter(({ path }) => TOKENIZER_FILES.some((name) => path === folder + name));
  const texts = await Promise.all(own.map(async ({ file }) => [file.name, await file.text()]));
  const files = Object.fromEntries(texts) as TokenizerFiles;
  await loadOpenModel(files);
  const name =
    folder.split("/").at(-2) ?? `tokenizer.json (${(files["tokenizer.json"].length / 1e6).toFixed(2)} MB)`;
  // A full quota costs only the saving.
  await (
    await cache()
  )
    ?.put(KEY_PREFIX + encodeURIComponent(name), Response.json(files))
    .catch(() => undefined);
  return { name, files };
}
