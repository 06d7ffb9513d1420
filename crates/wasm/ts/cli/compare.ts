import { parseArgs } from "node:util";
import { loadEngine } from "../engine.js";
import { CtxscopeError, guarded } from "../errors.js";
import type { Compared, RunRow } from "../generated/types.js";
import { countRun, importRun } from "../run.js";
import { COUNTING_OPTIONS, modelOptions, runInput } from "./arguments.js";
import { bold, dim, print, printable, table } from "./terminal.js";

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: COUNTING_OPTIONS, allowPositionals: true });
  if (positionals.length !== 2)
    throw new CtxscopeError("badInput", `Expected two runs, but got ${positionals.length}.`);
  const both = new (await loadEngine()).Folder();
  for (const [index, path] of positionals.entries()) {
    const run = await countRun(await importRun(await runInput(path, true), modelOptions(values)));
    guarded(() => run.find(false));
    both.add(run.survey(index, path));
    run.free();
  }
  if (values.json) return void process.stdout.write(`${both.sideBySide()}\n`);
  const { runs, figures } = JSON.parse(both.sideBySide()) as { runs: RunRow[]; figures: Compared[] };
  print([
    ...runs.map(
      (run, index) =>
        `${bold("AB"[index]!)}  ${printable(run.name)}  ${dim([run.format, run.model].filter(Boolean).join(" · "))}`,
    ),
    "",
    ...table(
      [
        ["", bold("A"), bold("B")],
        ...figures.map(({ label, texts, change }) => [label, ...texts, dim(change)]),
      ],
      "lrrr",
    ),
  ]);
}
