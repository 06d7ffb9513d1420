// Reads one run of a folder.
import { countingFor, type ModelOptions } from "../counting.js";
import { diskFile } from "../disk.js";
import { loadEngine } from "../engine.js";
import { messageOf } from "../errors.js";
import type { FoundRun } from "../generated/engine.js";
import { finish } from "../task.js";

export interface Job {
  run: FoundRun;
  index: number;
  totals: boolean;
  options: ModelOptions;
}

export type Outcome = { survey: unknown } | { failure: string };

export async function work({ run, index, totals, options }: Job): Promise<Outcome> {
  try {
    const engine = await loadEngine();
    // Totals need no tokenizer.
    const counting = await countingFor(totals ? { config: options.config } : options);
    const files = run.files.map(diskFile);
    return { survey: await finish(engine, () => engine.survey(files, index, run.name, totals, counting)) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}
