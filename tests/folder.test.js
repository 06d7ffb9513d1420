// The package on a folder, which must agree with the program. crates/cli tests the program itself.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readFolder, readTranscript } from "ctxscope";
import { projects } from "./support/folder.js";
import { ctxscope, sum } from "./support/project.js";

const folder = projects();
symlinkSync(join(folder, "gone"), join(folder, "dangling.jsonl"));
symlinkSync(folder, join(folder, "loop"));

test("a folder's runs are ranked, repeated calls count once, and bad files are named", async () => {
  const report = await readFolder(folder);
  assert.deepEqual(
    report.runs.map(({ name, totals, repeatedCalls }) => [name, totals.calls, repeatedCalls]).slice(0, 2),
    [
      ["app/again.jsonl", 1, 5],
      ["app/session.jsonl", 6, 0],
    ],
  );
  assert.deepEqual(
    [report.runs.length, report.totals.calls, report.totals.inputTokens, report.totals.compactions],
    [4, 11, 120_000 + 300_000 + 2 * 4_200, 1],
  );
  assert.equal(
    report.totals.costUsd.toFixed(8),
    sum(report.runs.map(({ totals }) => totals.costUsd)).toFixed(8),
  );
  assert.match(
    report.unreadable.join("\n"),
    /^.*dangling.jsonl cannot be read.*\nother\/broken.jsonl: line 1: not valid JSON[^\n]*$/,
  );
  assert.deepEqual([report.tools[0].name, report.tools[0].runs], ["Bash", 2]);

  assert.deepEqual(JSON.parse(ctxscope(["report", folder, "--json"]).stdout), report);
  assert.deepEqual(JSON.parse(ctxscope(["report", folder, "--json", "--totals"]).stdout), {
    format: "folder",
    totals: report.totals,
  });
});

test("a transcript's html is the page that the program writes", async () => {
  const path = join(folder, "app/session.jsonl");
  assert.equal((await readTranscript(path)).html(), ctxscope(["report", path, "--html", "-"]).stdout);
});
