// Drives engine work that stops to ask for the caller's own code.
import { guarded, messageOf } from "./errors.js";
import type { Task } from "./generated/engine.js";
import type { SummaryRequest, TrimItem } from "./generated/types.js";
import type { Summarize } from "./window/options.js";

export interface TrimQuestion {
  policy: number;
  items: TrimItem[];
  budget: number;
}

type Question = { summarize: SummaryRequest } | { trim: TrimQuestion };

export interface Helpers {
  summarize?: Summarize | undefined;
  /** Returns the places of the items to keep. */
  trim?: (question: TrimQuestion) => Promise<number[]>;
}

async function summary(summarize: Summarize, request: SummaryRequest): Promise<object> {
  try {
    const text: unknown = await summarize(request);
    return typeof text === "string" ? { text } : { failed: "it did not return a string." };
  } catch (error) {
    return { failed: messageOf(error) };
  }
}

export async function finish<Result>(task: Task, { summarize, trim }: Helpers): Promise<Result> {
  const step = async (answer?: object): Promise<Result> => {
    const json = guarded(() => task.resume(answer && JSON.stringify(answer)));
    const { question, result } = JSON.parse(json) as { question?: Question; result: Result };
    if (!question) return result;
    return step(
      "trim" in question
        ? { kept: await trim!(question.trim) }
        : await summary(summarize!, question.summarize),
    );
  };
  try {
    return await step();
  } finally {
    task.free();
  }
}
