// Reads one run of a folder, in a thread of its own.
import { CtxscopeError, guarded } from "../errors.js";
import { countRun, importBills, importRun, type ModelOptions } from "../run.js";
import { opened, type Located } from "./located.js";

/** A survey with only totals, a whole survey, or the rows of an export without or with text. */
export type Work = "totals" | "survey" | "rows" | "rowsWithText";

export interface Job {
  work: Work;
  index: number;
  files: Located[];
  options: ModelOptions;
}

/** The result is JSON. */
export type Outcome = { result: string } | { failure: string };

export async function receive(
  { work, index, files, options }: Job,
  reply: (outcome: Outcome) => void,
): Promise<void> {
  try {
    const run = await (work === "totals" ? importBills : importRun)(
      await Promise.all(files.map(opened)),
      options,
    );
    try {
      if (work !== "totals") await countRun(run);
      if (work === "survey") guarded(() => run.find(false));
      const { name } = files[0]!;
      reply({
        result: guarded(() =>
          work.startsWith("rows") ? run.rows(name, work === "rowsWithText") : run.survey(index, name),
        ),
      });
    } finally {
      run.free();
    }
  } catch (error) {
    // Anything else may have left the engine broken, and ends the thread.
    if (!(error instanceof CtxscopeError)) throw error;
    reply({ failure: error.message });
  }
}
