// How figures and bars are written.
import { BASIS_MARKS, BUCKET_LABELS } from "../generated/labels.js";
import type { Basis, Bucket, Buckets, Figure } from "../generated/types.js";
import { coloured, dim } from "./terminal.js";

/** A colour from the 256 of a terminal, and a glyph for when there is none. */
const LOOKS: Record<Bucket, [colour: number, glyph: string]> = {
  notInLog: [245, "░"],
  system: [61, "S"],
  tools: [74, "T"],
  summary: [30, "Σ"],
  injected: [143, "▒"],
  conversation: [32, "▓"],
  thinking: [175, "~"],
  media: [36, "M"],
  toolResults: [214, "█"],
};
const BUCKETS = Object.keys(BUCKET_LABELS) as Bucket[];
const BAR_WIDTH = 30;

export function whole(number: number): string {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function tokens(number: number, basis: Basis): string {
  return `${number < 0 ? "−" : ""}${BASIS_MARKS[basis]}${whole(Math.abs(number))}`;
}

export function figure(size: Figure): string {
  return tokens(size.tokens, size.basis);
}

export function change(number: number | null, basis: Basis): string {
  return number ? `${number > 0 ? "+" : ""}${tokens(number, basis === "partial" ? "estimated" : basis)}` : "";
}

export function percent(share: number, digits = 0): string {
  return `${(share * 100).toFixed(digits).replace(/^-(?=[0.]*$)/, "")}%`;
}

export function dollars(cost: number): string {
  return `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
}

export function plural(number: number, noun: string): string {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function stroke(bucket: Bucket, cells: number): string {
  const [colour, glyph] = LOOKS[bucket];
  const solid = coloured(colour, (bucket === "notInLog" ? glyph : "█").repeat(cells));
  return solid.length > cells ? solid : glyph.repeat(cells);
}

export function bar(bucket: Bucket, size: number, full: number): string {
  return size > 0
    ? stroke(bucket, Math.max(1, Math.min(BAR_WIDTH, Math.round((size / full) * BAR_WIDTH))))
    : "";
}

/** Every bucket in one bar, on which `full` tokens are `width` cells. */
export function stack(buckets: Buckets, full: number, width: number): string {
  let [sum, drawn] = [0, 0];
  const strokes = BUCKETS.map((bucket) => {
    sum += Math.max(0, buckets[bucket]);
    const cells = Math.min(width, Math.round((sum / full) * width)) - drawn;
    drawn += cells;
    return stroke(bucket, cells);
  });
  return strokes.join("");
}

/** The label, size and bar of each bucket that holds anything, largest first. */
export function bucketRows(buckets: Buckets, total: number, basis: Basis): string[][] {
  const held = BUCKETS.filter((bucket) => buckets[bucket] !== 0).sort((a, b) => buckets[b] - buckets[a]);
  return held.map((bucket) => [
    BUCKET_LABELS[bucket],
    tokens(buckets[bucket], basis),
    bar(bucket, buckets[bucket], total),
  ]);
}

/** The line that ends a list of which only the start is shown, if it needs one. */
export function more(list: unknown[], shown: number, hint = ""): string[] {
  return list.length > shown ? [dim(`  and ${whole(list.length - shown)} more${hint}`)] : [];
}
