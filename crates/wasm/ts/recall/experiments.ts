// Turns what the user chose into a plan of trials.
import { loadOpenEngine, type HostFile } from "../engine.js";
import { CtxscopeError, guarded } from "../errors.js";
import { EXAMPLE_OPTIONS, exampleFile } from "../example.js";
import { textOf } from "../files.js";
import type { ChatMessage, RecallDirectory, RecallPlan, Replay } from "../generated/types.js";
import { replayRun, type ReplayOptions } from "../replay.js";
import { countTokens, importRun } from "../run.js";
import { unpacked } from "../unpack.js";
import type { Summarize } from "../window/options.js";
import type { Answerer, Progress } from "./answerer.js";

export interface OwnFact {
  fact: string;
  question: string;
  expected: string;
  answerPrefix: string;
  depths: number;
}

export type Choice =
  | { directory: RecallDirectory }
  | { cases: string }
  /** The file is a text or a transcript. */
  | { own: OwnFact; file: HostFile }
  /** Without files, the bundled example. With `summarize`, the model under test writes the summaries. */
  | { policies: ReplayOptions; files: HostFile[]; summarize: boolean };

const MAX_TEXT_BYTES = 8e6;
const MAX_SUMMARY_TOKENS = 400;

export async function presets(): Promise<RecallDirectory[]> {
  return JSON.parse((await loadOpenEngine()).recallPresets()) as RecallDirectory[];
}

async function replayed(files: HostFile[], options: ReplayOptions): Promise<Replay> {
  const run = await importRun(files, {});
  try {
    return await replayRun(await countTokens(run), { ...options, windows: true });
  } finally {
    run.free();
  }
}

async function messagesIn(file: HostFile): Promise<ChatMessage[]> {
  try {
    return (await replayed([file], { policy: "as-recorded", plant: 0 })).policies[0]!.lastWindow;
  } catch (error) {
    if (!(error instanceof CtxscopeError && error.code === "unknownFormat")) throw error;
    if (file.size > MAX_TEXT_BYTES)
      throw new CtxscopeError(
        "tooLarge",
        `${file.name} is over ${MAX_TEXT_BYTES / 1e6} MB, which no model reads at once.`,
      );
    return [{ role: "user", content: textOf(file).replaceAll("\r\n", "\n").trim() }];
  }
}

function summarizer(answerer: Answerer, progress: Progress, failures: unknown[]): Summarize {
  let written = 0;
  return async ({ prompt, maxTokens }) => {
    progress(`Writing summary ${++written}`, null);
    const question = {
      messages: [{ role: "user", content: prompt }],
      prefix: "",
      maxTokens: Math.min(maxTokens, MAX_SUMMARY_TOKENS),
    };
    const { text } = await answerer
      .answer(question, 0)
      .catch((error: unknown) => (failures.push(error), Promise.reject(error)));
    if (text === null) throw new Error("prompt is too long");
    return text;
  };
}

async function experimentOf(choice: Choice, answerer: Answerer, progress: Progress): Promise<object> {
  if ("directory" in choice || "cases" in choice) return choice;
  if ("own" in choice)
    return { own: { ...choice.own, messages: await messagesIn(await unpacked(choice.file)) } };
  // Its calls could not be counted before they are made.
  if (choice.summarize && !answerer.canPrime)
    throw new CtxscopeError("badInput", "Only a local model can be the summariser.");
  const [isPrivate, failures]: [boolean, unknown[]] = [choice.files.length > 0, []];
  const summarize = choice.summarize ? summarizer(answerer, progress, failures) : undefined;
  // Facts that are only strings cannot be asked about, so two are planted.
  const options = { ...(!isPrivate && EXAMPLE_OPTIONS), ...choice.policies, summarize };
  const plant = options.facts?.some((fact) => typeof fact === "object") ? 0 : 1;
  const replay = await replayed(isPrivate ? choice.files : [exampleFile()], { ...options, plant });
  // A replay goes on with extracts, which must not pass for this model's summaries.
  if (failures.length > 0) throw failures[0];
  return { policies: { replay, isPrivate } };
}

export async function planOf(choice: Choice, answerer: Answerer, progress: Progress): Promise<RecallPlan> {
  const [engine, json] = [
    await loadOpenEngine(),
    JSON.stringify(await experimentOf(choice, answerer, progress)),
  ];
  const plan = JSON.parse(
    guarded(() => engine.planExperiment(json, (text: string) => answerer.count(text))),
  ) as RecallPlan;
  return "summarize" in choice && choice.summarize
    ? { ...plan, title: `${plan.title}, summarised by the model` }
    : plan;
}
