import { parseArgs } from "node:util";
import { diffFiles } from "../cache.js";
import { CtxscopeError, guarded } from "../errors.js";
import type { Diff, Side } from "../generated/types.js";
import { callJson, countTokens, importRun, type ModelOptions } from "../run.js";
import { COUNTING_OPTIONS, failOn, inputAt, modelOptions, onePath, runInput, tripGate } from "./arguments.js";
import { tokens } from "./figures.js";
import { bold, dim, print, printable, WIDTH, wrap } from "./terminal.js";

const OPTIONS = {
  ...COUNTING_OPTIONS,
  calls: { type: "string" },
  thread: { type: "string" },
  text: { type: "boolean" },
  "fail-on": { type: "string" },
} as const;

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  const gate = failOn(values["fail-on"], ["cache-break"]);
  const options = { ...modelOptions(values), text: values.text === true || !values.json };
  if (values.calls === undefined && positionals.length !== 2) {
    throw new CtxscopeError("badInput", "Expected two request files, or one log with --calls N,M.");
  }
  const found =
    values.calls === undefined
      ? (await diffFiles(await Promise.all(positionals.map(inputAt)), options))[0]!
      : await diffCalls(onePath(positionals), values.calls, values.thread ?? "main", options);
  print(values.json ? [JSON.stringify(found)] : diffText(found));
  if (gate && found.breaksCache) tripGate("the second request breaks the cache of the first");
}

async function diffCalls(
  path: string,
  calls: string,
  thread: string,
  options: ModelOptions & { text: boolean },
): Promise<Diff> {
  const numbers = /^(\d{1,9}),(\d{1,9})$/.exec(calls)?.slice(1);
  if (!numbers)
    throw new CtxscopeError("badInput", `--calls takes two call numbers, such as 3,4, not "${calls}".`);
  const [before, after] = numbers.map((number) => callJson({ thread, number: Number(number) }));
  const run = await countTokens(await importRun(await runInput(path, true), options));
  return JSON.parse(guarded(() => run.diff(before!, after!, options.text))) as Diff;
}

function diffText({
  prefixKept,
  breaksCache,
  tier,
  reason,
  fix,
  keptTokens,
  lostTokens,
  basis,
  sides,
}: Diff): string[] {
  if (prefixKept && breaksCache) return [`${bold("Cache not read.")} ${reason}`, ...wrap(`Fix: ${fix}`)];
  if (prefixKept) return [`${bold("Prefix kept.")} ${reason} ${dim(`${tokens(keptTokens, basis)} tokens`)}`];
  return [
    `${bold(breaksCache ? `Prefix broken in ${tier}.` : "Cached prefix kept.")} ${tokens(keptTokens, basis)} tokens before the change, ${tokens(lostTokens, basis)} from it on.`,
    ...wrap(reason),
    ...(sides ? ["", ...sideLines(sides)] : []),
    ...(fix ? ["", ...wrap(`Fix: ${fix}`)] : []),
  ];
}

/** The line that differs in each request, with a mark under the first character that does. */
function sideLines([before, after]: [Side, Side]): string[] {
  const visible = (text: string): string[] => [
    ...printable(text.replaceAll("\n", "↵").replaceAll("\t", "→")),
  ];
  const lead = visible(before.same).slice(-Math.floor(WIDTH / 3));
  const line = (sign: string, { changed, rest, label }: Side): string => {
    const room = WIDTH - 4 - lead.length;
    const own = visible(changed).slice(0, room);
    const text =
      lead.join("") +
      bold(own.join("")) +
      visible(rest)
        .slice(0, room - own.length)
        .join("");
    return `  ${sign} ${text || dim(`(${label})`)}`;
  };
  return [line("-", before), line("+", after), `${" ".repeat(4 + lead.length)}^`];
}
