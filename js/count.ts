import { countingFor, namesOpenModel, type ModelOptions } from "./counting.js";
import { loadCounter, loadEngine } from "./engine.js";
import { CtxscopeError, guarded, renewed, translated } from "./errors.js";
import { jsonBytes } from "./files.js";
import type { Basis, RequestCount } from "./generated/types.js";
import { loadOpenModel, type TokenizerSource } from "./open-model.js";
import { finish } from "./task.js";

/**
 * Counts a request as its provider would bill it.
 *
 * @param request A body for the Anthropic Messages, OpenAI Chat, OpenAI Responses or Gemini API, or an array of
 * messages; or the JSON of either.
 */
export async function count(request: object | string, options: ModelOptions = {}): Promise<RequestCount> {
  const json = jsonBytes(request);
  const [counter, counting] = [await loadCounter(), await countingFor(options)];
  try {
    return await finish(counter, () => counter.countRequest(json, counting));
  } catch (error) {
    // The small module knows no other format, so the engine says what is wrong with the input.
    const engine = await loadEngine();
    guarded(() => engine.checkRequest(json));
    throw error;
  }
}

/** Counts plain text, without any framing. */
export interface Tokenizer {
  /** `exact` with the model's own vocabulary, else `estimated`. */
  readonly basis: Basis;
  /** The family that the model is counted as, or `open` for its own files. */
  readonly family: string;
  count(text: string): number;
}

const encoder = new TextEncoder();

function checkedText(text: unknown): string {
  if (typeof text === "string") return text;
  throw new CtxscopeError("badInput", `Expected a string to count, not ${typeof text}.`);
}

/** @param model A model's name, such as `gpt-4o`; or an open model's folder, hub ID or files. */
export async function tokenizerFor(model: TokenizerSource): Promise<Tokenizer> {
  if (typeof model !== "string" || (await namesOpenModel(model))) {
    const tokenizer = await loadOpenModel(model);
    return {
      basis: "exact",
      family: "open",
      count: (text) => guarded(() => tokenizer().count(checkedText(text))),
    };
  }
  const engine = await loadCounter();
  const current = renewed(() => ({
    tokenizer: new engine.BuiltInTokenizer(model),
    buffer: engine.textBuffer(),
  }));
  await finish(engine, () => current().tokenizer.load());
  return {
    basis: current().tokenizer.basis(),
    family: current().tokenizer.family(),
    count(text) {
      try {
        const own = current();
        if (own.buffer.length === 0) own.buffer = engine.textBuffer();
        return checkedText(text).length * 3 > own.buffer.length
          ? own.tokenizer.count(encoder.encode(text))
          : own.tokenizer.countBuffered(encoder.encodeInto(text, own.buffer).written);
      } catch (error) {
        throw translated(error);
      }
    },
  };
}
