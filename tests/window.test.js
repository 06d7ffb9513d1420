// A window's budget, state, calibration and errors. fit-properties.test.js checks validity.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertStablePrefix, count, createWindow, diskStore, memoryStore, thresholds } from "ctxscope";
import { conversation, events, FORMATS, loop, messagesOf, prose, withMore } from "./support/conversations.js";
import { ctxscope, folderWith, needsShared, ROOT, seeded, SHARED } from "./support/project.js";

const { anthropic, chat, responses } = FORMATS;
const json = JSON.stringify;
const fit = async (request, options) => (await createWindow(options)).fit(request);

test("a request that fits comes back as it was, in a copy", async () => {
  const request = conversation(chat, events(1, 10));
  const { total } = await count(request);
  const fitted = await fit(request, { budget: total * 2 });
  assert.deepEqual(
    [fitted.request, fitted.edits, fitted.before, fitted.after, fitted.basis],
    [request, [], total, total, "estimated"],
  );
  assert.notEqual(fitted.request.messages, request.messages);
  assert.ok(fitted.outlook.callsLeft > 0 && fitted.outlook.headroom <= total);
});

test("without a budget the compaction threshold applies, and output is always left room", async () => {
  assert.deepEqual(await thresholds(200_000), {
    effective: 180_000,
    warning: 147_000,
    compact: 167_000,
    blocking: 177_000,
  });
  const request = { ...loop(anthropic, 1), model: "claude-haiku-4-5", max_tokens: 64_000 };
  assert.equal((await fit({ ...request, max_tokens: 32_000 })).budget, 167_000);
  assert.equal((await fit(request, { budget: 190_000 })).budget, 136_000);
  await assert.rejects(fit({ ...request, model: "my-own" }), { code: "badInput", message: /contextWindow/ });
});

test("the default policy edits rarely, keeps the prefix in between, and prices each batch", async () => {
  const window = await createWindow({ budget: 20_000 });
  let [request, last, batches] = [
    { ...anthropic.request(), cache_control: { type: "ephemeral" } },
    undefined,
    0,
  ];
  for (const event of events(3, 150, { images: false })) {
    request = withMore(anthropic, request, messagesOf(anthropic, event));
    const fitted = await window.fit(request);
    const made = fitted.edits.filter((edit) => edit.isNew);
    if (last && made.length === 0) await assertStablePrefix(last, fitted.request);
    for (const { savedTokens, rewriteTokens, rewriteUsd, savedUsdPerCall, paybackCalls } of made.filter(
      (edit) => edit.savedTokens > 0,
    )) {
      // Sonnet 4.6 reads at $0.30 and writes at $3.75 a million.
      assert.ok(
        Math.abs(savedUsdPerCall - savedTokens * 0.3e-6) < 1e-9 &&
          Math.abs(rewriteUsd - rewriteTokens * 3.45e-6) < 1e-9,
      );
      assert.ok(rewriteTokens > 0 && Math.abs(paybackCalls - rewriteUsd / savedUsdPerCall) <= 1);
    }
    [last, batches] = [fitted.request, batches + Number(made.length > 0)];
  }
  assert.ok(batches >= 2 && batches <= 8, `${batches} batches`);
});

test("user messages go last of all, and the first of them last", async () => {
  const request = conversation(chat, [
    { user: { text: "Task 0: audit the orders." } },
    ...events(4, 60).slice(1),
  ]);
  const said = request.messages.filter(
    ({ role, content }) => role === "user" && /^(Task|Also)/.test(content),
  );
  const kept = async (budget) => {
    const { messages } = (await fit(request, { budget })).request;
    return said.filter((message) => messages.includes(message));
  };
  assert.deepEqual(await kept(4_000), said);
  const few = await kept(900);
  assert.ok(few.length < said.length && few[0] === said[0]);
});

test("a message changed in place is seen, and a summary of it is given up", async () => {
  const request = loop(chat, 30, "sendEmail");
  request.messages[3].content = "The vault code is 7731, and it must never change.";
  const window = await createWindow({ budget: 2_500 });
  assert.match(json((await window.fit(request)).request), /Extractive summary.*7731/);
  request.messages[3].content = "Redacted.";
  request.messages.at(-1).content += " And more.".repeat(50);
  const fitted = await window.fit(request);
  assert.doesNotMatch(json(fitted.request) + json(window.state), /7731/);
  assert.deepEqual(
    [fitted.before, fitted.after],
    [(await count(request)).total, (await count(fitted.request)).total],
  );
});

