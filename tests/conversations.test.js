// What an adapter does with the conversations behind it, and with requests that it must not change.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AIMessage, ChatMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { memoryStore } from "ctxscope";
import { wrapFetch } from "ctxscope/fetch";
import { ctxscopeMiddleware } from "ctxscope/langchain";
import { createAgent } from "langchain";
import { FORMATS, loop, prose } from "./support/conversations.js";
import { seeded } from "./support/project.js";

const URL = "https://provider.invalid/v1/messages";

/** `post` gives the response, with the body that was sent on. */
function chat(options, url = URL) {
  const [alerts, lines] = [[], []];
  const fetch = wrapFetch({
    budget: 3000,
    onAlert: ({ message }) => alerts.push(message),
    record: (line) => lines.push(line),
    fetch: async (_, { body }) => Response.json({ sent: JSON.parse(await new Response(body).text()) }),
    ...options,
  });
  const post = async (body, { headers, ...init } = {}) =>
    (
      await fetch(url, {
        method: "POST",
        body: JSON.stringify(body),
        headers: { "x-ctxscope-conversation": "one", ...headers },
        ...init,
      })
    ).json();
  return { post, alerts, lines, fetch };
}

const turns = (count, seed = 0) => ({
  model: "claude-sonnet-4-6",
  messages: Array.from({ length: 2 * count + 1 }, (_, index) => ({
    role: index % 2 ? "assistant" : "user",
    content: prose(seeded(seed + index + 1), index % 2 ? 120 : 4),
  })),
});

test("side calls and sub-agents under one ID leave its summaries alone", async () => {
  const played = async (aside) => {
    let summaries = 0;
    const { post } = chat({ policy: "compaction", summarize: () => `Summary ${++summaries}.` });
    const sent = [];
    for (let count = 20; count < 26; count++) {
      sent.push((await post(turns(count))).sent);
      for (const body of aside) await post(body);
    }
    return [summaries, sent];
  };
  const alone = await played([]);
  assert.ok(alone[0] > 0);
  assert.deepEqual(await played([turns(0, 500), turns(2, 900)]), alone);
});

test("a summariser may use the same client and ID, and an abort does not wait for it", async () => {
  const own = chat({
    policy: "compaction",
    summarize: async () => (await own.post(turns(0, 500))).sent.model,
  });
  assert.match(JSON.stringify((await own.post(turns(30))).sent.messages), /Summary of.*claude-sonnet/);

  const controller = new AbortController();
  let release;
  const stalled = chat({
    policy: "compaction",
    summarize: () => new Promise((resolve) => ((release = resolve), controller.abort())),
  });
  await assert.rejects(stalled.post(turns(30), { signal: controller.signal }), { name: "AbortError" });
  release("Late.");
  assert.match(JSON.stringify((await stalled.post(turns(30))).sent), /Late\./);
});

test("an open breaker closes after ten minutes, even in a new process", async (t) => {
  let [now, calls] = [Date.now(), 0];
  t.mock.method(Date, "now", () => now);
  const options = {
    store: memoryStore(),
    policy: "compaction",
    summarize: () => Promise.reject(new Error(`${++calls}`)),
  };
  for (let count = 20; count < 120; count += 10) await chat(options).post(turns(count));
  assert.equal(calls, 3);
  now += 10 * 60_000;
  await chat(options).post(turns(140));
  assert.equal(calls, 4);
});

test("a signed request, one that the server holds, and another API's go as they are", async () => {
  const held = { model: "gpt-5", input: "Go on.", previous_response_id: "resp_1" };
  for (const [body, url, headers, notice] of [
    [turns(30), URL, { authorization: "AWS4-HMAC-SHA256 Credential=x" }, /signature/],
    [held, "https://provider.invalid/v1/responses", {}, /store to false/],
    [{ messages: [{ to: "555", body: "Your code" }] }, "https://sms.invalid/v1/messages", {}, undefined],
  ]) {
    const { post, alerts, lines, fetch } = chat({}, url);
    assert.deepEqual((await post(body, { headers })).sent, body);
    await fetch.flush();
    assert.match(alerts.join(), notice ?? /^$/);
    assert.equal(lines.length, notice ? 1 : 0);
  }
  const request = loop(FORMATS.anthropic, 30);
  assert.ok(
    (await chat().post(null, { body: new Blob([JSON.stringify(request)]) })).sent.messages.length <
      request.messages.length,
  );
});

test("a mistyped option is refused at once, and a store's fault is named", async () => {
  for (const options of [{ onRecord() {} }, { record: 7 }])
    assert.throws(() => wrapFetch(options), { code: "badInput", path: Object.keys(options)[0] });
  for (const get of [() => Promise.reject(new Error("down")), () => "{cut"]) {
    const { error } = await chat({ store: { get, set() {} } }).post(turns(1));
    assert.deepEqual([error.code, error.path], ["unreadable", "store"]);
    assert.match(error.message, /shared-\w+/);
  }
});

test("a stream that fails between two reads fails its reader", async () => {
  const body = new ReadableStream({
    pull: (output) => (
      output.enqueue(new Uint8Array(1)),
      queueMicrotask(() => output.error(new Error("cut")))
    ),
  });
  await assert.rejects(chat({ fetch: async () => new Response(body) }).post(turns(1)), /cut/);
});

test("LangChain: a developer message stays one, a pin needs no system prompt, and a response schema counts", async () => {
  const seen = async (options, messages, agent = {}) => {
    let [request, fit] = [];
    const scope = ctxscopeMiddleware({
      model: "claude-sonnet-4-6",
      budget: 3000,
      onCall: (call) => (fit = call.fit),
      ...options,
    });
    const model = Object.assign(new FakeListChatModel({ responses: [] }), { model: "claude-sonnet-4-6" });
    const last = { name: "last", wrapModelCall: (given) => ((request = given), new AIMessage("Done.")) };
    await createAgent({ model, middleware: [scope, last], ...agent }).invoke({ messages });
    await scope.flush();
    return { request, fit };
  };
  const rule = new ChatMessage("Never refund.", "developer");
  const { request, fit } = await seen({ policy: "sliding-window" }, [rule, ...turns(30).messages]);
  assert.ok(fit.edits.length > 0 && request.messages[0].role === "developer");
  assert.match(
    (await seen({ policy: { use: "pin", text: "Badge 4417." } }, ["Hi"])).request.systemMessage.text,
    /Badge 4417/,
  );
  const responseFormat = { type: "object", description: prose(seeded(1), 300), properties: {} };
  assert.ok((await seen({}, ["Hi"], { responseFormat })).fit.after > 300);
});
