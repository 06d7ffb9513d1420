// Puts a plan's trials to a model.
import { loadOpenEngine } from "../engine.js";
import { guarded } from "../errors.js";
import type {
  PolicyRecall,
  RecallAnswer,
  RecallDirectory,
  RecallPlan,
  RecallPoint,
  RecallRun,
  RecallTrial,
  RecallVerdict,
} from "../generated/types.js";
import type { Answerer } from "./answerer.js";

/** Enough for an answer that is begun, and for one that first restates the question. */
const [PRIMED_TOKENS, UNPRIMED_TOKENS] = [12, 40];

export interface Running {
  lanes: number;
  /** Decodes every answer to its end, and not only until its outcome is known. */
  toEnd?: boolean;
  /** Each trial waits for this, which is how a run is paused. */
  gate?: () => Promise<void>;
  onResult(result: RecallAnswer): unknown;
}

export interface Described {
  run: RecallRun;
  csv: string;
  points: RecallPoint[];
  policies: PolicyRecall[];
  provenance: string;
}

export function newRun(
  { groups, ...plan }: RecallPlan,
  answerer: Answerer,
  wantsPrimed: boolean,
  directory: RecallDirectory | null,
): RecallRun {
  const isPrimed = wantsPrimed && answerer.canPrime && groups.flat().some((trial) => trial.answerPrefix);
  return {
    version: 1,
    started: new Date().toISOString(),
    ...plan,
    model: answerer.info,
    isPrimed,
    directory,
    planned: groups.flat().length,
    results: [],
  };
}

/** The groups without the trials that the run has, each trial with its number. */
export function remaining(plan: RecallPlan, run: RecallRun): (RecallTrial & { number: number })[][] {
  const done = new Set(run.results.map(({ trial }) => trial));
  let number = 0;
  const groups = plan.groups.map((group) => group.map((trial) => ({ ...trial, number: number++ })));
  return groups
    .map((group) => group.filter((trial) => !done.has(trial.number)))
    .filter((group) => group.length > 0);
}

/** Adds to the run's results. If a trial fails, those before it stay. */
export async function runTrials(
  plan: RecallPlan,
  run: RecallRun,
  answerer: Answerer,
  { lanes, toEnd, gate, onResult }: Running,
): Promise<void> {
  const [engine, groups] = [await loadOpenEngine(), remaining(plan, run)];
  const work = async (_: unknown, lane: number): Promise<void> => {
    for (let group = groups.shift(); group; group = groups.shift()) {
      for (const { number, ...trial } of group) {
        await gate?.();
        const { condition, messages, expected } = trial;
        const [prefix, start] = [run.isPrimed ? trial.answerPrefix : "", performance.now()];
        const isEnough = toEnd ? undefined : (text: string) => engine.isDecided(text, expected);
        const maxTokens = prefix || toEnd ? PRIMED_TOKENS : UNPRIMED_TOKENS;
        const { promptTokens, tokens, text, isCutOff } = await answerer.answer(
          { messages, prefix, maxTokens, isEnough },
          lane,
        );
        const verdict: RecallVerdict =
          text === null
            ? { outcome: "notRun", neighbour: null }
            : (JSON.parse(
                guarded(() => engine.judge(JSON.stringify(trial), text, isCutOff)),
              ) as RecallVerdict);
        const seconds = Math.round(performance.now() - start) / 1000;
        const result = {
          trial: number,
          condition,
          promptTokens,
          tokens,
          answer: text ?? "",
          expected,
          ...verdict,
          seconds,
          messages,
          answerPrefix: prefix,
        };
        run.results.push(result);
        await onResult(result);
      }
    }
  };
  await Promise.all(Array.from({ length: lanes }, work));
}

/** Holds none of the user's own text unless `withText`. */
export async function describe(run: RecallRun, withText = false): Promise<Described> {
  const engine = await loadOpenEngine();
  return JSON.parse(guarded(() => engine.describeRun(JSON.stringify(run), withText))) as Described;
}
