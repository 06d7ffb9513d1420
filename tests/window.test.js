// A window as JavaScript sees it: the caller's objects, promises, errors and stores. crates/budget tests what it decides.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertStablePrefix, count, createWindow, diskStore, memoryStore, thresholds } from "ctxscope";
import {
  conversation,
  events,
  FORMATS,
  loop,
  messagesOf,
  prose,
  SYSTEM,
  withMore,
} from "./support/conversations.js";
import { folderWith, needsShared, ROOT, seeded, SHARED } from "./support/project.js";

const { anthropic, chat, responses } = FORMATS;
const json = JSON.stringify;
const fit = async (request, options) => (await createWindow(options)).fit(request);
const always = (use) => ({ use, when: "always" });

function frozen(value) {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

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

test("objects are fitted as their JSON is, unchanged, with those that stay handed back themselves", async () => {
  for (const [name, format] of Object.entries(FORMATS)) {
    const options = {
      budget: 6_000,
      policy: [{ use: "pin", text: "4417" }, { use: "shortenTools" }, "default"],
    };
    const [ofObjects, ofText, ofFitted] = await Promise.all([0, 1, 2].map(() => createWindow(options)));
    let [request, sent] = [format.request(), format.request()];
    for (const event of events(1, 40)) {
      const added = messagesOf(format, event);
      request = frozen(withMore(format, request, added));
      const fitted = (await ofObjects.fit(request)).request;
      sent = (await ofFitted.fit(frozen(withMore(format, sent, added)))).request;
      const text = (await ofText.fit(json(request))).request;
      assert.ok(json(fitted) === text && json(sent) === text, name);
      assert.equal(fitted.x_last, request.x_last, name);
      assert.equal(fitted[format.key].at(-1), added.at(-1), name);
    }
    assert.ok(sent[format.key].length < request[format.key].length, name);
  }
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

test("where marks a block of the system prompt, and a mark inside a result pins it", async () => {
  const [request, reference] = [loop(anthropic, 20), prose(seeded(99), 200)];
  request.messages[2].content[0].content = [{ type: "text", text: prose(seeded(4), 200), x_pin: true }];
  const fitted = await fit(request, { budget: 3_000, keep: { where: (block) => block.x_pin } });
  assert.ok(fitted.request.messages.includes(request.messages[2]));

  request.system.push({ type: "text", text: reference, x_reference: true });
  const { system } = (
    await fit(request, {
      policy: always("offloadRetrieved"),
      retrieved: { where: (block) => block.x_reference },
      fetchTool: "fetch_stored",
    })
  ).request;
  assert.ok(system[0].text === SYSTEM && /fetch_stored/.test(system[1].text));
});

test("keep as a number is its steps", async () => {
  const request = withMore(chat, loop(chat, 0), [
    { role: "assistant", content: prose(seeded(1), 600) },
    { role: "user", content: "And 2 + 2?" },
  ]);
  await assert.rejects(fit(request, { budget: 700 }), /keep.steps to 0/);
  assert.ok((await fit(request, { budget: 700, keep: 0 })).after <= 700);
});

async function grow(window, from, to, seen = []) {
  for (let steps = from; steps <= to; steps++) seen.push(await window.fit(loop(chat, steps, "sendEmail")));
  return seen;
}

test("a failed summary is retried with nothing lost, and three in a row open the breaker", async () => {
  const asked = [];
  let fails = true;
  const summarize = ({ text }) => (
    asked.push(text),
    fails ? Promise.reject(new Error("503")) : "All is well."
  );
  let window = await createWindow({ budget: 5_000, summarize });
  const seen = await grow(window, 1, 70);
  assert.ok(asked.length === 3 && seen.every(({ after }) => after <= 5_000));
  assert.match(seen.flatMap(({ notices }) => notices).join(), /summariser failed.*503.*breaker/);
  fails = false;
  window = await createWindow({ budget: 5_000, summarize, state: window.state });
  assert.equal(window.isBreakerOpen, true);
  window.resetBreaker();
  assert.match(json((await grow(window, 71, 85)).at(-1).request), /All is well/);
  assert.ok(asked[3].includes(asked[0]));
});

test("a summariser may keep a note, or start a sub-agent", async () => {
  const request = loop(chat, 30, "sendEmail");
  const summarize = async () => {
    await window.note("Noted.");
    return (await window.subagent(request, { task: "Sum up." })).request.messages.at(-1).content;
  };
  const window = await createWindow({ budget: 3_000, summarize });
  assert.match(json((await window.fit(request)).request), /Sum up/);
  assert.deepEqual(window.state.notes.run, ["Noted."]);
});

test("notes last for their scope", async () => {
  const store = memoryStore();
  const window = await createWindow({ budget: 50_000, store, policy: { use: "pin" } });
  await Promise.all(["window", "run", "durable"].map((scope) => window.note(`For the ${scope}.`, scope)));
  const scopes = async (from) => json((await from.fit(loop(chat, 1))).request).match(/(?<=For the )\w+/g);
  assert.deepEqual(await scopes(window), ["durable", "run", "window"]);
  await window.fit(loop(chat, 9), { policy: always("handoff") });
  assert.deepEqual(await scopes(window), ["durable", "run"]);
  assert.deepEqual(await scopes(await createWindow({ budget: 50_000, store, policy: { use: "pin" } })), [
    "durable",
  ]);
});

test("after a pause that outlasts the cache, a cold stage runs", async (context) => {
  context.mock.timers.enable({ apis: ["Date"], now: 1e12 });
  const window = await createWindow({ policy: { use: "clearResults", when: "cold" } });
  const edits = async (seconds) => (
    context.mock.timers.tick(seconds * 1_000),
    (await window.fit(loop(anthropic, 9))).edits.length
  );
  assert.deepEqual([await edits(0), await edits(290), await edits(290), await edits(310)], [0, 0, 0, 1]);
});

test("a sub-agent gets a request and a window, and a fork its parent's cache", async () => {
  const parent = await createWindow({ budget: 4_000 });
  const request = { ...loop(anthropic, 20), cache_control: { type: "ephemeral" } };
  const fitted = await parent.fit(request);
  const start = (options) => parent.subagent(request, { task: "Look into it.", ...options });
  const [named, scoped, fork] = [await start(), await start({ turns: 1 }), await start({ fork: true })];
  assert.deepEqual(named.request, { ...request, messages: [{ role: "user", content: "Look into it." }] });
  assert.equal(scoped.request.messages[0], request.messages[0]);
  await assertStablePrefix(fitted.request, (await fork.window.fit(fork.request)).request);
  await assert.rejects(fork.window.subagent(fork.request, { task: "Again.", fork: true }), /cannot fork/);
});

test("a store may give bytes, and is written to side by side", async () => {
  const held = new Map();
  let [writing, mostWriting] = [0, 0];
  const store = {
    get: (key) => (held.has(key) ? Buffer.from(held.get(key)) : null),
    async set(key, text) {
      mostWriting = Math.max(mostWriting, ++writing);
      await new Promise((resolve) => setTimeout(resolve));
      held.set(key, text);
      writing--;
    },
  };
  const window = await createWindow({ store, fetchTool: "fetch_stored", policy: always("clearResults") });
  await Promise.all([window.note("First.", "durable"), window.note("Second.", "durable")]);
  assert.deepEqual(JSON.parse(held.get("notes")), ["First.", "Second."]);
  await window.fit(loop(chat, 12, "sendEmail"));
  assert.ok(mostWriting > 1);
  const [id] = window.state.offloaded;
  assert.equal(await window.fetch(id), held.get(`text-${id}`));
});
