// One loop against a real llama.cpp server. LLAMA_SERVER is its program, and LLAMA_MODEL a folder from peer_models.py.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { wrapFetch } from "ctxscope/fetch";
import OpenAI from "openai";
import { listen } from "../support/browser.js";
import { prose } from "../support/conversations.js";
import { ctxscope, seeded } from "../support/project.js";

const { LLAMA_SERVER, LLAMA_MODEL } = process.env;
const needsLlama = { skip: LLAMA_SERVER && LLAMA_MODEL ? false : "LLAMA_SERVER and LLAMA_MODEL are not set" };

async function llama(t) {
  const { url, close } = await listen(() => {});
  close();
  const flags = [
    "--host",
    "127.0.0.1",
    "--port",
    new URL(url).port,
    "--parallel",
    "1",
    "--cache-ram",
    "0",
    "--jinja",
  ];
  const server = spawn(LLAMA_SERVER, ["--model", join(LLAMA_MODEL, "model.gguf"), ...flags], {
    stdio: "ignore",
  });
  t.after(() => server.kill());
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    assert.equal(server.exitCode, null);
    await sleep(300);
  }
  return `${url}/v1`;
}

test("our count is llama.cpp's prompt size, and our predicted reuse is its own", needsLlama, async (t) => {
  const calls = [];
  const fetch = wrapFetch({
    budget: 1200,
    tokenizer: "HuggingFaceTB/SmolLM2-135M-Instruct",
    config: { cache: "llama.cpp" },
    onCall: (call) => calls.push(call),
    onAlert: () => {},
  });
  const client = new OpenAI({ baseURL: await llama(t), apiKey: "none", fetch });
  const messages = [{ role: "system", content: "You keep the order desk's notes." }];
  for (let step = 0; step < 30; step++) {
    messages.push({ role: "user", content: `Note ${step}: ${prose(seeded(step), 40)}` });
    const request = {
      model: "local",
      messages,
      max_tokens: 12,
      temperature: 0,
      stream_options: { include_usage: true },
    };
    messages.push((await client.chat.completions.stream(request).finalChatCompletion()).choices[0].message);
  }
  await fetch.flush();
  assert.equal(calls.length, 30);
  assert.deepEqual(
    calls.map(({ counted, basis }) => [counted, basis]),
    calls.map(({ usage }) => [usage.inputTokens, "exact"]),
  );
  assert.ok(calls.every(({ counted }) => counted <= 1200) && calls.some(({ fit }) => fit.edits.length > 0));
  const gaps = calls.slice(1).map(({ cache }) => cache.readTokens - cache.predictedReadTokens);
  t.diagnostic(`Its reuse less our prediction, in tokens: ${gaps.join(" ")}`);
  // It also keeps the reply that it has just written.
  assert.ok(gaps.every((gap) => gap >= -1 && gap <= 13));
});

test("the lab asks it as an endpoint", needsLlama, async (t) => {
  const args = [
    "recall",
    "--endpoint",
    await llama(t),
    "--model",
    "local",
    "--trials",
    "2",
    "--yes",
    "--json",
  ];
  const { status, stdout, stderr } = ctxscope(args);
  assert.equal(status, 0, stderr);
  const trials = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  t.diagnostic(trials.map(({ outcome }) => outcome).join(" "));
  assert.ok(trials.length >= 6 && trials.every(({ promptTokens, answer }) => promptTokens > 40 && answer));
});