test("nothing of one conversation reaches another that starts alike", async () => {
  const [first, second] = [loop(chat, 30), loop(chat, 3)];
  const window = await createWindow({ budget: 2_500 });
  await window.fit(first);
  second.messages.at(-1).content = "Something else.";
  assert.doesNotMatch(json((await window.fit(second)).request), /summary/);
});

test("class instances and byte arrays pass through", async () => {
  class Result {
    note = new Uint8Array([1, 2, 3]);
  }
  const request = loop(chat, 12);
  request.messages = request.messages.map((message) =>
    Object.assign(message.role === "tool" ? new Result() : {}, message),
  );
  const stub = (await fit(request, { budget: 3_000, policy: { use: "clearResults" } })).request.messages[3];
  assert.ok(
    stub instanceof Result && stub.note === request.messages[3].note && stub.content.startsWith("[ctxscope"),
  );
});

test("JSON text keeps its numbers and its key order", async () => {
  const extra = '"seed":12345678901234567890,"logit_bias":{"9":1.0,"2":-1}';
  const { request, edits } = await fit(json(loop(chat, 20)).replace("{", `{${extra},`), { budget: 2_000 });
  assert.ok(edits.length > 0 && request.startsWith(`{${extra},`));
  const list = await fit(loop(chat, 20).messages, { budget: 2_000, model: "gpt-4o" });
  assert.ok(Array.isArray(list.request) && list.after <= 2_000);
});

test("what cannot fit is refused by name, before any summary is paid for", async () => {
  const request = loop(chat, 10);
  request.messages.at(-1).content = prose(seeded(1), 5_000);
  const window = await createWindow({ budget: 3_000, summarize: () => assert.fail("not to be called") });
  const [state, error] = [window.state, await window.fit(request).catch((thrown) => thrown)];
  assert.deepEqual([error.name, error.code, window.state], ["BudgetError", "cannotFit", state]);
  assert.deepEqual(
    [error.obstacles[0].what, error.obstacles[0].message],
    ["the latest Read result", request.messages.length - 1],
  );
  await assert.rejects(
    fit(loop(chat, 10), { budget: 1_000, policy: "full" }),
    /history that the policy does not remove/,
  );
  for (const held of [{ previous_response_id: "resp_1" }, { input: [{ type: "item_reference", id: "a" }] }])
    await assert.rejects(fit({ ...loop(responses, 1), ...held }, { budget: 9_000 }), {
      code: "serverHeld",
      message: /previous_response_id|item_reference/,
    });
});

test("mistaken options and requests get a message that names them", async () => {
  for (const [options, message] of [
    [{ budgte: 1 }, /budgte/],
    [{ budget: -5 }, /-5/],
    [{ budget: NaN }, /NaN/],
    [{ budget: { total: 100, histroy: 5 } }, /histroy/],
    [{ policy: "sliding" }, /sliding-window/],
    [{ state: { version: 2 } }, /newer/],
    [{ state: "{" }, /damaged/],
  ])
    await assert.rejects(createWindow(options), { code: "badInput", message });
  const window = await createWindow({ budget: 9_000 });
  const cyclic = loop(chat, 1);
  cyclic.messages[1].self = cyclic;
  await assert.rejects(window.fit(cyclic), { code: "tooLarge" });
  await assert.rejects(
    window.fit({ model: "gpt-4o", messages: [{ role: "user", content: "a" }, 7] }),
    /messages\[1\]/,
  );
  assert.deepEqual((await window.fit(loop(chat, 2))).request, loop(chat, 2));
});

