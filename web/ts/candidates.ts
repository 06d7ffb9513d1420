// The runs that the viewer can open, wherever their files are.
import type { ServedFile } from "./lib/cli/view.js";
import { groupIntoRuns, LOG_NAME } from "./lib/discover.js";
import type { HostFile } from "./lib/engine.js";
import { blobFile, memoryFile } from "./lib/files.js";
import { readAsset } from "./lib/platform.js";
import type { Dropped } from "./worker.js";

export interface Candidate {
  label: string;
  synthetic?: boolean;
  /** Copies its files into memory. */
  load(): Promise<HostFile[]>;
}

/** Only workers have it, and this file is checked against a page's types. */
declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

function labelOf({ name, size, modified }: ServedFile, isOneOfMany: boolean): string {
  if (!isOneOfMany) return name;
  const when = new Date(modified).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return `${when} · ${(size / 1e6).toFixed(size < 1e5 ? 2 : 1)} MB · ${name}`;
}

export async function droppedRuns(dropped: Dropped[]): Promise<Candidate[]> {
  // A file that was chosen by itself is tried whatever its name.
  const logs = dropped.filter(({ path }) => !path.includes("/") || LOG_NAME.test(path));
  const peekable = logs
    .toSorted((a, b) => a.path.localeCompare(b.path))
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
  const runs = peekable.length === 1 ? [peekable] : await groupIntoRuns(peekable);
  return runs.map((files) => ({
    label: labelOf(files[0]!, runs.length > 1),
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
