import { availableParallelism, freemem } from "node:os";
import { CtxscopeError } from "../errors.js";
import { writePrivately } from "../files.js";
import { OUTCOME_LABELS } from "../generated/labels.js";
import type { RecallAnswer, RecallPoint, RecallRun } from "../generated/types.js";
import type { Answerer, Progress } from "../recall/answerer.js";
import { modelAt } from "../recall/disk.js";
import { Endpoint } from "../recall/endpoint.js";
import { planOf } from "../recall/experiments.js";
import { forecastText, megabytes } from "../recall/forecast.js";
import { LocalModel } from "../recall/local.js";
import { describe, newRun, runTrials, type Described } from "../recall/runner.js";
import { wholeNumber } from "./arguments.js";
import { dollars, percent, whole } from "./figures.js";
import { recallArguments, type Values } from "./recall-arguments.js";
import { bold, clip, dim, print, printable, showProgress, table } from "./terminal.js";

const DEFAULT_MODEL = "Qwen/Qwen2.5-0.5B-Instruct";
/** For all copies of a model together, unless --workers is given. */
const MEMORY_BYTES = 6e9;

const progress: Progress = (label, share) =>
  showProgress(share === null ? label : `${label} ${percent(share)}`);

function say(text: string): void {
  showProgress("");
  console.error(printable(text));
}

async function answererOf({ model, endpoint, api = "openai", workers }: Values): Promise<Answerer> {
  if (api !== "openai" && api !== "anthropic")
    throw new CtxscopeError("badInput", "--api takes openai or anthropic.");
  if (endpoint !== undefined)
    return Endpoint.open({
      api,
      url: endpoint,
      model: model ?? "",
      key: process.env.CTXSCOPE_API_KEY?.trim() ?? "",
    });
  const [copies, files] = [await wholeNumber("workers", workers), await modelAt(model ?? DEFAULT_MODEL)];
  const memoryBytes = copies === undefined ? Math.min(MEMORY_BYTES, freemem()) : Infinity;
  const local = new LocalModel(files, { workers: copies ?? availableParallelism(), memoryBytes, progress });
  try {
    await local.check();
    if (files.missingBytes > 0) say(`Downloading ${files.id}: ${megabytes(files.missingBytes)}.`);
    await local.load();
    return local;
  } catch (error) {
    local.close();
    throw error;
  }
}

export async function main(args: string[]): Promise<void> {
  const { values, choice } = await recallArguments(args);
  const answerer = await answererOf(values);
  try {
    const plan = await planOf(choice, answerer, progress);
    const run = newRun(plan, answerer, !values["no-prefix"], "directory" in choice ? choice.directory : null);
    const forecast = await answerer.prepare(plan.groups, run.isPrimed);
    say(forecastText(forecast, answerer.info.device));
    if (forecast.calls && !values.yes) return say("Nothing was sent. Add --yes to go ahead.");

    const save = async (): Promise<void> => {
      if (values.out === undefined) return;
      const { run: shared, csv } = await describe(run, values.text);
      writePrivately(values.out, /\.csv$/i.test(values.out) ? csv : JSON.stringify(shared));
    };
    // So that a path which cannot be written is found out before the work.
    await save();
    process.once("SIGINT", () => answerer.close());
    const printLine = values.json ? linePrinter(run) : () => undefined;
    const onResult = (result: RecallAnswer): void => {
      printLine(result);
      progress(`Trial ${run.results.length} of ${run.planned}`, null);
    };
    await runTrials(plan, run, answerer, {
      lanes: forecast.lanes,
      toEnd: "cases" in choice,
      onResult,
    }).finally(async () => {
      showProgress("");
      await save();
      if (!values.json && run.results.length > 0) print(runText(await describe(run)));
    });
  } finally {
    answerer.close();
  }
}

/** In the plan's order, whichever worker finishes first. */
function linePrinter(run: RecallRun): (result: RecallAnswer) => void {
  const waiting = new Map<number, RecallAnswer>();
  let next = 0;
  return (result) => {
    waiting.set(result.trial, result);
    for (; waiting.has(next); waiting.delete(next++)) {
      const { promptTokens, tokens, answer, outcome, expected, neighbour, seconds, condition } =
        waiting.get(next)!;
      const { series, label } = run.conditions[condition]!;
      const line = {
        promptTokens,
        tokens,
        answer,
        outcome,
        expected,
        distance: neighbour?.distance ?? null,
        series,
        condition: label,
        seconds,
        primed: run.isPrimed,
        model: run.model,
      };
      process.stdout.write(`${JSON.stringify(line)}\n`);
    }
  };
}

function runText({ run, points, provenance }: Described): string[] {
  const isOfPolicies = run.axis === "policy";
  const shown = Object.values(OUTCOME_LABELS).map(
    (_, index) => index > 0 && (index < 4 || points.some(({ outcomes }) => outcomes[index])),
  );
  const row = ({ condition, outcomes, trials, rate, promptTokens }: RecallPoint): string[] => {
    const { series, label, isInWindow, costUsd } = run.conditions[condition]!;
    return [
      clip(label, 24),
      clip(isOfPolicies ? series.split(",")[0]! : series, 24),
      ...(isOfPolicies
        ? [
            costUsd === null ? "" : `~${dollars(costUsd)}`,
            isInWindow === null ? "" : isInWindow ? "yes" : "no",
          ]
        : []),
      promptTokens === null ? "" : whole(promptTokens),
      `${outcomes[0]}/${trials}`,
      rate ? `${percent(rate[1])}–${percent(rate[2])}` : "",
      ...outcomes.filter((_, index) => shown[index]).map((count) => (count > 0 ? String(count) : "")),
    ];
  };
  const heading = [
    "",
    "",
    ...(isOfPolicies ? ["cost", "in window"] : []),
    "tokens",
    "hits",
    "95%",
    ...Object.values(OUTCOME_LABELS).filter((_, index) => shown[index]),
  ];
  const facts = isOfPolicies
    ? [...new Set(run.conditions.filter(({ x }) => x !== null).map(({ series }) => dim(series)))]
    : [];
  return [
    `${bold(run.title)}: ${whole(run.results.length)} of ${whole(run.planned)} trials`,
    dim(printable(provenance)),
    "",
    ...table([heading.map(dim), ...points.map(row)], "ll".padEnd(heading.length, "r")),
    ...facts,
  ];
}
