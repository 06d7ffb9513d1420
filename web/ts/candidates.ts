// The runs that the viewer can open, wherever their files are.
import { requestsIn } from "./lib/cache.js";
import type { ServedFile } from "./lib/cli/view.js";
import { groupIntoRuns, LOG_NAME } from "./lib/discover.js";
import type { HostFile } from "./lib/engine.js";
import { blobFile, joinedFile, memoryFile } from "./lib/files.js";
import { readAsset } from "./lib/platform.js";
import type { ReplayOptions } from "./lib/replay.js";
import type { Dropped } from "./browser.js";

export interface Candidate {
  label: string;
  synthetic?: boolean;
  /** It is two requests, to be compared. */
  pair?: boolean;
  /** It opens on a replay with these options. */
  replay?: ReplayOptions;
  /** Why other files of the same drop could not be read. */
  problems?: string[];
  /** Copies its files into memory. */
  load(): Promise<HostFile[]>;
}

/** The most that any provider takes. */
const MAX_REQUEST_BYTES = 100e6;

/** Only workers have it, and this file is checked against a page's types. */
declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

function labelOf({ name, size, modified }: ServedFile, isOneOfMany: boolean): string {
  if (!isOneOfMany) return name;
  const when = new Date(modified).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return `${when} · ${(size / 1e6).toFixed(size < 1e5 ? 2 : 1)} MB · ${name}`;
}

async function areTwoRequests(files: HostFile[]): Promise<boolean> {
  if (files.length !== 2 || files.some(({ size }) => size > MAX_REQUEST_BYTES)) return false;
  const counts = await Promise.all(files.map((file) => requestsIn(file).catch(() => 0)));
  return counts.every((requests) => requests === 1);
}

export async function droppedRuns(dropped: Dropped[]): Promise<Candidate[]> {
  // A file that was chosen by itself is tried whatever its name.
  const logs = dropped.filter(({ path }) => !path.includes("/") || LOG_NAME.test(path));
  const peekable = logs
    .toSorted((a, b) => a.path.localeCompare(b.path, undefined, { numeric: true }))
    .map(({ path, file }) => ({
      name: path,
      size: file.size,
      modified: file.lastModified,
      file,
      read: (offset: number, into: Uint8Array): void => {
        into.set(
          new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.slice(offset, offset + into.length))),
        );
      },
    }));
  if (await areTwoRequests(peekable)) {
    const label = peekable.map(({ name }) => name).join(" → ");
    return [{ label, pair: true, load: () => Promise.resolve([joinedFile(label, peekable)]) }];
  }
  const { runs, problems } =
    peekable.length === 1 ? { runs: [peekable], problems: [] } : await groupIntoRuns(peekable);
  return runs.map((files) => ({
    label: labelOf(files[0]!, runs.length > 1),
    problems,
    load: () =>
      Promise.all(files.map(({ file }) => blobFile(file.name, file))).catch((cause: unknown) => {
        throw new Error(`${files[0]!.name} has changed or gone since it was chosen. Open it again.`, {
          cause,
        });
      }),
  }));
}

/** What `ctxscope view PATH` offers. */
export async function servedRuns(): Promise<Candidate[]> {
  const served = (path: string): Promise<Uint8Array> => readAsset(new URL(`served/${path}`, import.meta.url));
  const runs = JSON.parse(new TextDecoder().decode(await served("runs.json"))) as ServedFile[][];
  return runs.map((files, run) => ({
    label: labelOf(files[0]!, runs.length > 1),
    load: () =>
      Promise.all(files.map(async ({ name }, file) => memoryFile(name, [await served(`${run}/${file}`)]))),
  }));
}

export function sampleRun(): Candidate {
  return {
    label: "Sample session",
    synthetic: true,
    load: async () => [await (await import("./sample.js")).sampleFile()],
  };
}

export async function exampleRun(): Promise<Candidate> {
  const { EXAMPLE_OPTIONS, exampleFile } = await import("./lib/example.js");
  return {
    label: "40-turn example",
    synthetic: true,
    replay: EXAMPLE_OPTIONS,
    load: async () => [exampleFile()],
  };
}
