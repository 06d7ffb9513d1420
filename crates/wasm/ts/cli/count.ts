import { parseArgs } from "node:util";
import type { RequestCount } from "../generated/types.js";
import { countRequests } from "../run.js";
import { COUNTING_OPTIONS, inputAt, modelOptions, onePath } from "./arguments.js";
import { bucketRows, percent, tokens } from "./figures.js";
import { bold, dim, print, table, wrap } from "./terminal.js";

export async function main(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: COUNTING_OPTIONS, allowPositionals: true });
  const file = await inputAt(onePath(positionals));
  const counts = JSON.parse(await countRequests(file, modelOptions(values))) as RequestCount[];
  if (values.json) process.stdout.write(counts.map((count) => `${JSON.stringify(count)}\n`).join(""));
  else print(counts.length === 1 ? one(counts[0]!) : many(counts));
}

function basisOf({ basis, error }: RequestCount): string {
  return error
    ? `${basis}; measured error ${percent(error.median, 1)} at the median, ${percent(error.p90, 1)} at p90`
    : basis;
}

function one(count: RequestCount): string[] {
  const { system, tools, toolResults, conversation } = count.subtraction;
  const size = (number: number): string => tokens(number, count.basis);
  return [
    `${bold(`${size(count.total)} tokens`)}${count.model ? ` for ${count.model}` : ""} ${dim(`(${basisOf(count)})`)}`,
    "",
    ...table(bucketRows(count.buckets, count.total, count.basis), "lrl"),
    "",
    ...wrap(
      `By subtraction: system ${size(system)}, tools ${size(tools)}, tool results ${size(toolResults)}, conversation ${size(conversation)}.`,
    ).map(dim),
    ...count.notes.flatMap((note) => wrap(note)).map(dim),
  ];
}

function many(counts: RequestCount[]): string[] {
  const rows = counts.map((count, index) => [
    String(index + 1),
    tokens(count.total, count.basis),
    count.basis,
    count.model ?? "",
  ]);
  const notes = new Set(counts.flatMap((count) => count.notes));
  return [
    ...table([["#", "tokens", "basis", "model"].map(dim), ...rows], "rrll"),
    ...[...notes].flatMap((note) => wrap(note)).map(dim),
  ];
}
