// A run's report, for a terminal.
import type {
  Basis,
  CallReport,
  Finding,
  Headline,
  Outlook,
  Report,
  SkippedLine,
  Tasks,
  ThreadReport,
  ToolCost,
  TotalsReport,
} from "../generated/types.js";
import { cacheSections, callName } from "./cache-text.js";
import { bucketRows, dollars, figure, more, percent, plural, stack, tokens, whole } from "./figures.js";
import { bold, clip, dim, printable, section, table, WIDTH, wrap } from "./terminal.js";

const CHART_ROWS = 16;
const LIST_ROWS = 10;
const THREAD_ROWS = 40;

export function totalsText(name: string, { format, totals }: TotalsReport): string[] {
  const cost =
    totals.costUsd === null ? "no price" : `${totals.unpricedCalls ? "≥ " : ""}${dollars(totals.costUsd)}`;
  const rows = [
    ["Calls", whole(totals.calls)],
    ["Billed input tokens", whole(totals.inputTokens)],
    ["  read from the cache", whole(totals.cacheReadTokens)],
    ["  written to the cache", whole(totals.cacheWriteTokens)],
    ["Logged output tokens", whole(totals.outputTokens)],
    ["Compactions", whole(totals.compactions)],
    ["At API list prices", cost],
  ];
  return [title(name, format), "", ...table(rows, "lr")];
}

export function reportText(name: string, report: Report): string[] {
  const { headline, threads } = report;
  const main = threads[0];
  const unknown = Object.entries(report.unknownRecords).map(([type, count]) => `${type} ×${count}`);
  const notes = [...report.notes, ...(unknown.length ? [`Records left out: ${unknown.join(", ")}.`] : [])];
  const ending = [
    ...section("Skipped", skippedLines(report.skipped)),
    ...section(
      "Notes",
      notes.flatMap((note) => wrap(note)),
    ),
  ];
  if (!main || headline.totals.calls === 0)
    return [title(name, report.format), "", "  The log holds no model call.", ...ending];

  const calls = report.calls.filter((call) => call.thread === main.id);
  const last = calls.at(-1);
  return [
    title(name, report.format, main.models),
    "",
    ...table(headlineRows(report, main), "ll"),
    ...section("What to change", report.findings.flatMap(findingLines)),
    ...cacheSections(report.cache),
    ...section("The window, call by call", calls.length > 1 ? chart(calls, main) : []),
    ...section(
      "What fills the final window",
      last ? table(bucketRows(last.buckets, main.headline.finalWindow.tokens, last.basis), "lrl") : [],
    ),
    ...section("Not in log", gap(main)),
    ...section("Costliest items", itemLines(report), "tokens × calls carried"),
    ...section(
      "Tools",
      toolLines(report),
      report.tools.definitionsLogged ? "" : "the log has no definitions, so unused tools cannot be seen",
    ),
    ...section(
      threads.some(({ kind }) => kind === "conversation") ? "Other conversations" : "Other threads",
      otherThreads(threads.slice(1)),
      "open one with --thread ID --call N",
    ),
    ...ending,
    "",
    dim(
      `${headline.basis === "exact" ? "" : "~ marks an estimate. "}Add --call N for one call's blocks, or use \`ctxscope view\`.`,
    ),
  ];
}

function title(name: string, format: string, models: string[] = []): string {
  return `${bold(printable(name))}  ${dim([format, ...models].join(" · "))}`;
}

function costOf({ totals, costIsLowerBound }: Headline): string {
  return totals.costUsd === null ? "no price" : `${costIsLowerBound ? "≥ " : ""}${dollars(totals.costUsd)}`;
}

function findingLines({ worth, reason, fix, evidence }: Finding, index: number): string[] {
  const calls = [...new Set(evidence.map(({ call }) => callName(call)))];
  const [first = "", ...rest] = wrap(`${worth && `${worth}: `}${reason} ${fix}`, "     ");
  return [
    `  ${index + 1}. ${first.trimStart().replace(worth, () => bold(worth))}`,
    ...rest,
    ...wrap(calls.length > 0 ? `See --call ${calls.join(", ")}` : "", "     ").map(dim),
  ];
}

