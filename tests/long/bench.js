// Times reports through the CLI and the package, beside a peer. Usage: node tests/long/bench.js [CLAUDE_CODE_TRANSCRIPT]
import assert from "node:assert/strict";
import { appendFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { count, diff, lint } from "ctxscope";
import { CLI, folderWith, quantile, ROOT, SHARED } from "../support/project.js";
import { anthropicRequest } from "../support/requests.js";
import { grown } from "./grow.js";
import { measure } from "./measure.js";

const RUNS = 5;
const source = process.argv[2] ?? join(SHARED, "corpus/claude-code/v2.0.55-flat-agent/session.jsonl");
const large = grown(source, 100);
const median = (samples, key) =>
  quantile(
    samples.map((sample) => sample[key]),
    0.5,
  );
const script = (code) => ["--input-type=module", "--eval", code];

function reports(title, path) {
  const contenders = {
    "JSON.parse and gpt-tokenizer": [join(ROOT, "tests/long/peer.js"), path],
    "ctxscope report --json": [CLI, "report", path, "--json"],
    readTranscript: [
      ...script(
        'import { readTranscript } from "ctxscope"; const { totals } = await readTranscript(process.argv[1]); console.log(JSON.stringify({ totals }))',
      ),
      path,
    ],
    "ctxscope report --totals": [CLI, "report", path, "--json", "--totals"],
  };
  const rounds = Array.from({ length: RUNS }, () => Object.values(contenders).map((args) => measure(args)));
  assert.equal(new Set(rounds.flat().map(({ result }) => result.totals.calls)).size, 1);
  const column = (index) => rounds.map((round) => round[index]);
  console.log(`\n${title}, ${rounds[0][0].result.totals.calls} calls`);
  for (const [index, name] of Object.keys(contenders).entries()) {
    const seconds = median(column(index), "seconds");
    console.log(
      `  ${name}: ${seconds.toFixed(2)} s, ${(median(column(0), "seconds") / seconds).toFixed(1)}x, ${median(column(index), "megabytes").toFixed(0)} MB`,
    );
  }
}

/** Each request repeats a growing history. With a timestamp in the system prompt, each also breaks the cache. */
function wireLogs() {
  console.log("\nA wire log, ctxscope report --json");
  for (const [name, isStamped] of [
    ["append only", false],
    ["every call breaks", true],
  ]) {
    for (const calls of [500, 1000, 2000]) {
      const path = join(folderWith(), "wire.jsonl");
      for (let call = 0; call < calls; call++) {
        const request = anthropicRequest(call);
        if (isStamped) request.system[0].text += new Date(call * 1000).toISOString();
        appendFileSync(path, `${JSON.stringify(request)}\n`);
      }
      const { seconds, megabytes, result } = measure([CLI, "report", path, "--json"]);
      const peer = measure([join(ROOT, "tests/long/wire-peer.js"), path]);
      const size = statSync(path).size / 1e6;
      assert.deepEqual(peer.result.cache.avoidableBreaks, result.cache.avoidableBreaks);
      assert.equal(result.cache.avoidableBreaks, isStamped ? calls - 1 : 0);
      console.log(
        `  ${name}, ${calls} calls, ${size.toFixed(0)} MB: ${seconds.toFixed(1)} s, ${(size / seconds).toFixed(0)} MB/s, ${megabytes.toFixed(0)} MB; peer ${peer.seconds.toFixed(1)} s, ${(peer.seconds / seconds).toFixed(1)}x`,
      );
      rmSync(path);
    }
  }
}

async function singleRequests() {
  const [before, after] = [anthropicRequest(100), anthropicRequest(101)];
  after.system[0].text += " ";
  console.log(`\nThe package, on requests of ${before.messages.length} messages`);
  for (const [name, work] of Object.entries({
    count: () => count(after),
    diff: () => diff(before, after),
    lint: () => lint(after),
  })) {
    const samples = [];
    for (let run = 0; run < 200; run++) {
      const start = performance.now();
      await work();
      samples.push({ time: performance.now() - start });
    }
    console.log(`  ${name}: ${median(samples, "time").toFixed(1)} ms`);
  }
}

reports("As recorded", source);
reports("Grown to 100 MB", large);
wireLogs();
await singleRequests();
