import { countingFor, type ModelOptions } from "../counting.js";
import { disk } from "../disk.js";
import { loadEngine } from "../engine.js";
import { guarded } from "../errors.js";
import type { FolderReport, RunOrder } from "../generated/types.js";
import { pathOf } from "../platform.js";
import type { Job, Outcome } from "./job.js";
import { runAll } from "./pool.js";

export interface FolderOptions extends ModelOptions {
  /** Only billed totals, without tokenizing. */
  totals?: boolean | undefined;
  /** By default, the costliest run first. */
  sort?: RunOrder | undefined;
  /** Called after each run. `report` gives the JSON of what is known so far. */
  onProgress?: ((done: number, runs: number, report: () => string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** Reads every run in a folder and below it, on all cores. A call that several runs repeat counts once. */
export async function readFolder(
  path: string | URL,
  { totals = false, sort = "cost", onProgress, signal, ...options }: FolderOptions = {},
): Promise<FolderReport> {
  // Thrown from here, an error keeps its cause.
  disk.lookAt(pathOf(path));
  const engine = await loadEngine();
  const [runs, problems] = guarded(() => engine.runsAt(disk, pathOf(path)));
  const counting = await countingFor({ config: options.config });
  const folder = guarded(() => new engine.Folder(problems, sort, counting));
  const report = (): FolderReport => guarded(() => folder.report());
  let done = 0;
  const add = ({ run }: Job, outcome: Outcome): void => {
    if ("failure" in outcome) folder.addFailure(run.name, outcome.failure);
    else folder.add(run.name, outcome.survey);
    done++;
    onProgress?.(done, runs.length, () => JSON.stringify(report()));
  };
  try {
    const jobs = runs.map((run, index) => ({ run, index, totals, options }));
    await runAll(jobs, add, signal);
    return report();
  } finally {
    folder.free();
  }
}
