import { parseArgs } from "node:util";
import { runAt } from "../discover.js";
import { CtxscopeError, guarded } from "../errors.js";
import { streamedFile } from "../files.js";
import type { CallDetail, Report, TotalsReport } from "../generated/types.js";
import { countRun, importRun } from "../run.js";
import { COUNTING_OPTIONS, onePath, STANDARD_INPUT, wholeNumber } from "./arguments.js";
import { callText } from "./call-text.js";
import { reportText, skippedLines, totalsText } from "./report-text.js";
import { print } from "./terminal.js";

const OPTIONS = {
  ...COUNTING_OPTIONS,
  call: { type: "string" },
  thread: { type: "string" },
  totals: { type: "boolean" },
  limit: { type: "string" },
  text: { type: "boolean" },
} as const;

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const [path, call, limit] = [
    onePath(positionals),
    await wholeNumber("call", values.call),
    await wholeNumber("limit", values.limit),
  ];
  if (values.thread !== undefined && call === undefined)
    throw new CtxscopeError("badInput", "--thread needs --call.");
  if (values.totals && call !== undefined)
    throw new CtxscopeError("badInput", "Give --totals or --call, not both.");

  const files =
    path === "-" ? [await streamedFile(STANDARD_INPUT, process.stdin)] : await runAt(path, !values.totals);
  const run = await importRun(files, values.totals ? {} : values);
  const name = files[0]!.name;
  const withText = values.text === true || !values.json;
  const show = (json: string, asText: (parsed: unknown) => string[]): void => {
    if (values.json) process.stdout.write(`${json}\n`);
    else print(asText(JSON.parse(json)));
  };

  if (values.totals) {
    const report = JSON.parse(run.totals()) as TotalsReport;
    for (const line of skippedLines(report.skipped)) console.error(`Skipped ${line.trim()}`);
    return show(JSON.stringify({ format: report.format, totals: report.totals }), () =>
      totalsText(name, report),
    );
  }
  await countRun(run);
  if (call === undefined)
    show(
      guarded(() => run.report(limit, withText)),
      (report) => reportText(name, report as Report),
    );
  else
    show(
      guarded(() => run.detail(values.thread, call, withText)),
      (detail) => callText(detail as CallDetail),
    );
}
