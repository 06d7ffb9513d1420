import { runsAt, type Found } from "../discover.js";
import { loadEngine } from "../engine.js";
import { guarded } from "../errors.js";
import type { FolderReport, RunOrder } from "../generated/types.js";
import { node } from "../platform.js";
import type { ModelOptions } from "../run.js";
import { readEach } from "./pool.js";

export interface FolderOptions extends ModelOptions {
  /** Only billed totals, without tokenizing. */
  totals?: boolean | undefined;
  /** By default, the costliest run first. */
  sort?: RunOrder | undefined;
  /** Called after each run. `report` gives the JSON of what is known so far. */
  onProgress?: ((done: number, runs: number, report: () => string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** Returns the JSON of a `FolderReport`. */
export async function survey(
  { runs, problems }: Found,
  { totals, sort = "cost", onProgress, signal, ...options }: FolderOptions,
): Promise<string> {
  const engine = await loadEngine();
  guarded(() => engine.checkConfig(JSON.stringify(options.config ?? {})));
  const folder = new engine.Folder();
  const report = (): string => guarded(() => folder.report(JSON.stringify(sort)));
  let done = 0;
  try {
    for (const problem of problems) folder.addUnreadable(problem);
    // So that a wrong order is refused before the work.
    report();
    await readEach(
      runs,
      totals ? "totals" : "survey",
      options,
      (outcome) => {
        if ("failure" in outcome) folder.addUnreadable(outcome.failure);
        else folder.add(outcome.result);
        onProgress?.(++done, runs.length, report);
      },
      signal,
    );
    signal?.throwIfAborted();
    return report();
  } finally {
    folder.free();
  }
}

/** Reads every run in a folder and below it, on all cores. A call that several runs repeat counts once. */
export async function readFolder(path: string | URL, options: FolderOptions = {}): Promise<FolderReport> {
  return JSON.parse(
    await survey(await runsAt(path instanceof URL ? node("url").fileURLToPath(path) : path), options),
  ) as FolderReport;
}
