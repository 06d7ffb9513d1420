import { existsSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { CtxscopeError } from "../errors.js";
import { textOf, writePrivately } from "../files.js";
import type { Edit, FitReport } from "../generated/types.js";
import { createWindow } from "../window/create.js";
import type { WindowState } from "../window/options.js";
import { inputAt, modelOptions, onePath, readJson } from "./arguments.js";
import { BUDGET_OPTIONS, budgetOf, policiesOf } from "./budget-arguments.js";
import { dollars, plural, tokens, whole } from "./figures.js";
import { bold, dim, print, printable, table, wrap } from "./terminal.js";

const OPTIONS = { ...BUDGET_OPTIONS, out: { type: "string" }, state: { type: "string" } } as const;

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (values["fetch-tool"] !== undefined && values.state === undefined)
    throw new CtxscopeError(
      "badInput",
      "--fetch-tool needs --state, which is where offloaded results are kept.",
    );
  if (values.json && values.out === "-")
    throw new CtxscopeError("badInput", "Give --json or --out -, not both.");
  const state =
    values.state !== undefined && existsSync(values.state)
      ? (readJson(values.state) as WindowState)
      : undefined;
  const window = await createWindow({
    ...modelOptions(values),
    ...(await budgetOf(values)),
    policy: policiesOf(values.policy),
    state,
  });
  const { request, ...report } = await window.fit(textOf(await inputAt(onePath(positionals))));
  if (values.state !== undefined) writePrivately(values.state, JSON.stringify(window.state));

  if (values.out === "-") {
    for (const notice of report.notices) console.error(`ctxscope: ${printable(notice)}`);
    return void process.stdout.write(`${request}\n`);
  }
  if (values.out !== undefined) writeFileSync(values.out, `${request}\n`);
  // Spliced in as text, so that no number is rounded. A line break in JSON is only ever spacing.
  if (values.json)
    process.stdout.write(
      `{"request":${request.replace(/\s*[\r\n]\s*/g, "")},${JSON.stringify(report).slice(1)}\n`,
    );
  else
    print([
      ...fitText(report),
      ...(values.out === undefined && report.edits.length > 0
        ? ["", dim("Add --out FILE to save the request.")]
        : []),
    ]);
}

function editRow(edit: Edit): string[] {
  const { messages, rewriteUsd, paybackCalls } = edit;
  return [
    edit.action + (edit.isNew ? "" : dim(" (earlier)")),
    messages.length > 0 ? whole(messages.length) : "",
    tokens(edit.savedTokens, "estimated"),
    rewriteUsd ? `~${dollars(rewriteUsd)}` : "",
    paybackCalls === null ? "" : paybackCalls === 0 ? "at once" : `~${plural(paybackCalls, "call")}`,
  ];
}

function fitText({ before, after, basis, budget, edits, outlook, notices, betas }: FitReport): string[] {
  const size =
    edits.length > 0 || before !== after
      ? `${tokens(before, basis)} → ${tokens(after, basis)} tokens`
      : `${tokens(after, basis)} tokens, unchanged`;
  const calls =
    outlook.callsLeft === null ? "" : `, or about ${plural(outlook.callsLeft, "call")} at the present growth`;
  const heading = ["edit", "messages", "saves a call", "cache rewrite", "pays back"].map(dim);
  return [
    `${bold(size)} in a budget of ${whole(budget)}`,
    dim(`Room until the next edit: ${tokens(Math.max(0, outlook.headroom), "estimated")} tokens${calls}.`),
    ...(edits.length > 0 ? ["", ...table([heading, ...edits.map(editRow)], "lrrrr")] : []),
    ...[...notices, ...betas.map((beta) => `Send it with the beta ${beta}.`)].flatMap((notice) => [
      "",
      ...wrap(notice, ""),
    ]),
  ];
}
