// Many runs, for a terminal.
import type { FolderReport, RunRow, Totals } from "../generated/types.js";
import { dollars, figure, more, percent, plural, tokens, whole } from "./figures.js";
import { bold, clip, dim, printable, section, table, wrap } from "./terminal.js";

const RUNS_LISTED = 25;
const LIST_ROWS = 8;
const IN_JSON = "; --json lists all";

const about = (usd: number | null): string => (usd ? `~${dollars(usd)}` : "");

function cost({ costUsd, unpricedCalls }: Totals, isLowerBound = false): string {
  return costUsd === null ? "–" : `${unpricedCalls || isLowerBound ? "≥ " : ""}${dollars(costUsd)}`;
}

function runRow(run: RunRow): string[] {
  const counted = run.headline
    ? [
        about(run.wasteUsd),
        figure(run.headline.peakWindow),
        run.hitRate === null ? "" : `${run.headline.cacheShare === null ? "~" : ""}${percent(run.hitRate)}`,
      ]
    : ["", "", ""];
  return [
    cost(run.totals, run.headline?.costIsLowerBound),
    ...counted,
    whole(run.totals.calls),
    run.time?.slice(0, 10) ?? "",
    printable(run.name).replaceAll("\n", " "),
  ];
}

export function folderText(
  name: string,
  { totals, repeatedCalls, wasteUsd, runs, causes, tools, unreadable }: FolderReport,
): string[] {
  const isCounted = runs.some(({ headline }) => headline);
  const summary = [
    [
      "Calls",
      `${bold(whole(totals.calls))}${repeatedCalls ? `, and ${whole(repeatedCalls)} repeated by a resume or a fork, which count once` : ""}`,
    ],
    [
      "Input",
      `${bold(whole(totals.inputTokens))} tokens billed, ${whole(totals.cacheReadTokens)} of them read from the cache`,
    ],
    [
      "Cost",
      `${bold(
        cost(
          totals,
          runs.some(({ headline }) => headline?.costIsLowerBound),
        ),
      )} at API list prices${wasteUsd ? `; the runs' findings would save ${about(wasteUsd)}` : ""}`,
    ],
  ];
  const heading = [
    "cost",
    ...(isCounted ? ["waste", "peak", "hits"] : ["", "", ""]),
    "calls",
    "last call",
    "run",
  ].map(dim);

  const damaged = runs
    .filter(({ skippedLines }) => skippedLines > 0)
    .map((run) => `${run.name}: ${plural(run.skippedLines, "line")} skipped; the rest was read.`);
  const problems = [...unreadable, ...damaged];
  return [
    `${bold(printable(name))}  ${dim(plural(runs.length, "run"))}`,
    "",
    ...table(summary, "ll"),
    ...section("Runs", [
      ...table([heading, ...runs.slice(0, RUNS_LISTED).map(runRow)], "rrrrrll"),
      ...more(runs, RUNS_LISTED, IN_JSON),
    ]),
    ...section(
      "Avoidable cache breaks",
      table(
        causes
          .slice(0, LIST_ROWS)
          .map((cause) => [
            about(cause.lostUsd),
            `${tokens(cause.lostTokens, "estimated")} tokens`,
            plural(cause.breaks, "call"),
            cause.title,
          ]),
        "rrrl",
      ),
    ),
    ...section(
      "Costliest tools",
      table(
        tools
          .slice(0, LIST_ROWS)
          .map((tool) => [
            tokens(tool.carriedTokens, "estimated"),
            plural(tool.runs, "run"),
            clip(tool.name, 50),
          ]),
        "rrl",
      ),
      "tokens × calls carried",
    ),
    ...section("Not read", [
      ...problems.slice(0, LIST_ROWS).flatMap((problem) => wrap(problem.replace(/ Expected an agent.*/, ""))),
      ...more(problems, LIST_ROWS, IN_JSON),
    ]),
  ];
}
