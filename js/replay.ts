import type { ModelOptions } from "./counting.js";
import { loadEngine } from "./engine.js";
import type { Run } from "./generated/engine.js";
import type { BudgetOptions, Keep, Replay, TrimItem } from "./generated/types.js";
import { finish, type Summarize } from "./task.js";
import { filesOf, openRun, runs, type TranscriptInput } from "./transcript.js";
import { budgetOptions, type PolicyInput } from "./window/options.js";

/** Trimming code of your own, to set against the policies. */
export interface Trimmer {
  name: string;
  /** Gets the whole history on each call, and what it may hold together. Returns the items to send. */
  trim(items: TrimItem[], budget: number): TrimItem[] | Promise<TrimItem[]>;
}

export interface ReplayOptions
  extends ModelOptions, Pick<BudgetOptions, "budget" | "retrieved" | "repeatable" | "fetchTool"> {
  /** One row for each. Without them, the run as recorded and the usual presets. */
  policies?: readonly (PolicyInput | "as-recorded" | Trimmer)[] | undefined;
  /** A single one, as for `createWindow`. */
  policy?: PolicyInput | "as-recorded" | undefined;
  keep?: number | Keep | undefined;
  summarize?: Summarize | undefined;
  /** Strings to follow through the run. `about` is what to ask a model for, such as "the order number". */
  facts?: (string | { text: string; about: string })[] | undefined;
  /** How many facts to plant in user messages, and again in tool results. The default is 18, or with `facts` none. */
  plant?: number | undefined;
  /** Only this thread, in place of all the calls in the named file. */
  thread?: string | undefined;
  /** Return each policy's windows as `stacks`, in at most this many columns. */
  columns?: number | undefined;
  /** Return what each policy sends on the last call, as `lastWindow`. */
  windows?: boolean | undefined;
}

function isTrimmer(policy: unknown): policy is Trimmer {
  return typeof (policy as Partial<Trimmer> | undefined)?.trim === "function" && typeof policy === "object";
}

async function replayRun(run: Run, { policies: listed, policy, ...options }: ReplayOptions): Promise<Replay> {
  const policies = listed ?? (policy === undefined ? undefined : [policy]);
  const trim = async (row: number, items: TrimItem[], budget: number): Promise<number[]> => {
    const places = new Map(items.map((item, place) => [item, place]));
    const kept = await (policies![row] as Trimmer).trim(items, budget);
    // The engine refuses a place past the end.
    return kept.map((item) => places.get(item) ?? places.size);
  };
  const rows = Array.isArray(policies)
    ? policies.map((each) => (isTrimmer(each) ? { trimmer: each.name } : each))
    : policies;
  const json = JSON.stringify({ ...budgetOptions(options), policies: rows });
  const { summarize } = options;
  return finish(await loadEngine(), () => run.replay(json, !!summarize), { summarize, trim });
}

/**
 * What a run would have cost and forgotten under each policy, with the agent's actions held fixed.
 *
 * @param input What `readTranscript` takes, or what it returned.
 */
export async function replay(input: TranscriptInput, options: ReplayOptions = {}): Promise<Replay> {
  const read = runs.get(input as object);
  if (read) return replayRun(read, options);
  const run = await openRun(await filesOf(input, options.thread !== undefined), options);
  try {
    return await replayRun(run, options);
  } finally {
    run.free();
  }
}
