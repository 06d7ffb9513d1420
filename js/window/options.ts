import type { ModelOptions } from "../counting.js";
import type { BudgetOptions, FitReport, Keep, Marks, Policy, PolicyName, Stage } from "../generated/types.js";
import type { Summarize } from "../task.js";
import type { Store } from "./store.js";

/** A preset's name, one stage, a whole policy, or a list of any of these to run in order. */
export type PolicyInput = PolicyName | Stage | Policy | readonly PolicyInput[];

export interface Where {
  /** Asked of each message, of each block in it, and of each block of the system prompt. */
  where?: (messageOrBlock: Record<string, unknown>) => unknown;
}

export interface WindowOptions extends ModelOptions, Omit<BudgetOptions, "keep" | "retrieved"> {
  policy?: PolicyInput | undefined;
  /** A number is `steps`. */
  keep?: number | (Keep & Where) | undefined;
  retrieved?: (Marks & Where) | undefined;
  summarize?: Summarize | undefined;
  /** For offloaded results and durable notes. Without one they are held in the state. */
  store?: Store | undefined;
  /** A window's `state`, or its JSON, to go on from. */
  state?: WindowState | string | undefined;
}

/** Plain JSON. It holds text from the conversation, so keep it as you keep that. */
export interface WindowState {
  version: 1;
  [field: string]: unknown;
}

export interface Fitted<Request> extends FitReport {
  /** A copy in the same format, which shares the messages that were not edited. */
  request: Request;
}

export interface FitOptions {
  /** For this call alone, such as a compaction that the user asks for. Its edits last like any others. */
  policy?: PolicyInput;
}

export interface SubagentOptions {
  task: string;
  /** Start from the parent's whole window, and so from its cache. */
  fork?: boolean;
  /** Without `fork`: how many of the parent's latest turns to start with. The default is none. */
  turns?: number;
}

const OWN_OPTIONS = new Set(["model", "tokenizer", "config", "policy", "summarize", "store", "state"]);

/** The options that the engine takes as JSON. Functions have none, so `where` stays behind. */
export function budgetOptions(options: WindowOptions): object {
  const rest = Object.fromEntries(Object.entries(options).filter(([name]) => !OWN_OPTIONS.has(name)));
  // Its JSON would be null, as if no budget were given.
  if (typeof rest.budget === "number" && !Number.isFinite(rest.budget)) rest.budget = String(rest.budget);
  if (typeof rest.keep === "number") rest.keep = { steps: rest.keep };
  return rest;
}
