// The runs that the viewer can open, wherever their files are.
import type { Dropped } from "./browser.js";
import { requestsIn } from "./lib/cache.js";
import type { Served, ServedFile } from "./lib/cli/served.js";
import { groupIntoRuns, LOG_NAME } from "./lib/discover.js";
import type { HostFile } from "./lib/engine.js";
import { joinedFile, memoryFile } from "./lib/files.js";
import { inPlace, opened, type Located } from "./lib/folder/located.js";
import { readAsset } from "./lib/platform.js";
import type { ReplayOptions } from "./lib/replay.js";
import { unpacked } from "./lib/unpack.js";

export interface Candidate {
  label: string;
  /** For one run of a folder. */
  located?: Located[];
  synthetic?: boolean;
  /** It is two requests, to be compared. */
  pair?: boolean;
  /** It opens on a replay with these options. */
  replay?: ReplayOptions;
  /** Copies its files into memory. */
  load(): Promise<HostFile[]>;
  /** For files that may grow: gives them again if they have changed since they were last given. */
  refresh?(): Promise<HostFile[] | undefined>;
}

export interface Offer {
  candidates: Candidate[];
  /** Why other files cannot be read. */
  problems: string[];
}

/** The most that any provider takes. */
const MAX_REQUEST_BYTES = 100e6;
const ONLY_APPENDED = /\.(jsonl|ndjson|log)$/i;

const only = (candidate: Candidate): Offer => ({ candidates: [candidate], problems: [] });

async function asTwoRequests(files: HostFile[]): Promise<HostFile[] | undefined> {
  if (files.length !== 2 || files.some(({ size }) => size > MAX_REQUEST_BYTES)) return undefined;
  const counts = await Promise.all(files.map((file) => requestsIn(file).catch(() => 0)));
  return counts.every((requests) => requests === 1)
    ? Promise.all(files.map((file) => unpacked(file)))
    : undefined;
}

export async function droppedRuns(dropped: Dropped[]): Promise<Offer> {
  // A file that was chosen by itself is tried whatever its name.
  const logs = dropped
    .filter(({ path }) => !path.includes("/") || LOG_NAME.test(path))
    .map(({ path, file }) => ({ name: path, size: file.size, modified: file.lastModified, blob: file }));
  const isLoose = logs.length === 2 && logs.every(({ name }) => !name.includes("/"));
  const pair =
    isLoose &&
    (await asTwoRequests(
      logs.toSorted((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true })).map(inPlace),
    ));
  if (pair) {
    const label = pair.map(({ name }) => name).join(" → ");
    return only({ label, pair: true, load: async () => [joinedFile(label, pair)] });
  }
  const { runs, problems } = logs.length === 1 ? { runs: [logs], problems: [] } : await groupIntoRuns(logs);
  return {
    problems,
    candidates: runs.map((located) => ({
      label: located[0]!.name,
      located,
      load: () => Promise.all(located.map(opened)),
    })),
  };
}

const servedUrl = (path: string): URL => new URL(`served/${path}`, import.meta.url);
const servedJson = async <T>(path: string): Promise<T> =>
  JSON.parse(new TextDecoder().decode(await readAsset(servedUrl(path)))) as T;

function servedRun(first: ServedFile[], run: number): Candidate {
  let held: { seen: string; size: number; chunks: Uint8Array[] }[] = [];
  const refresh = async (): Promise<HostFile[] | undefined> => {
    const files = await servedJson<ServedFile[]>(`${run}/files.json`);
    const marks = files.map(({ size, modified }) => `${size} ${modified}`);
    if (marks.every((seen, index) => seen === held[index]?.seen)) return undefined;
    const fetched = async ({ name, size }: ServedFile, index: number): Promise<(typeof held)[number]> => {
      const old = held[index];
      if (old && old.seen === marks[index]) return old;
      const start = old && old.size <= size && ONLY_APPENDED.test(name) ? old : { size: 0, chunks: [] };
      const more = await readAsset(servedUrl(`${run}/${index}?from=${start.size}`));
      return { seen: marks[index]!, size: start.size + more.length, chunks: [...start.chunks, more] };
    };
    held = await Promise.all(files.map(fetched));
    return held.map(({ chunks }, index) => memoryFile(files[index]!.name.split("/").at(-1)!, chunks));
  };
  const located = first.map((file, index) => ({ ...file, url: servedUrl(`${run}/${index}`).href }));
  return { label: first[0]!.name, located, load: async () => ((held = []), (await refresh())!), refresh };
}

/** What `ctxscope view PATH` offers. */
export async function servedRuns(): Promise<Offer> {
  const { runs, problems } = await servedJson<Served>("runs.json");
  return { problems, candidates: runs.map(servedRun) };
}

export function sampleRun(): Offer {
  return only({
    label: "Sample session",
    synthetic: true,
    load: async () => [await (await import("./sample.js")).sampleFile()],
  });
}

export async function exampleRun(): Promise<Offer> {
  const { EXAMPLE_OPTIONS, exampleFile } = await import("./lib/example.js");
  return only({
    label: "40-turn example",
    synthetic: true,
    replay: EXAMPLE_OPTIONS,
    load: async () => [exampleFile()],
  });
}
