import { parseArgs } from "node:util";
import { CtxscopeError } from "../errors.js";
import { EXAMPLE_OPTIONS, exampleFile } from "../example.js";
import type { ExtraCalls, PolicyReplay, Replay } from "../generated/types.js";
import { replayRun } from "../replay.js";
import { countTokens, importRun } from "../run.js";
import { modelOptions, onePath, runInput } from "./arguments.js";
import { BUDGET_OPTIONS, budgetOf, policiesOf } from "./budget-arguments.js";
import { dollars, percent, plural, tokens, whole } from "./figures.js";
import { bold, clip, dim, print, printable, section, table, wrap } from "./terminal.js";

const OPTIONS = {
  ...BUDGET_OPTIONS,
  example: { type: "boolean" },
  fact: { type: "string", multiple: true },
  thread: { type: "string" },
} as const;

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (values.example && positionals.length > 0)
    throw new CtxscopeError("badInput", "Give a path or --example, not both.");
  const files = values.example
    ? [exampleFile()]
    : await runInput(onePath(positionals), values.thread !== undefined);
  const usual = values.example ? EXAMPLE_OPTIONS : {};
  const own = {
    policies: policiesOf(values.policy) ?? usual.policies,
    facts: values.fact ?? usual.facts,
    thread: values.thread,
  };
  const options = { ...usual, ...(await budgetOf(values)), ...own };
  const result = await replayRun(await countTokens(await importRun(files, modelOptions(values))), options);
  if (values.json) process.stdout.write(`${JSON.stringify(result)}\n`);
  else print(replayText(files[0]!.name, result));
}

function cost(usd: number | null): string {
  return usd === null ? "" : `~${dollars(usd)}`;
}

function share(kept: number | null): string {
  return kept === null ? "" : percent(kept);
}

function extra({ calls, costUsd }: ExtraCalls): string {
  return calls === 0 ? "" : `${whole(calls)}${costUsd === null ? "" : `: ${cost(costUsd)}`}`;
}

function row(policy: PolicyReplay): string[] {
  return [
    clip(policy.name, 24),
    cost(policy.costUsd),
    tokens(policy.inputTokens, policy.basis),
    tokens(policy.peakTokens, policy.basis),
    policy.overBudgetCalls > 0 ? whole(policy.overBudgetCalls) : "",
    whole(policy.breaks),
    extra(policy.summarizer),
    extra(policy.refetches),
    share(policy.factShares.user),
    share(policy.factShares.toolResults),
  ];
}

function factLines({ facts, policies }: Replay): string[] {
  return facts.flatMap((fact, index) => {
    if (fact.isPlanted) return [];
    const title = `"${clip(fact.text, 60)}"`;
    if (fact.firstCall === null) return section(title, ["  No call holds this text."]);
    const calls = (policy: PolicyReplay): string =>
      policy.factCalls[index]!.map(([from, to]) => (from === to ? `${from}` : `${from}–${to}`)).join(", ");
    return section(
      title,
      table(
        policies.map((policy) => [clip(policy.name, 24), calls(policy) || "none"]),
        "lt",
      ),
      "calls that have it",
    );
  });
}

function replayText(name: string, result: Replay): string[] {
  const { calls, budget, notInLog, billedUsd, facts, policies } = result;
  const headings = [
    ["", "", "", "", "over", "", "", "", "facts", "facts"],
    ["policy", "cost", "input", "peak", "budget", "breaks", "summaries", "re-fetches", "user", "results"],
  ];
  const planted = facts.filter((fact) => fact.isPlanted).length;
  const remarks = [
    ...(notInLog >= budget ? ["The budget is below what is not in the log, so no policy can meet it."] : []),
    `Facts: the share of later calls that still had each, for ${planted > 0 ? plural(planted, "planted fact") : "those below"}, by where it first appears.`,
    ...(policies.some((policy) => policy.policy && policy.overBudgetCalls > 0)
      ? ["Over budget: calls that a live window with that policy would have refused."]
      : []),
    ...policies.flatMap((policy) => policy.notices.map((notice) => `${policy.name}: ${notice}`)),
    ...result.notes,
  ];
  const context = [
    `${plural(calls, "call")} in a budget of ${whole(budget)} tokens`,
    ...(notInLog > 0 ? [`~${whole(notInLog)} of them not in the log`] : []),
    ...(billedUsd === null ? [] : [`billed at ${dollars(billedUsd)}`]),
  ];
  return [
    bold(printable(name)),
    context.join(", "),
    "",
    ...table([...headings.map((line) => line.map(dim)), ...policies.map(row)], "lrrrrrrrrr"),
    ...factLines(result),
    "",
    ...remarks.flatMap((remark) => wrap(remark, "")).map(dim),
  ];
}