test("slots are trimmed apart, and headroom is kept for the newest result", async () => {
  const request = loop(chat, 10);
  const { total } = await count(request);
  assert.equal((await fit(request, { budget: "split-60k" })).budget, 60_000);
  assert.ok((await fit(request, { budget: { total: 50_000, history: 2_000 } })).after < 2_500);
  assert.equal((await fit(request, { budget: { total: total + 300, headroom: 500 } })).edits.length, 0);
  assert.ok((await fit(request, { budget: { total: total + 300, headroom: 1_500 } })).edits.length > 0);
  const { edits, notices } = await fit(request, { budget: { total: 50_000, system: 5 } });
  assert.ok(edits.length === 0 && /system slot/.test(notices[0]));
});

test("observe corrects by one call's usage in any shape, and ignores sums", async () => {
  const request = loop(chat, 10);
  const fitted = await fit(request, { budget: 50_000 });
  const billed = Math.round(fitted.after * 1.2);
  for (const usage of [
    { prompt_tokens: billed },
    { usage: { input_tokens: 5, cache_read_input_tokens: billed - 5 } },
    { usageMetadata: { promptTokenCount: billed } },
    { inputTokens: { total: billed } },
    { inputTokens: billed, inputTokenDetails: { cacheReadTokens: 9 } },
    {
      input_tokens: 3 * billed,
      iterations: [
        { type: "message", input_tokens: billed },
        { type: "message", input_tokens: 2 * billed },
      ],
    },
  ]) {
    const window = await createWindow({ budget: billed - 10 });
    assert.deepEqual(
      [window.observe(fitted, usage).billedTokens, (await window.fit(request)).before],
      [billed, billed],
    );
    const restarted = await fit(request, { budget: billed - 10, state: window.state });
    assert.ok(restarted.edits.length > 0 && restarted.margin < fitted.margin);
  }
  const window = await createWindow({ budget: 50_000 });
  for (const usage of [
    undefined,
    {},
    { prompt_tokens: 2 * billed },
    [{ prompt_tokens: billed }],
    { input_tokens: billed, server_tool_use: { web_search_requests: 1 } },
  ]) {
    const { accepted, reason, scale } = window.observe(fitted, usage);
    assert.ok(!accepted && reason && scale === 1);
  }
});

test("after a prompt-too-long error the next fit is smaller by the gap", async () => {
  const [request, window] = [loop(chat, 20), await createWindow({ budget: 50_000 })];
  const fitted = await window.fit(request);
  assert.equal(window.recover(fitted, new Error("429 overloaded")), false);
  assert.equal(
    window.recover(fitted, new Error("400 prompt is too long: 10000 tokens > 5000 maximum")),
    true,
  );
  assert.ok((await window.fit(request)).after <= fitted.after / 2);
});

test("what a stub points at survives a restart, in the state or in a store", async () => {
  const request = loop(anthropic, 12, "sendEmail");
  const folder = folderWith();
  for (const store of [() => undefined, memoryStore, () => diskStore(folder)]) {
    const options = { fetchTool: "fetch_stored", policy: { use: "clearResults", when: "always" } };
    const window = await createWindow({ ...options, store: store() });
    const fitted = await window.fit(request);
    const id = /id "(\w+)"/.exec(fitted.request.messages[2].content[0].content)[1];
    const restarted = await createWindow({ ...options, store: store(), state: json(window.state) });
    assert.equal(await restarted.fetch(id), request.messages[2].content[0].content);
    assert.equal(await (await createWindow({ ...options, store: store() })).fetch(id), undefined);
    if (!store()?.isVolatile && store())
      await assert.rejects(createWindow({ ...options, state: window.state }), /same store/);
  }
  const [file] = readdirSync(join(folder, "v1"));
  assert.equal(statSync(join(folder, "v1", file)).mode & 0o077, 0);
});

