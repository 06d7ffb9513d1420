import { parseArgs } from "node:util";
import { foundAt, onlyRun, type Found } from "../discover.js";
import { CtxscopeError, guarded } from "../errors.js";
import { writePrivately } from "../files.js";
import type {
  CacheReport,
  CallDetail,
  FolderReport,
  Report,
  RunOrder,
  TotalsReport,
} from "../generated/types.js";
import { countRun, examineRun, importBills, importRun } from "../run.js";
import {
  COUNTING_OPTIONS,
  failOn,
  modelOptions,
  inputAt,
  onePath,
  tripGate,
  wholeNumber,
} from "./arguments.js";
import { callText } from "./call-text.js";
import { percent, plural } from "./figures.js";
import { reportText, skippedLines, totalsText } from "./report-text.js";
import { print, printable, showProgress } from "./terminal.js";

const OPTIONS = {
  ...COUNTING_OPTIONS,
  call: { type: "string" },
  thread: { type: "string" },
  totals: { type: "boolean" },
  limit: { type: "string" },
  text: { type: "boolean" },
  "fail-on": { type: "string" },
  "min-hit-rate": { type: "string" },
  bodies: { type: "string" },
  sort: { type: "string" },
  html: { type: "string" },
  image: { type: "string" },
} as const;
const FOR_ONE_RUN = ["call", "limit", "fail-on", "min-hit-rate", "html", "image"] as const;
const ORDERS: RunOrder[] = ["cost", "waste", "peak", "hit-rate", "calls", "time"];

type Values = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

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
  if (values.image !== undefined && !/\.svg$/i.test(values.image))
    throw new CtxscopeError("badInput", "--image writes SVG. Name a .svg file.");
  const isShared = (values.html ?? values.image) !== undefined;
  if ((isGated || isShared) && (values.totals || call !== undefined)) {
    throw new CtxscopeError(
      "badInput",
      `${isGated ? "A gate" : "An export"} needs the full report, without --totals or --call.`,
    );
  }

  const found = path === "-" ? undefined : await foundAt(path, !values.totals, values.bodies);
  if (found && found.runs.length > 1 && FOR_ONE_RUN.every((option) => values[option] === undefined))
    return reportFolder(path, found, values);
  for (const problem of found?.problems ?? []) console.error(`Not read: ${printable(problem)}`);
  const files = found ? onlyRun(path, found) : [await inputAt(path)];
  const options = modelOptions(values);
  const run = await (values.totals ? importBills(files, options) : importRun(files, options));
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
  await (call === undefined ? examineRun : countRun)(run);
  if (call !== undefined) {
    return show(
      guarded(() => run.detail(values.thread, call, withText)),
      (detail) => callText(detail as CallDetail),
    );
  }
  const json = guarded(() => run.report(limit, withText));
  if (values.html !== undefined)
    writePrivately(
      values.html,
      guarded(() => run.html(values.text === true)),
    );
  if (values.image !== undefined) writePrivately(values.image, run.chart(0));
  const written = [values.html, values.image].flatMap((file) =>
    file === undefined ? [] : [`Wrote ${printable(file)}.`],
  );
  show(json, (report) => (isShared ? written : reportText(name, report as Report)));
  if (isGated) checkGates((JSON.parse(json) as Report).cache, failsOnBreak, minHitRate ?? 0);
}

async function reportFolder(path: string, found: Found, values: Values): Promise<void> {
  const sort = ORDERS.find((order) => order === (values.sort ?? "cost"));
  if (!sort) throw new CtxscopeError("badInput", `--sort takes ${ORDERS.join(", ")}.`);
  const [{ survey }, { folderText }] = await Promise.all([
    import("../folder/survey.js"),
    import("./folder-text.js"),
  ]);
  const json = await survey(found, {
    ...modelOptions(values),
    totals: values.totals,
    sort,
    onProgress: (done, runs) => showProgress(done < runs ? `${done} of ${runs} runs` : ""),
  });
  if (values.json && !values.totals) return void process.stdout.write(`${json}\n`);
  const report = JSON.parse(json) as FolderReport;
  if (!values.json) return print(folderText(path, report));
  for (const problem of report.unreadable) console.error(`Not read: ${printable(problem)}`);
  process.stdout.write(`${JSON.stringify({ format: report.format, totals: report.totals })}\n`);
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