function taskLine({ attempted, completed, costUsdEach, inputEach }: Tasks, isLowerBound: boolean): string {
  const each = [
    costUsdEach !== null && `${isLowerBound ? "≥ " : ""}${dollars(costUsdEach)}`,
    inputEach && `${figure(inputEach)} input tokens`,
  ].filter(Boolean);
  return `${bold(whole(completed))} of ${whole(attempted)} completed${each.length > 0 ? `, at ${each.join(" and ")} each` : ""}`;
}

function headlineRows({ headline, totals, subagents, cache, tasks }: Report, main: ThreadReport): string[][] {
  const times =
    headline.timesFinalWindow === null
      ? ""
      : `: ${headline.timesFinalWindow.toFixed(1)}× the final window of ${figure(headline.finalWindow)}`;
  const limit =
    main.limit && main.peakShare !== null && main.headline.peakWindow.tokens === headline.peakWindow.tokens
      ? `, ${percent(main.peakShare)} of ${whole(main.limit.tokens)} (${main.limit.source})`
      : "";
  const split = subagents.length
    ? `: ${whole(totals.calls)} in this file, the rest in ${plural(subagents.length, "sub-agent file")}`
    : "";
  return [
    ["Calls", bold(whole(headline.totals.calls)) + split],
    [
      "Input",
      `${bold(figure(headline.input))} tokens ${headline.input.basis === "billed" ? "billed" : "counted"}${times}`,
    ],
    ...(headline.cacheShare === null
      ? []
      : [["Cache", `${bold(percent(headline.cacheShare))} of the input was read from it`]]),
    ...(headline.totals.costUsd === null ? [] : [["Cost", `${bold(costOf(headline))} at API list prices`]]),
    ...(cache?.uncachedUsd
      ? [
          [
            "",
            `${headline.costIsLowerBound ? "≥ " : ""}${dollars(cache.uncachedUsd)} with no caching; ~${dollars(cache.idealUsd ?? 0)} with no avoidable break`,
          ],
        ]
      : []),
    ...(tasks ? [["Tasks", taskLine(tasks, headline.costIsLowerBound)]] : []),
    ["Peak", `${bold(figure(headline.peakWindow))} tokens${limit}`],
    ...(main.outlook && main.thresholds
      ? [["Headroom", headroom(main.outlook, main.thresholds.compact, headline.finalWindow.basis)]]
      : []),
  ];
}

/** Evenly spaced calls, and those on either side of the first compactions. */
function chart(calls: CallReport[], thread: ThreadReport): string[] {
  const steps = Math.min(CHART_ROWS, calls.length) - 1;
  const numbers = new Set(
    Array.from({ length: steps + 1 }, (_, step) => 1 + Math.round((step * (calls.length - 1)) / steps)),
  );
  const marked = thread.compactions.length <= CHART_ROWS / 4 ? thread.compactions : [];
  for (const { beforeCall } of marked) numbers.add(beforeCall).add(Math.max(1, beforeCall - 1));
  const rows = [...numbers]
    .sort((a, b) => a - b)
    .map((number) => {
      const call = calls[number - 1]!;
      const compaction = marked.find(({ beforeCall }) => beforeCall === number);
      const size = call.usage?.inputTokens ? whole(call.usage.inputTokens) : tokens(call.counted, call.basis);
      const mark = compaction ? dim(` ← ${compaction.micro ? "results cleared" : "compacted"}`) : "";
      return [
        dim(String(number)),
        size,
        stack(call.buckets, thread.headline.peakWindow.tokens, WIDTH - 38) + mark,
      ];
    });
  return [
    ...table(rows, "rrl"),
    ...(marked.length < thread.compactions.length
      ? [dim(`  with ${plural(thread.compactions.length, "compaction")} along the way`)]
      : []),
  ];
}

