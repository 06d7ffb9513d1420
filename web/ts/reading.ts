// Reads a run or a folder, and keeps the page told of how far that has come.
import type { Offer } from "./candidates.js";
import { emit, emitProgress } from "./events.js";
import type { HostFile, Run } from "./lib/engine.js";
import { examineRun, importRun, type ModelOptions } from "./lib/run.js";

/** A pass over the files, and the part of the progress bar that it fills. */
interface Phase {
  label: string;
  from: number;
  to: number;
  over?: boolean;
}

const PROGRESS_INTERVAL_MS = 80;
const PREVIEW_BYTES = 8 << 20;
/** The table of a folder is sent again after this, or after ten times as long as sending it took. */
const TABLE_INTERVAL_MS = 300;

/** Reports each pass over the files by how far its reads have come. */
function watched(files: HostFile[], phase: Phase): HostFile[] {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  let [before, reported] = [0, performance.now()];
  return files.map((file) => {
    const start = (before += file.size) - file.size;
    const read = (offset: number, into: Uint8Array): void => {
      if (!phase.over && performance.now() - reported > PROGRESS_INTERVAL_MS) {
        reported = performance.now();
        emitProgress(phase.label, phase.from + ((phase.to - phase.from) * (start + offset)) / total);
      }
      file.read(offset, into);
    };
    return { name: file.name, size: file.size, read };
  });
}

/** A long log's first calls are drawn while the rest is read. */
async function previewStart(file: HostFile): Promise<void> {
  if (file.size < 4 * PREVIEW_BYTES) return;
  // A file that is one JSON value has no readable start, and the full import reports any real fault.
  const start = await importRun([{ ...file, size: PREVIEW_BYTES }], {}).catch(() => undefined);
  if (start) emit("preview", start.preview());
  start?.free();
}

/** `quietly` leaves what the page shows as it is. */
export async function readRun(files: HostFile[], options: ModelOptions, quietly = false): Promise<Run> {
  const phase: Phase = { label: "Reading the log", from: 0, to: 0.5, over: quietly };
  if (!quietly) await previewStart(files[0]!);
  const run = await importRun(watched(files, phase), options);
  try {
    Object.assign(phase, { label: "Counting tokens", from: 0.5, to: 1 });
    if (!quietly) {
      emit("preview", run.preview());
      emitProgress(phase.label, phase.from);
    }
    return await examineRun(run);
  } catch (error) {
    run.free();
    throw error;
  } finally {
    phase.over = true;
  }
}

export async function readFolder(
  { candidates, problems }: Offer,
  options: ModelOptions,
  signal: AbortSignal,
): Promise<void> {
  const { survey } = await import("./lib/folder/survey.js");
  let due = 0;
  const onProgress = (done: number, runs: number, report: () => string): void => {
    const start = performance.now();
    if (start < due && done < runs) return;
    emit("folder", `{"report":${report()},"done":${done},"found":${runs}}`);
    due = performance.now() + Math.max(TABLE_INTERVAL_MS, 10 * (performance.now() - start));
  };
  await survey(
    { runs: candidates.map(({ located }) => located!), problems },
    { ...options, onProgress, signal },
  );
}
