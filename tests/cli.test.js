import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { SECRET, session, wireLog } from "./support/fixtures.js";
import { ctxscope, folderWith, jsonLines } from "./support/project.js";

const folder = folderWith(session());
const path = join(folder, "session.jsonl");
const json = (args, input) => JSON.parse(ctxscope([...args, "--json"], input).stdout);

test("the text report gives the run's sum, bars, and marked estimates", () => {
  const { stdout, status } = ctxscope(["report", path]);
  assert.equal(status, 0);
  for (const expected of [
    /Calls +6: 5 in this file/,
    /120,000 tokens billed: 5\.7× the final window of 21,000/,
    /░+Σ? ← compacted/,
    /Not in log +~20,9/,
    /agent-a7 .* from call 2 of main/,
  ]) {
    assert.match(stdout, expected);
  }
});

test("JSON holds no text unless asked, and no output holds a credential or an escape code", () => {
  const outputs = [[], ["--call", "2"]].flatMap((which) =>
    [[], ["--json"], ["--json", "--text"]].map(
      (form) => ctxscope(["report", path, ...which, ...form]).stdout,
    ),
  );
  assert.deepEqual(
    outputs.map((output) => output.includes("Why is the build red?")),
    [true, false, true, true, false, true],
  );
  assert.ok(outputs.every((output) => !output.includes(SECRET) && !output.includes("\x1b")));
  const pasted = ctxscope(
    ["report", "-", "--call", "1"],
    JSON.stringify([{ role: "user", content: `\x1b[2Juse ghp_${SECRET}` }]),
  ).stdout;
  assert.ok(pasted.includes("use [masked]") && !pasted.includes("\x1b"));
});

test("--totals, standard input and a folder agree with the full report", () => {
  const { totals } = json(["report", path]);
  assert.deepEqual(json(["report", path, "--totals"]), { format: "claude-code", totals });
  assert.deepEqual(json(["report", "-"], session()["session.jsonl"]).totals, totals);
  assert.deepEqual(json(["report", folder]).totals, totals);
  assert.deepEqual(json(["report", path, "--limit", "50k"]).threads[0].limit, {
    tokens: 50_000,
    source: "set",
  });
});

test("count prints a line for each request, and --model overrides the body's", () => {
  const requests = ["gpt-4o", "claude-opus-4-7"].map((model) => ({
    model,
    messages: [{ role: "user", content: "hi" }],
  }));
  const totals = (...args) =>
    ctxscope(["count", "-", "--json", ...args], jsonLines(requests))
      .stdout.trim()
      .split("\n")
      .map((line) => JSON.parse(line).total);
  assert.deepEqual([totals()[0], totals()[1] > 8, totals("--model", "gpt-4o")], [8, true, [8, 8]]);
  assert.match(
    ctxscope(["count", "-"], JSON.stringify(requests[0])).stdout,
    /^~8 tokens for gpt-4o \(estimated; measured error/,
  );
});

test("bad input or usage exits with 2 and says why", () => {
  for (const [args, input, message] of [
    [[], "", /Name a command/],
    [["report"], "", /Expected one path/],
    [["report", path, "--jsno"], "", /--jsno/],
    [["report", join(folder, "absent")], "", /no such file/],
    [["report", path, "--call", "9"], "", /main has calls 1 to 5/],
    [["report", path, "--limit", "lots"], "", /--limit must be a whole number/],
    [["report", folderWith({ ...session(), "other.jsonl": wireLog() }), "--call", "1"], "", /holds 2 runs/],
    [["report", "-"], "hello\n", /Expected an agent's transcript/],
    [["count", path], "", /log, not a request body/],
    [["count", "-"], `${wireLog()}{"messages": [\n`, /line 4: the JSON is cut off/],
  ]) {
    const { status, stdout, stderr } = ctxscope(args, input);
    assert.deepEqual([status, stdout], [2, ""]);
    assert.match(stderr, message);
  }
});
