import { parseArgs } from "node:util";
import { CtxscopeError, guarded } from "../errors.js";
import { REMOVAL_LABELS } from "../generated/labels.js";
import type { Search, Stay } from "../generated/types.js";
import { countTokens, importRun } from "../run.js";
import { COUNTING_OPTIONS, modelOptions, runInput } from "./arguments.js";
import { more, percent, plural, whole } from "./figures.js";
import { bold, clip, dim, print, section, table } from "./terminal.js";

const OPTIONS = { ...COUNTING_OPTIONS, text: { type: "boolean" }, bodies: { type: "string" } } as const;
const STAYS_LISTED = 30;

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (positionals.length !== 2)
    throw new CtxscopeError(
      "badInput",
      "Give a path and the text to search for, in quotes if it has spaces.",
    );
  const run = await countTokens(
    await importRun(await runInput(positionals[0]!, true, values.bodies), modelOptions(values)),
  );
  const json = guarded(() => run.search(positionals[1]!, values.text === true || !values.json));
  if (values.json) process.stdout.write(`${json}\n`);
  else print(searchText(JSON.parse(json) as Search, run.calls()));
}

function stayRow({ firstCall: { thread, number }, depths, removedBy }: Stay): string[] {
  const [last, ends] = [
    number + depths.length - 1,
    [...new Set([depths[0]!, depths.at(-1)!].map((depth) => `~${percent(depth)}`))],
  ];
  return [
    `${depths.length > 1 ? `Calls ${whole(number)}–${whole(last)}` : `Call ${whole(number)}`}${thread === "main" ? "" : ` of ${thread}`}`,
    `${ends.join(" → ")} deep`,
    removedBy
      ? `removed before call ${whole(last + 1)} by ${REMOVAL_LABELS[removedBy]}`
      : "still there at the last call",
  ];
}

function searchText({ blockCount, blocks, calls, stays }: Search, all: number): string[] {
  if (blockCount === 0) return ["The text is not in the log."];
  const excerpt = ([before, match, after]: string[]): string =>
    `${before!.replace(/^.+(.{19})$/su, "…$1")}${match}${after}`;
  return [
    `${bold(`In the window of ${whole(calls)} of ${plural(all, "call")}`)}  ${dim("0% deep is its start, 100% its end")}`,
    "",
    ...table(stays.slice(0, STAYS_LISTED).map(stayRow), "lll"),
    ...more(stays, STAYS_LISTED),
    ...section(
      `In ${plural(blockCount, "block")}`,
      table(
        blocks.map((block) => [clip(block.label, 26), excerpt(block.excerpt!)]),
        "lt",
      ),
    ),
  ];
}
