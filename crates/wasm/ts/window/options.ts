import type {
  BudgetOptions,
  FitReport,
  Keep,
  Marks,
  Policy,
  PolicyName,
  Stage,
  SummaryRequest,
} from "../generated/types.js";
import type { ModelOptions } from "../run.js";
import type { Store } from "./store.js";

/** A preset's name, one stage, a whole policy, or a list of any of these to run in order. */
export type PolicyInput = PolicyName | Stage | Policy | readonly PolicyInput[];

/** Has a model write the text. If it throws, an extract stands in and the history is offered again next time. */
export type Summarize = (request: SummaryRequest) => string | Promise<string>;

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

/** How long a note lasts: until a handoff, as long as the state, or as long as the store. */
export type Scope = "window" | "run" | "durable";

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
