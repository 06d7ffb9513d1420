// Drives engine work that stops to ask for a vocabulary or for the caller's own code.
import { loadVocabulary, type Counter } from "./engine.js";
import { guarded, messageOf } from "./errors.js";
import type { Task } from "./generated/engine.js";
import type { SummaryRequest, TrimItem } from "./generated/types.js";

/** Has a model write the text. If it throws, an extract stands in and the history is offered again next time. */
export type Summarize = (request: SummaryRequest) => string | Promise<string>;

export interface Helpers {
  summarize?: Summarize | undefined;
  /** Returns the places of the items to keep. */
  trim?(row: number, items: TrimItem[], budget: number): Promise<number[]>;
  store?: { get(key: string): unknown; set(key: string, text: string): unknown } | undefined;
}

type Question =
  | ["vocabulary", name: string]
  | ["summarize", SummaryRequest]
  | ["trim", [row: number, items: TrimItem[], budget: number]]
  | ["get", key: string]
  | ["setAll", [key: string, text: string][]];

async function summary(summarize: Summarize, request: SummaryRequest): Promise<object> {
  try {
    return { text: await summarize(request) };
  } catch (error) {
    return { failed: messageOf(error) };
  }
}

/** A store may give bytes. Only null and undefined say that it has nothing, since a note would then replace the rest. */
async function storedText(store: NonNullable<Helpers["store"]>, key: string): Promise<string | undefined> {
  const stored = await store.get(key);
  if (stored === null || stored === undefined) return undefined;
  return stored instanceof Uint8Array ? new TextDecoder().decode(stored) : String(stored);
}

/** A task asks only for the helpers that it was told of. */
function answerTo([helper, about]: Question, module: Counter, helpers: Helpers): unknown {
  switch (helper) {
    case "vocabulary":
      return loadVocabulary(module, about);
    case "summarize":
      return summary(helpers.summarize!, about);
    case "trim":
      return helpers.trim!(...about);
    case "get":
      return storedText(helpers.store!, about);
    case "setAll":
      return Promise.all(about.map(async ([key, text]) => helpers.store!.set(key, text)));
  }
}

/** `start` makes a task of `module`. */
export async function finish<Result>(
  module: Counter,
  start: () => Task,
  helpers: Helpers = {},
): Promise<Result> {
  const task = guarded(start);
  try {
    let step = guarded(() => task.resume(undefined));
    while ("question" in step) {
      const answer = await answerTo(step.question as Question, module, helpers);
      step = guarded(() => task.resume(answer));
    }
    return step.result as Result;
  } finally {
    task.free();
  }
}
