import type { ChatMessage, RecallModel, RecallPlan } from "../generated/types.js";

export interface Question {
  messages: ChatMessage[];
  /** The start of the reply. Empty unless the answerer `canPrime`. */
  prefix: string;
  maxTokens: number;
  /** Whether the text so far is enough. */
  isEnough?: ((text: string) => boolean) | undefined;
}

export interface Reply {
  promptTokens: number | null;
  tokens: number[];
  /** Null if the prompt is longer than the model takes. */
  text: string | null;
  isCutOff: boolean;
}

export interface Forecast {
  /** How many questions can be under way at once. */
  lanes: number;
  /** For a local model: from a measured pass. */
  seconds?: number;
  /** For an endpoint. The costs are for short answers and for the longest allowed. */
  calls?: { count: number; inputTokens: number; costUsd: [likely: number, most: number] | null };
}

/** A model under test. */
export interface Answerer {
  readonly info: RecallModel;
  readonly canPrime: boolean;
  count(text: string): number;
  /** Gets ready for these groups of trials, and says what they will take. */
  prepare(groups: RecallPlan["groups"], isPrimed: boolean): Promise<Forecast>;
  answer(question: Question, lane: number): Promise<Reply>;
  /** Answers that are under way reject. */
  close(): void;
}

export type Progress = (label: string, share: number | null) => void;
