// Times the CLI on logs of requests, beside a peer, and the package on single requests.
import assert from "node:assert/strict";
import { appendFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { count, diff, lint } from "ctxscope";
import { folderWith, quantile, ROOT } from "../support/project.js";
import { anthropicRequest } from "../support/requests.js";
import { measure, measureProgram, PROGRAM } from "./measure.js";

/** Each request repeats a growing history. With a timestamp in the system prompt, each also breaks the cache. */
function wireLogs() {
  console.log("\nA wire log, ctxscope report --json");
  for (const [name, isStamped] of [
    ["append only", false],
    ["every call breaks", true],
  ]) {
    for (const calls of [500, 2000]) {
      const path = join(folderWith(), "wire.jsonl");
      for (let call = 0; call < calls; call++) {
        const request = anthropicRequest(call);
        if (isStamped) request.system[0].text += new Date(call * 1000).toISOString();
        appendFileSync(path, `${JSON.stringify(request)}\n`);
      }
      const { seconds, megabytes, result } = measureProgram(PROGRAM, ["report", path, "--json"]);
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
      samples.push(performance.now() - start);
    }
    console.log(`  ${name}: ${quantile(samples, 0.5).toFixed(1)} ms`);
  }
}

wireLogs();
await singleRequests();