function gap({ notInLog, headline }: ThreadReport): string[] {
  if (!notInLog) return [];
  const size = (number: number): string => tokens(number, headline.basis);
  return [
    `  ${size(notInLog.fixed)} fixed, and ${size(notInLog.growth)} unexplained by the last call.`,
    ...wrap(notInLog.advice).map(dim),
  ];
}

function itemLines({ items, headline }: Report): string[] {
  const rows = items
    .slice(0, LIST_ROWS)
    .map((item) => [
      tokens(item.carriedTokens, headline.basis),
      percent(item.share, 1),
      dim(`${tokens(item.tokens, headline.basis)} × ${whole(item.calls)}`),
      clip(item.label, 26),
      `${item.firstCall.thread === "main" ? "" : `[from call ${callName(item.firstCall)}] `}${item.excerpt ?? ""}`,
    ]);
  return table(rows, "rrrlt");
}

function toolRow(name: string, cost: ToolCost, remark: string, basis: Basis): string[] {
  const definition = cost.definitionTokens === null ? "–" : tokens(cost.definitionTokens, basis);
  return [
    clip(name, 34),
    whole(cost.uses),
    definition,
    tokens(cost.trafficTokens, basis),
    tokens(cost.carriedTokens, basis),
    remark,
  ];
}

function toolLines({ tools, headline: { basis } }: Report): string[] {
  if (tools.tools.length === 0) return [];
  const remarks = { used: "", neverUsed: "never used", missing: "does not exist" };
  const rows = [
    ["", "uses", "definition", "calls + results", "carried"].map(dim),
    ...tools.tools
      .slice(0, LIST_ROWS)
      .map((tool) => toolRow(tool.name, tool.cost, remarks[tool.status], basis)),
    ...(tools.tools.length > LIST_ROWS ? [[dim(`and ${tools.tools.length - LIST_ROWS} more`)]] : []),
    ...(tools.scaffoldingTokens
      ? [
          [
            "Fixed scaffolding",
            "",
            tokens(tools.scaffoldingTokens, basis),
            "",
            tokens(tools.scaffoldingCarriedTokens, basis),
          ],
        ]
      : []),
    ...tools.servers.map((server) =>
      toolRow(
        `MCP server ${server.name}`,
        server.cost,
        server.neverUsed ? `${server.neverUsed} of ${server.tools} never used` : "",
        basis,
      ),
    ),
  ];
  return table(rows, "lrrrrl");
}

function otherThreads(threads: ThreadReport[]): string[] {
  const origin = ({ startedBy, kind, role }: ThreadReport): string =>
    [
      kind === "branch" ? "rewound" : role,
      startedBy && `from call ${startedBy.number} of ${startedBy.thread}`,
    ]
      .filter(Boolean)
      .join(", ");
  const row = (thread: ThreadReport): string[] => [
    thread.id,
    plural(thread.headline.totals.calls, "call"),
    figure(thread.headline.input),
    costOf(thread.headline),
    origin(thread),
  ];
  return [...table(threads.slice(0, THREAD_ROWS).map(row), "lrrrt"), ...more(threads, THREAD_ROWS)];
}

export function skippedLines(skipped: SkippedLine[]): string[] {
  const lines = skipped
    .slice(0, LIST_ROWS)
    .map(({ file, line, reason }) => `  ${printable(file)}, line ${line}: ${reason}`);
  return skipped.length > LIST_ROWS ? [...lines, `  and ${whole(skipped.length - LIST_ROWS)} more`] : lines;
}

function headroom({ headroom: room, growth, callsLeft }: Outlook, threshold: number, basis: Basis): string {
  const calls = growth && room > 0 ? `, about ${plural(callsLeft ?? 0, "call")} at the present growth` : "";
  const size = tokens(Math.abs(room), basis === "partial" ? "estimated" : basis);
  return `${size} ${room < 0 ? "over" : "below"} the compaction threshold of ${whole(threshold)}${calls}`;
}
