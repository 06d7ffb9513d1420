// One call's window, for a terminal.
import { BUCKET_LABELS } from "../generated/labels.js";
import type { Basis, BucketDetail, CallDetail } from "../generated/types.js";
import { verdictLines } from "./cache-text.js";
import { bar, change, figure, percent, tokens } from "./figures.js";
import { bold, clip, dim, section, table, wrap } from "./terminal.js";

const GROUPS_SHOWN = 8;
const BLOCKS_SHOWN = 12;

export function callText({
  call,
  window,
  growth,
  buckets,
  removed,
  removedTokens,
  compaction,
  notInLog,
  started,
}: CallDetail): string[] {
  const size = (number: number): string => tokens(number, call.basis);
  const blocks = buckets.flatMap((bucket) =>
    bucket.groups.flatMap((group) => group.blocks.map((block) => ({ ...block, label: group.label }))),
  );
  const listed = (rows: typeof blocks): string[] => {
    const largest = rows.toSorted((a, b) => b.tokens - a.tokens).slice(0, BLOCKS_SHOWN);
    return table(
      largest.map((block) => [size(block.tokens), clip(block.label, 30), block.excerpt ?? ""]),
      "rlt",
    );
  };
  const facts = [`turn ${call.turn}`, call.model, call.time].filter(Boolean).join(" · ");
  return [
    `${bold(`Call ${call.number} of ${call.thread}`)}  ${dim(facts)}`,
    `${bold(figure(window))} input tokens${growth ? `, ${change(growth, window.basis)} since the call before` : ""}`,
    "",
    ...table(
      buckets.flatMap((bucket) => bucketLines(bucket, window.tokens, call.basis)),
      "lrrrl",
    ),
    ...section("Cache", verdictLines(call.cache)),
    ...section(
      compaction ? "What came out of the compaction, and was added since" : "New since the call before",
      growth === null ? [] : listed(blocks.filter((block) => block.isNew)),
    ),
    ...section(
      compaction ? "What went into the compaction" : "Gone since the call before",
      table(
        removed
          .slice(0, BLOCKS_SHOWN)
          .map((group) => [size(group.tokens), `${clip(group.label, 40)} ×${group.blocks.length}`]),
        "rl",
      ),
      `${size(removedTokens)} tokens`,
    ),
    ...section("Largest blocks", listed(blocks)),
    ...section(
      "Sub-agents started",
      started.map((thread) => `  ${thread}`),
    ),
    ...section(
      "Not in log",
      notInLog
        ? wrap(
            `${size(notInLog.fixed)} fixed, and ${size(notInLog.growth)} unexplained since. ${notInLog.advice}`,
          )
        : [],
    ),
  ];
}

function bucketLines(detail: BucketDetail, window: number, basis: Basis): string[][] {
  const part = (label: string, size: number): string[] => [
    dim(`  ${clip(label, 34)}`),
    dim(tokens(size, basis)),
  ];
  const others = detail.groups.length - GROUPS_SHOWN;
  return [
    [
      BUCKET_LABELS[detail.bucket],
      tokens(detail.tokens, basis),
      percent(detail.share),
      change(detail.growth, basis),
      bar(detail.bucket, detail.tokens, window),
    ],
    ...detail.groups
      .slice(0, GROUPS_SHOWN)
      .map((group) => part(`${group.label} ×${group.blocks.length}`, group.tokens)),
    ...(others > 0 ? [[dim(`  and ${others} more`)]] : []),
    ...(detail.scaffolding ? [part("Framing", detail.scaffolding)] : []),
  ];
}
