import type { Run } from "./engine.js";
import { guarded } from "./errors.js";
import type { BudgetOptions, Keep, Replay, TrimItem } from "./generated/types.js";
import { countTokens, importRun, type ModelOptions } from "./run.js";
import { finish, type TrimQuestion } from "./task.js";
import { filesOf, runs, type TranscriptInput } from "./transcript.js";
import { budgetOptions } from "./window/fitter.js";
import type { PolicyInput, Summarize } from "./window/options.js";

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

/** The run must have been counted. */
export function replayRun(run: Run, options: ReplayOptions): Promise<Replay> {
  const {
    policies: listed,
    policy: single,
    facts,
    plant,
    thread,
    columns,
    windows,
    summarize,
    ...rest
  } = options;
  const policies = listed ?? (single === undefined ? undefined : [single]);
  const trim = async ({ policy, items, budget }: TrimQuestion): Promise<number[]> => {
    const places = new Map(items.map((item, place) => [item, place]));
    return (await (policies![policy] as Trimmer).trim(items, budget)).map(
      (item) => places.get(item) ?? places.size,
    );
  };
  const json = JSON.stringify({
    window: budgetOptions(rest),
    policies: Array.isArray(policies)
      ? policies.map((policy) => (isTrimmer(policy) ? { trimmer: policy.name } : policy))
      : policies,
    summarizes: !!summarize,
    facts,
    plant,
    thread,
    columns,
    windows,
  });
  return finish(
    guarded(() => run.replay(json)),
    { summarize, trim },
  );
}

/**
 * What a run would have cost and forgotten under each policy, with the agent's actions held fixed.
 *
 * @param input What `readTranscript` takes, or what it returned.
 */
export async function replay(input: TranscriptInput, options: ReplayOptions = {}): Promise<Replay> {
  const read = runs.get(input as object);
  if (read) return replayRun(read, options);
  const run = await importRun(await filesOf(input, options.thread !== undefined), options);
  try {
    return await replayRun(await countTokens(run), options);
  } finally {
    run.free();
  }
}
