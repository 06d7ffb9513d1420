import assert from "node:assert/strict";
import { readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readFolder, readTranscript } from "ctxscope";
import { ClaudeLog, SECRET, text, toolResult, toolUse } from "./support/fixtures.js";
import { projects } from "./support/folder.js";
import { ctxscope, folderWith, sum } from "./support/project.js";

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
  assert.match(
    ctxscope(["report", folder, "--sort", "calls"]).stdout,
    /4 runs[^]*5 repeated[^]*session.jsonl[^]*again.jsonl[^]*Not read/,
  );
});

test("two runs are set side by side", () => {
  const paths = ["app/session.jsonl", "other/traffic.har"].map((name) => join(folder, name));
  const { figures } = JSON.parse(ctxscope(["compare", ...paths, "--json"]).stdout);
  assert.deepEqual(figures[0], { label: "Calls", values: [6, 2], texts: ["6", "2"], change: "−67%" });
  assert.match(ctxscope(["compare", ...paths]).stdout, /Tool results, in the mean call +~[\d,]+ +~\d+/);
});

test("an export has a row for each call and block, for its owner only, and none of the text", async () => {
  const out = join(folderWith(), "rows");
  assert.equal(ctxscope(["export", folder, "--out", out]).status, 0);
  const [calls, blocks] = ["calls.csv", "blocks.csv"].map((name) => readFileSync(join(out, name), "utf8"));
  const [header, ...rows] = calls
    .trim()
    .split("\r\n")
    .map((row) => row.split(","));
  const [column, { totals, runs }] = [
    (name) => rows.map((row) => row[header.indexOf(name)]),
    await readFolder(folder),
  ];
  assert.deepEqual([rows.length, sum(column("inputTokens").map(Number))], [totals.calls, totals.inputTokens]);
  assert.ok(
    rows.every(
      (row) =>
        row.length === header.length &&
        sum(row.slice(-9).map(Number)) === Number(row[header.indexOf("inputTokens")]),
    ),
  );
  assert.ok(column("run").every((id) => runs.some((run) => run.id === id)));
  assert.match(blocks, /toolResults,"Bash result","Bash",estimated,\d+,3,/);
  assert.doesNotMatch(calls + blocks, /build|\.env|app\/|session|mat\b/);
  assert.equal(statSync(join(out, "calls.csv")).mode & 0o077, 0);
});

test("text that is shared stays text, and by default is not shared at all", async () => {
  const log = new ClaudeLog();
  log.user(`=cmd|' /C calc'!A0 <script>alert(1)</script>\x1b[2J token=${SECRET}`);
  log.assistant([toolUse("t", '=1+1"><img src=x>', { path: "/home/private/plans.txt" })], 9_000);
  log.user([toolResult("t", "Confidential. ".repeat(9_000))]);
  log.assistant([text("Done.")], 50_000);
  const out = folderWith({ "secret-project.jsonl": String(log) });
  const [path, page, image] = ["secret-project.jsonl", "report.html", "chart.svg"].map((name) =>
    join(out, name),
  );

  ctxscope(["report", path, "--html", page, "--image", image]);
  const plain = readFileSync(page, "utf8");
  assert.match(plain, /What to change.*over 8,000 tokens[^]*<svg[^]*Costliest items/);
  assert.ok(plain.includes(readFileSync(image, "utf8")) && plain === (await readTranscript(path)).html());
  assert.doesNotMatch(plain, /Confidential|plans|private|calc|secret-project|<img|<script/);

  ctxscope(["report", path, "--html", page, "--text"]);
  ctxscope(["export", path, "--out", out, "--text"]);
  const [full, blocks] = [readFileSync(page, "utf8"), readFileSync(join(out, "blocks.csv"), "utf8")];
  assert.match(full, /secret-project[^]*&lt;script&gt;/);
  assert.match(blocks, /"'=cmd[^]*not a tool's name/);
  assert.ok(
    !/<img|<script/.test(full) &&
      !/,"[=+@-]/.test(blocks) &&
      ![SECRET, "\x1b"].some((bad) => (full + blocks).includes(bad)),
  );
});
