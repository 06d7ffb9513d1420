import { parseArgs } from "node:util";
import { CtxscopeError, guarded } from "../errors.js";
import type { CacheReport, CallDetail, Report, TotalsReport } from "../generated/types.js";
import { countRun, importRun } from "../run.js";
import {
  COUNTING_OPTIONS,
  failOn,
  modelOptions,
  onePath,
  runInput,
  tripGate,
  wholeNumber,
} from "./arguments.js";
import { callText } from "./call-text.js";
import { percent, plural } from "./figures.js";
import { reportText, skippedLines, totalsText } from "./report-text.js";
import { print } from "./terminal.js";

const OPTIONS = {
  ...COUNTING_OPTIONS,
  call: { type: "string" },
  thread: { type: "string" },
  totals: { type: "boolean" },
  limit: { type: "string" },
  text: { type: "boolean" },
  "fail-on": { type: "string" },
  "min-hit-rate": { type: "string" },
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

  const [failsOnBreak, minHitRate] = [
    failOn(values["fail-on"], ["cache-break"]) !== undefined,
    share(values["min-hit-rate"]),
  ];
  const isGated = failsOnBreak || minHitRate !== undefined;
  if (isGated && (values.totals || call !== undefined)) {
    throw new CtxscopeError("badInput", "A gate needs the full report, without --totals or --call.");
  }

  const files = await runInput(path, !values.totals);
  const run = await importRun(
    files,
    values.totals ? { config: modelOptions(values).config } : modelOptions(values),
  );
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
  if (call !== undefined) {
    return show(
      guarded(() => run.detail(values.thread, call, withText)),
      (detail) => callText(detail as CallDetail),
    );
  }
  const json = guarded(() => run.report(limit, withText));
  show(json, (report) => reportText(name, report as Report));
  if (isGated) checkGates((JSON.parse(json) as Report).cache, failsOnBreak, minHitRate ?? 0);
}

/** Takes `0.8` and `80%`. */
function share(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const number = /^[\d.]+%?$/.test(text) ? parseFloat(text) / (text.endsWith("%") ? 100 : 1) : NaN;
  if (number <= 1) return number;
  throw new CtxscopeError("badInput", `--min-hit-rate takes a share such as 0.8 or 80%, not "${text}".`);
}

function checkGates(cache: CacheReport | null, failsOnBreak: boolean, minHitRate: number): void {
  if (!cache)
    throw new CtxscopeError(
      "badInput",
      "The log has neither usage nor whole requests, so its cache cannot be judged.",
    );
  if (failsOnBreak && cache.avoidableBreaks > 0)
    tripGate(plural(cache.avoidableBreaks, "avoidable cache break"));
  if (cache.hitRate === null && minHitRate > 0)
    console.error("ctxscope: no hit rate to check, since no call had an earlier one to read from.");
  if (cache.hitRate !== null && cache.hitRate < minHitRate) {
    tripGate(`the hit rate is ${percent(cache.hitRate, 1)}, under ${percent(minHitRate, 1)}`);
  }
}
