import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { runsAt } from "../discover.js";
import { CtxscopeError } from "../errors.js";
import type { Outcome } from "../folder/job.js";
import { readEach } from "../folder/pool.js";
import { COUNTING_OPTIONS, modelOptions, onePath } from "./arguments.js";
import { plural } from "./figures.js";
import { printable, showProgress } from "./terminal.js";

const OPTIONS = {
  ...COUNTING_OPTIONS,
  out: { type: "string" },
  text: { type: "boolean" },
  bodies: { type: "string" },
} as const;

interface Rows {
  headers: [calls: string, blocks: string];
  calls: [key: string | null, row: string][];
  blocks: string;
}

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const [{ runs, problems }, folder] = [
    await runsAt(onePath(positionals), values.bodies),
    values.out ?? "ctxscope-export",
  ];
  mkdirSync(folder, { recursive: true });
  const paths = ["calls.csv", "blocks.csv"].map((name) => join(folder, name));
  const drafts = paths.map((path) => `${path}.${process.pid}.tmp`);
  const [calls, blocks] = drafts.map((draft) => openSync(draft, "w", 0o600)) as [number, number];
  const [waiting, seen, written] = [
    new Map<number, Outcome>(),
    new Set<string | null>(),
    { runs: 0, calls: 0 },
  ];

  const write = (rows: Rows): void => {
    if (written.runs++ === 0)
      [calls, blocks].forEach((file, index) => writeFileSync(file, rows.headers[index]!));
    const own = rows.calls.filter(([key]) => key === null || !seen.has(key));
    for (const [key] of own) seen.add(key);
    written.calls += own.length;
    writeFileSync(calls, own.map(([, row]) => row).join(""));
    if (own.length > 0) writeFileSync(blocks, rows.blocks);
  };
  let next = 0;
  try {
    // The oldest first, so that a repeated call stays with the run that made it.
    await readEach(
      runs.toReversed(),
      values.text ? "rowsWithText" : "rows",
      modelOptions(values),
      (outcome, index) => {
        for (waiting.set(index, outcome); waiting.has(next); waiting.delete(next++)) {
          const ready = waiting.get(next)!;
          if ("failure" in ready) problems.push(ready.failure);
          else write(JSON.parse(ready.result) as Rows);
        }
        showProgress(`${next} of ${runs.length} runs`);
      },
    );
    [calls, blocks].forEach((file) => closeSync(file));
    if (written.runs === 0) throw new CtxscopeError("unreadable", problems.at(-1)!);
    drafts.forEach((draft, index) => renameSync(draft, paths[index]!));
  } finally {
    showProgress("");
    for (const draft of drafts) rmSync(draft, { force: true });
  }
  for (const problem of problems) console.error(`Not read: ${printable(problem)}`);
  console.log(
    values.json
      ? JSON.stringify({ ...written, files: paths, unreadable: problems })
      : `Wrote ${plural(written.calls, "call")} of ${plural(written.runs, "run")} to ${printable(paths.join(" and "))}.`,
  );
}
