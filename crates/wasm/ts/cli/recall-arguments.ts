// Which experiment the options of recall ask for.
import { parseArgs } from "node:util";
import { CtxscopeError } from "../errors.js";
import { textOf } from "../files.js";
import { presets, type Choice } from "../recall/experiments.js";
import { inputAt, onePath, runInput, wholeNumber } from "./arguments.js";
import { policiesOf } from "./budget-arguments.js";

const [TEXT, FLAG] = [{ type: "string" }, { type: "boolean" }] as const;
const OPTIONS = {
  model: TEXT,
  endpoint: TEXT,
  api: TEXT,
  yes: FLAG,
  workers: TEXT,
  json: FLAG,
  out: TEXT,
  text: FLAG,
  "no-prefix": FLAG,
  cases: TEXT,
  experiment: TEXT,
  trials: TEXT,
  seed: TEXT,
  records: TEXT,
  depths: TEXT,
  fact: TEXT,
  question: TEXT,
  expect: TEXT,
  prefix: TEXT,
  budget: TEXT,
  policy: { type: "string", multiple: true },
  summarize: FLAG,
} as const;
/** The options that belong to each kind of experiment. */
const OWN_OPTIONS = {
  cases: ["cases"],
  own: ["fact", "question", "expect", "prefix", "depths", "PATH"],
  policies: ["experiment", "budget", "policy", "summarize", "PATH"],
  directory: ["experiment", "trials", "seed", "records", "depths"],
};

export type Values = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

export async function recallArguments(args: string[]): Promise<{ values: Values; choice: Choice }> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const kind = values.cases
    ? "cases"
    : (values.fact ?? values.question ?? values.expect)
      ? "own"
      : values.experiment === "policies"
        ? "policies"
        : "directory";
  const given = [...Object.keys(values), ...(positionals.length > 0 ? ["PATH"] : [])];
  const stray = given.find(
    (name) => Object.values(OWN_OPTIONS).flat().includes(name) && !OWN_OPTIONS[kind].includes(name),
  );
  if (stray)
    throw new CtxscopeError(
      "badInput",
      `${stray === "PATH" ? "A path" : `--${stray}`} does not apply to this experiment.`,
    );
  if (values.cases) return { values, choice: { cases: textOf(await inputAt(values.cases)) } };

  const depths = await wholeNumber("depths", values.depths);
  if (kind === "own") {
    const own = {
      fact: values.fact ?? "",
      question: values.question ?? "",
      expected: values.expect ?? "",
      answerPrefix: values.prefix ?? "",
      depths: depths ?? 5,
    };
    return { values, choice: { own, file: await inputAt(onePath(positionals)) } };
  }
  if (kind === "policies") {
    const [budget, policies] = [await wholeNumber("budget", values.budget), policiesOf(values.policy)];
    const files = positionals.length > 0 ? await runInput(onePath(positionals), false) : [];
    return {
      values,
      choice: {
        policies: { ...(budget !== undefined && { budget }), ...(policies && { policies }) },
        files,
        summarize: values.summarize === true,
      },
    };
  }
  const all = await presets();
  const preset = all.find(({ name }) => name === (values.experiment ?? "quick"));
  if (!preset)
    throw new CtxscopeError(
      "badInput",
      `--experiment takes ${all.map(({ name }) => name).join(", ")} or policies.`,
    );
  const records = await Promise.all(
    values.records?.split(",").map(async (count) => (await wholeNumber("records", count))!) ?? preset.records,
  );
  const [trials = preset.trials, seed = preset.seed] = [
    await wholeNumber("trials", values.trials),
    await wholeNumber("seed", values.seed),
  ];
  return {
    values,
    choice: { directory: { ...preset, records, trials, seed, depths: depths ?? preset.depths } },
  };
}
