export {
  assertStablePrefix,
  diff,
  lint,
  UnstablePrefixError,
  type DiffOptions,
  type RequestInput,
} from "./cache.js";
export { count, tokenizerFor, type Tokenizer } from "./count.js";
export { CtxscopeError } from "./errors.js";
export type * from "./generated/types.js";
export type { TokenizerFiles, TokenizerSource } from "./open-model.js";
export type { ModelOptions } from "./run.js";
export {
  readTranscript,
  type Transcript,
  type TranscriptInput,
  type TranscriptOptions,
} from "./transcript.js";