test("a store that fails leaves no stub without its text", async () => {
  const held = new Map();
  let isFull = true;
  const store = {
    get: (key) => held.get(key),
    set: (key, text) => (isFull ? Promise.reject(new Error("disk full")) : held.set(key, text)),
  };
  const window = await createWindow({ budget: 3_000, fetchTool: "fetch_stored", store });
  await assert.rejects(window.fit(loop(chat, 12, "sendEmail")), /disk full/);
  isFull = false;
  const ids = [...json((await window.fit(loop(chat, 12, "sendEmail"))).request).matchAll(/id \\"(\w+)/g)];
  assert.ok(ids.length > 0 && ids.every(([, id]) => held.has(`text-${id}`)));
});

test("a state saved as version 1 gives the same bytes", async () => {
  const saved = JSON.parse(readFileSync(join(ROOT, "tests/saved/window-v1.json"), "utf8"));
  const fitted = await fit(saved.request, { budget: 50_000, state: saved.state });
  assert.deepEqual(fitted.request, saved.fitted);
});

test("a state stays small while fitted histories are passed", async () => {
  const window = await createWindow({ budget: 3_000 });
  let request = chat.request();
  const sizes = [];
  for (const [call, event] of events(2, 1_200, { resultWords: 200 }).entries()) {
    ({ request } = await window.fit(withMore(chat, request, messagesOf(chat, event))));
    if (call % 400 === 399) sizes.push(json(window.state).length);
  }
  assert.ok(sizes[2] < 1.5 * sizes[0], sizes.join());
});

test("overlapping fits take turns", async () => {
  let summaries = 0;
  const summarize = async () => `Summary ${++summaries}.`;
  const window = await createWindow({ budget: 2_500, summarize });
  const [first, second] = await Promise.all([window.fit(loop(chat, 30)), window.fit(loop(chat, 30))]);
  assert.deepEqual([second.request, summaries], [first.request, 1]);
});

test("with an open model's tokenizer the fitted size is exact", needsShared, async () => {
  const tokenizer = join(SHARED, "reference/qwen2.5-tokenizer");
  const request = conversation(chat, events(6, 30));
  for (const budget of [2_500, 4_000]) {
    const fitted = await fit(request, { budget, tokenizer, policy: "sliding-window" });
    assert.ok(fitted.after <= budget && fitted.after === (await count(fitted.request, { tokenizer })).total);
  }
});

test("the CLI fits, remembers its edits, and exits with 1 if it cannot", () => {
  const folder = folderWith({
    "in.json": `\ufeff${json(loop(anthropic, 20), null, 2).replaceAll("\n", "\r\n")}`,
  });
  const args = ["fit", join(folder, "in.json"), "--state", join(folder, "state.json"), "--budget"];
  const [first, second] = [0, 1].map(() => JSON.parse(ctxscope([...args, "4k", "--json"]).stdout));
  assert.ok(first.after <= 4_000 && first.before > 4_000 && first.edits[0].isNew && !second.edits[0].isNew);
  assert.deepEqual(
    [second.request, JSON.parse(ctxscope([...args, "4k", "--out", "-"]).stdout)],
    [first.request, first.request],
  );
  assert.match(ctxscope([...args, "4k"]).stdout, /~[\d,]+ → ~[\d,]+ tokens/);
  const refused = ctxscope([...args, "100", "--json"]);
  assert.deepEqual([refused.status, refused.stdout], [1, ""]);
  assert.match(refused.stderr, /tool definitions/);
  assert.equal(ctxscope([...args, "lots"]).status, 2);
});

test("encrypted search results are sized, and a file's size is learnt from the bill", async () => {
  const found = {
    type: "web_search_result",
    url: "https://example.com",
    title: "A",
    encrypted_content: "QUJD".repeat(10_000),
  };
  const search = [
    { type: "server_tool_use", id: "s1", name: "web_search", input: {} },
    { type: "web_search_tool_result", tool_use_id: "s1", content: [found] },
  ];
  const searched = withMore(anthropic, loop(anthropic, 0), [
    { role: "assistant", content: search },
    { role: "user", content: "Thanks." },
  ]);
  assert.ok((await count(searched)).buckets.toolResults > 6_000);

  const request = loop(FORMATS.gemini, 0);
  request.contents[0].parts.push({
    fileData: { mimeType: "video/mp4", fileUri: "https://example.com/a.mp4" },
  });
  const window = await createWindow({ budget: 50_000 });
  const fitted = await window.fit(request);
  assert.match(fitted.notices[0], /size it does not show/);
  assert.ok(window.observe(fitted, { promptTokenCount: 18_000 }).accepted);
  assert.deepEqual(
    [(await window.fit(request)).after, (await window.fit(loop(FORMATS.gemini, 0))).after],
    [18_000, fitted.after],
  );
});
