import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { count, createWindow, memoryStore, readFolder, readTranscript, tokenizerFor } from "ctxscope";
import { loadEngine } from "../dist/lib/engine.js";
import { guarded } from "../dist/lib/errors.js";
import { FORMATS, loop } from "./support/conversations.js";
import { ROOT, sum } from "./support/project.js";
import { cachedLoop } from "./support/requests.js";

function inNewProcess(code, ...flags) {
  const { stdout, stderr } = spawnSync(process.execPath, [...flags, "--input-type=module", "-e", code], {
    cwd: ROOT,
    encoding: "utf8",
  });
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

test("after a panic, tokenizers and windows go on as before", async () => {
  const [request, engine] = [loop(FORMATS.chat, 30), await loadEngine()];
  const [tokenizer, window, transcript] = [
    await tokenizerFor("gpt-4o"),
    await createWindow({ budget: 4000 }),
    await readTranscript(cachedLoop(2)),
  ];
  const results = async () => [
    tokenizer.count("Hello there"),
    (await window.fit(request)).request,
    await count(request),
  ];
  const before = await results();
  for (const _ of [1, 2]) {
    // Its vocabulary is not loaded, so it panics while it holds the tokenizers.
    assert.throws(() => guarded(() => new engine.BuiltInTokenizer("gpt-4").count(Uint8Array.of(97))), {
      name: "CtxscopeError",
      code: "internal",
    });
    assert.deepEqual(await results(), before);
  }
  assert.throws(() => transcript.call(1), { code: "internal", fix: "Read it again." });
});

test("a window that is made again keeps its offloaded texts and the durable notes that it had", async () => {
  const [request, engine, store] = [loop(FORMATS.chat, 12, "sendEmail"), await loadEngine(), memoryStore()];
  const policy = [{ use: "pin" }, { use: "clearResults", when: "always" }];
  const window = await createWindow({ store, policy, fetchTool: "fetch_stored" });
  await window.note("Its own.", "durable");
  await window.fit(loop(FORMATS.chat, 8, "sendEmail"));
  const [fitted, state] = [(await window.fit(request)).request, window.state];
  assert.ok(state.offloaded.length > 1);
  await (await createWindow({ store })).note("Another window's.", "durable");
  assert.throws(() => guarded(() => new engine.BuiltInTokenizer("gpt-4").count(Uint8Array.of(97))), {
    code: "internal",
  });
  assert.deepEqual(window.state, state);
  assert.deepEqual((await window.fit(request)).request, fitted);
});

test("an error has a code, a path and a fix", async () => {
  const failures = [
    [() => createWindow({ keep: { steps: "two" } }), "badInput", "keep"],
    [() => createWindow({ policy: "none" }), "badInput", "policy"],
    [
      async () =>
        (await createWindow({ budget: 900 })).fit({ messages: [{ role: "user", content: "Hi" }, 7] }),
      "badInput",
      "messages[1]",
    ],
    [() => readTranscript("no-such.jsonl"), "unreadable", "no-such.jsonl"],
    [() => readFolder("no-such"), "unreadable", "no-such"],
  ];
  for (const [fail, code, path] of failures) await assert.rejects(fail, { code, path, fix: /\w+/ });
});

test("counting for one model loads under 1.5 MB gzipped, and neither the viewer nor Burn", (t) => {
  const hook =
    'export const load = (url, context, next) => (process.getBuiltinModule("fs").writeSync(1, JSON.stringify(url) + ","), next(url, context))';
  for (const model of ["gpt-4o", "claude-sonnet-4-6"]) {
    const urls = inNewProcess(`import fs from "node:fs"; import { register } from "node:module";
      fs.writeSync(1, "["); register(${JSON.stringify(`data:text/javascript,${hook}`)});
      const read = fs.readFileSync; fs.readFileSync = (path, ...rest) => (fs.writeSync(1, JSON.stringify(path) + ","), read(path, ...rest));
      const { count, tokenizerFor } = await import("ctxscope");
      await count({ model: "${model}", messages: [{ role: "user", content: "Hi" }] }); await tokenizerFor("${model}");
      fs.writeSync(1, '""]');`).filter((url) => url.startsWith("file:"));
    const bytes = sum([...new Set(urls)].map((url) => gzipSync(readFileSync(new URL(url))).length));
    t.diagnostic(`${model}: ${Math.round(bytes / 1000)} KB`);
    assert.ok(bytes < 1.5e6, `${bytes}`);
    assert.deepEqual(
      urls.filter((url) => url.endsWith(".wasm")).map((url) => url.split("/").at(-1)),
      ["count_bg.wasm"],
    );
  }
});

test("memory stays flat over many calls and windows", (t) => {
  const { megabytes } = inNewProcess(
    `await import(${JSON.stringify(join(ROOT, "tests/long/memory.js"))})`,
    "--expose-gc",
  );
  t.diagnostic(megabytes.join(", "));
  assert.ok(megabytes.at(-1) < megabytes[1] * 1.15, `${megabytes}`);
});
