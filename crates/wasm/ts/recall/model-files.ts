// A model's files, from a folder or from the Hugging Face hub through a cache.
import { CtxscopeError, messageOf } from "../errors.js";
import { HUB_ID, TOKENIZER_FILES } from "../open-model.js";
import { node } from "../platform.js";
import type { Progress } from "./answerer.js";

/** A path stands for a file on disk, which can be handed to another thread where a Blob of it cannot. */
export type StoredFile = Blob | string;

export interface ModelFiles {
  id: string;
  revision: string | null;
  config: string;
  /** What `load` has to download. */
  missingBytes: number;
  load(progress: Progress): Promise<Map<string, StoredFile>>;
}

export interface FileCache {
  get(name: string): Promise<StoredFile | undefined>;
  /** Stores all of it or nothing. */
  put(name: string, body: ReadableStream<Uint8Array>): Promise<void>;
}

export interface Hub {
  url: string;
  token?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** Saved beside a model's files, so that they all are of one revision, and are used without the network. */
interface Manifest {
  version: 1;
  revision: string | null;
  config: string;
  sizes: Record<string, number>;
}

const MANIFEST = "ctxscope-manifest.json";
const INDEX = "model.safetensors.index.json";
const SMALL_FILES = [...TOKENIZER_FILES, "generation_config.json"];

export async function blobOf(file: StoredFile): Promise<Blob> {
  return typeof file === "string" ? node("fs").openAsBlob(file) : file;
}

export const isWeights = (name: string): boolean => /^model(-[\w-]+)?\.safetensors$/.test(name);

function checkPresent(id: string, names: string[]): void {
  const lacking =
    ["config.json", "tokenizer.json"].find((name) => !names.includes(name)) ??
    (!names.some(isWeights) && "model.safetensors");
  if (lacking) throw new CtxscopeError("unreadable", `${id} has no ${lacking}, so it cannot be run.`);
}

export async function fromFolder(id: string, files: Map<string, StoredFile>): Promise<ModelFiles> {
  checkPresent(id, [...files.keys()]);
  return {
    id,
    revision: null,
    config: await (await blobOf(files.get("config.json")!)).text(),
    missingBytes: 0,
    load: async () => files,
  };
}

export async function fromHub(id: string, hub: Hub, cache: FileCache): Promise<ModelFiles> {
  if (!HUB_ID.test(id))
    throw new CtxscopeError("badInput", `${id} is neither a model's folder nor a hub ID.`);
  const ask = async (name: string, revision: string | null, method = "GET"): Promise<Response> => {
    const headers: Record<string, string> = hub.token ? { authorization: `Bearer ${hub.token}` } : {};
    const url = `${hub.url.replace(/\/+$/, "")}/${id}/resolve/${revision ?? "main"}/${name}`;
    const response = await fetch(url, { method, headers, signal: hub.signal ?? null }).catch(
      (cause: unknown) => {
        throw new CtxscopeError("unreadable", `The hub cannot be reached for ${id}: ${messageOf(cause)}.`, {
          cause,
        });
      },
    );
    if (response.ok || (response.status === 404 && name !== "config.json")) return response;
    throw new CtxscopeError(
      "unreadable",
      `The hub answered ${response.status} for ${id}. Check the ID; a gated model needs a token, or can be opened as a folder.`,
    );
  };
  const survey = async (): Promise<Manifest> => {
    const { headers, url: resolved } = await ask("config.json", null, "HEAD");
    const revision = /\b[0-9a-f]{40}\b/.exec(headers.get("x-repo-commit") ?? resolved)?.[0] ?? null;
    const sizes = async (names: string[]): Promise<[string, number][]> => {
      const heads = await Promise.all(names.map((name) => ask(name, revision, "HEAD")));
      return heads.flatMap((head, index) =>
        head.ok ? [[names[index]!, Number(head.headers.get("content-length"))]] : [],
      );
    };
    const found = await sizes([...SMALL_FILES, "model.safetensors"]);
    const index = found.some(([name]) => isWeights(name)) ? undefined : await ask(INDEX, revision);
    const shards = index?.ok
      ? Object.values(((await index.json()) as { weight_map: Record<string, string> }).weight_map)
      : [];
    found.push(...(await sizes([...new Set(shards)].filter(isWeights))));
    checkPresent(id, ["config.json", ...found.map(([name]) => name)]);
    return {
      version: 1,
      revision,
      config: await (await ask("config.json", revision)).text(),
      sizes: Object.fromEntries(found),
    };
  };

  const saved = await cache.get(MANIFEST);
  const manifest = saved ? (JSON.parse(await (await blobOf(saved)).text()) as Manifest) : await survey();
  const names = Object.keys(manifest.sizes);
  const held = await Promise.all(names.map((name) => cache.get(name)));
  const missing = names.filter((_, index) => !held[index]);
  const missingBytes = missing.reduce((sum, name) => sum + manifest.sizes[name]!, 0);
  const load = async (progress: Progress): Promise<Map<string, StoredFile>> => {
    let received = 0;
    try {
      if (!saved) await cache.put(MANIFEST, new Blob([JSON.stringify(manifest)]).stream());
      for (const name of missing) {
        const response = await ask(name, manifest.revision);
        if (!response.ok) throw new Error(`${name} is gone from the hub`);
        const counted = new TransformStream<Uint8Array, Uint8Array>({
          transform(chunk, output) {
            progress(`Downloading ${id}`, Math.min(1, (received += chunk.length) / missingBytes));
            output.enqueue(chunk);
          },
        });
        await cache.put(name, response.body!.pipeThrough(counted));
      }
    } catch (cause) {
      const isFull =
        cause instanceof Error &&
        (cause.name === "QuotaExceededError" || ("code" in cause && cause.code === "ENOSPC"));
      const what = isFull
        ? "There is no room to store it. Clear the saved models, or free some space"
        : `The download was interrupted (${messageOf(cause)}). Run again to fetch the files that are missing`;
      throw new CtxscopeError("unreadable", `${id} could not be downloaded. ${what}.`, { cause });
    }
    return new Map(await Promise.all(names.map(async (name) => [name, (await cache.get(name))!] as const)));
  };
  return { id, revision: manifest.revision, config: manifest.config, missingBytes, load };
}
