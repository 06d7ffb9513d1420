// Where things are, and how tests reach the built product.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const CLI = join(ROOT, "dist/lib/cli/main.js");

/** Real transcripts and reference results, which are not part of the project. */
export const SHARED = join(ROOT, "../shared");
export const corpus = (...path) => join(SHARED, "corpus", ...path);
/** Each transcript's path in the corpus, with its expected totals. */
export const expectedTotals = () => Object.entries(JSON.parse(readFileSync(corpus("expected.json"), "utf8")));
export const needsShared = { skip: existsSync(corpus()) ? false : "../shared is not present" };

export function readLines(path) {
  return readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

export function jsonLines(records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

export function ctxscope(args, input = "", cli = CLI) {
  return spawnSync(process.execPath, [cli, ...args], { input, encoding: "utf8", maxBuffer: 1 << 30 });
}

const scratch = mkdtempSync(join(tmpdir(), "ctxscope-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder that holds the given files. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

export function quantile(numbers, share) {
  const sorted = numbers.toSorted((a, b) => a - b);
  const place = share * (sorted.length - 1);
  return sorted[Math.floor(place)] + (place % 1) * (sorted[Math.ceil(place)] - sorted[Math.floor(place)]);
}

/** A seeded source of whole numbers below a bound. */
export function seeded(seed) {
  let state = seed * 7919 + 1;
  return (bound) => (state = (state * 48_271) % 2_147_483_647) % bound;
}
