// Times the CLI, the package and the page, beside a peer. Usage: cargo xtask bench [CLAUDE_CODE_TRANSCRIPT]
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { count, diff, lint } from "ctxscope";
import { drop, hostSite, launch } from "../support/browser.js";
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
  const rounds = Array.from({ length: RUNS }, () => Object.values(contenders).map(measure));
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

function text() {
  const time = (load) =>
    script(`import { readFileSync } from "node:fs";
    const lines = readFileSync(process.argv[1], "utf8").split("\\n").slice(0, -1);
    const clock = [performance.now()]; const count = ${load}; count("warm"); clock.push(performance.now());
    const pass = () => { const n = lines.reduce((sum, line) => sum + count(line), 0); clock.push(performance.now()); return n };
    const tokens = pass(); pass();
    console.log(JSON.stringify({ tokens, load: clock[1] - clock[0], first: clock[2] - clock[1], second: clock[3] - clock[2] }))`);
  const [peer, ours] = [
    'await import("gpt-tokenizer").then((peer) => (text) => peer.countTokens(text, { disallowedSpecial: new Set() }))',
    '(await (await import("ctxscope")).tokenizerFor("gpt-4o")).count',
  ].map((load) => Array.from({ length: RUNS }, () => measure([...time(load), source]).result));
  assert.equal(ours[0].tokens, peer[0].tokens);
  console.log(
    `\no200k on the ${(readFileSync(source).length / 1e6).toFixed(1)} MB of the transcript's lines, gpt-tokenizer against tokenizerFor`,
  );
  for (const key of ["load", "first", "second"]) {
    console.log(
      `  ${key}: ${median(peer, key).toFixed(0)} ms, ${median(ours, key).toFixed(0)} ms, ${(median(peer, key) / median(ours, key)).toFixed(1)}x`,
    );
  }
}

/** Runs in the page: when each stage was first drawn after the drop, and the longest time without a frame. */
function watchDrop() {
  return new Promise((resolve) => {
    const watch = () => {
      const [start, seen] = [performance.now(), { longestFrame: 0 }];
      const frame = (previous) =>
        requestAnimationFrame(() => {
          const now = performance.now();
          seen.longestFrame = Math.max(seen.longestFrame, now - previous);
          if (document.querySelector(".plot path")) seen.firstChart ??= now - start;
          if (document.querySelector(".chart")) seen.allBuckets ??= now - start;
          if (document.querySelector(".call")) resolve(seen);
          else frame(now);
        });
      frame(start);
    };
    addEventListener("drop", watch, { capture: true });
  });
}

async function stepToAnotherCall() {
  const [start, title] = [performance.now(), document.querySelector(".call h2").textContent];
  document
    .querySelector(".plot")
    .dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft", bubbles: true }));
  while (document.querySelector(".call h2").textContent === title) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}

async function viewer() {
  const [browser, site] = await Promise.all([launch(), hostSite()]);
  const samples = [];
  for (let run = 0; run < RUNS; run++) {
    const page = await browser.newPage();
    await page.goto(site.url, { waitUntil: "networkidle" });
    const [seen] = await Promise.all([page.evaluate(watchDrop), drop(page, large)]);
    samples.push({ ...seen, step: await page.evaluate(stepToAnotherCall) });
    await page.close();
  }
  await Promise.all([browser.close(), site.close()]);
  console.log("\nThe page, 100 MB");
  for (const key of ["firstChart", "allBuckets", "longestFrame", "step"])
    console.log(`  ${key}: ${median(samples, key).toFixed(0)} ms`);
}

reports("As recorded", source);
reports("Grown to 100 MB", large);
text();
wireLogs();
await singleRequests();
await viewer();
