export {
  assertStablePrefix,
  diff,
  lint,
  UnstablePrefixError,
  type DiffOptions,
  type RequestInput,
} from "./cache.js";
export { count, tokenizerFor, type Tokenizer } from "./count.js";
export type { ModelOptions } from "./counting.js";
export { BudgetError, CtxscopeError } from "./errors.js";
export { readFolder, type FolderOptions } from "./folder/survey.js";
export type * from "./generated/types.js";
export type { TokenizerFiles, TokenizerSource } from "./open-model.js";
export { replay, type ReplayOptions, type Trimmer } from "./replay.js";
export type { Summarize } from "./task.js";
export {
  readTranscript,
  type Transcript,
  type TranscriptInput,
  type TranscriptOptions,
} from "./transcript.js";
export { createWindow, policies, thresholds } from "./window/create.js";
export type {
  FitOptions,
  Fitted,
  PolicyInput,
  SubagentOptions,
  Where,
  WindowOptions,
  WindowState,
} from "./window/options.js";
export { diskStore, memoryStore, type Store } from "./window/store.js";
export { memoryTools, type MemoryTools } from "./window/tools.js";
export type { ContextWindow } from "./window/window.js";
