import assert from "node:assert/strict";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createWindow, memoryTools, readTranscript } from "ctxscope";
import { wrapFetch } from "ctxscope/fetch";
import { FORMATS, loop } from "./support/conversations.js";
import { SECRET } from "./support/fixtures.js";
import { folderWith } from "./support/project.js";

const URL = "https://provider.invalid/v1/messages";
const REQUEST = { model: "claude-sonnet-4-6", messages: [{ role: "user", content: "Hello" }] };
const REPLY = {
  id: "m",
  content: [{ type: "text", text: "Hi" }],
  usage: { input_tokens: 8, output_tokens: 2 },
};
const post = (body = REQUEST) => ({ method: "POST", body: JSON.stringify(body) });
const sse = (data) => new TextEncoder().encode(`data: ${JSON.stringify(data)}\n\n`);

/** Never touches a network: `answer` stands in for it. */
function wrapped(options, answer = () => Response.json(REPLY)) {
  const [sent, lines, alerts] = [[], [], []];
  const inner = async (...args) => (sent.push(args), answer(...args));
  const fetch = wrapFetch({
    fetch: inner,
    record: (line) => lines.push(line),
    onAlert: (alert) => alerts.push(alert),
    ...options,
  });
  return { fetch, sent, lines, alerts };
}

test("without a window the call is passed on as it was, and other requests are not recorded", async () => {
  const { fetch, sent, lines } = wrapped({}, () =>
    Response.json(REPLY, { status: 201, headers: { "request-id": "r" } }),
  );
  const calls = [
    [URL, { method: "POST", body: JSON.stringify(REQUEST, null, 2) }],
    [new Request(URL, post()), undefined],
    [`${URL}/count_tokens`, post()],
    [URL, { method: "GET" }],
    ["https://mail.invalid/messages", post({ to: "a", text: "private" })],
  ];
  for (const [index, call] of calls.entries()) {
    const response = await fetch(...call);
    assert.deepEqual(
      [response.status, response.headers.get("request-id"), await response.json()],
      [201, "r", REPLY],
    );
    assert.ok(sent[index].every((argument, place) => argument === call[place]));
  }
  await fetch.flush();
  assert.deepEqual(
    [lines.length, (await readTranscript(lines.join(""))).totals.inputTokens, calls[1][0].bodyUsed],
    [2, 16, false],
  );
});

test("credentials are left out, wherever they are, even when a stream splits one", async () => {
  const pieces = [`sk-${SECRET.slice(0, 9)}`, SECRET.slice(9)].map((content) =>
    sse({ choices: [{ delta: { content } }] }),
  );
  const { fetch, lines } = wrapped(
    {},
    () => new Response(new Blob(pieces), { headers: { "set-cookie": "session=hunter2cookie" } }),
  );
  const body = {
    model: "gpt-4o",
    mcp_servers: [{ authorization_token: "hunter2mcp", headers: { "X-Own": "hunter2own" } }],
    messages: [
      { role: "user", content: `Use sk-${SECRET}` },
      { role: "assistant", content: [{ type: "tool_use", input: { password: "hunter2word" } }] },
    ],
  };
  const headers = { authorization: "Bearer hunter2header" };
  await (
    await fetch("https://me:hunter2user@provider.invalid/chat/completions?key=hunter2query", {
      ...post(body),
      headers,
    })
  ).text();
  await fetch.flush();
  assert.doesNotMatch(lines[0], new RegExp(`hunter2|${SECRET.slice(12)}`));
  assert.equal(JSON.parse(lines[0]).response.body.choices[0].message.content, "[masked]");
});

test("a stream is read only as fast as its reader reads, and a cancellation or a failure passes through", async () => {
  let [pulls, cancelled, source] = [0];
  const start = sse({ type: "message_start", message: { usage: { input_tokens: 8 } } });
  const stream = () =>
    new ReadableStream(
      {
        pull: (output) => (pulls++, (source = output).enqueue(start)),
        cancel: (reason) => (cancelled = reason),
      },
      { highWaterMark: 0 },
    );
  const { fetch, lines } = wrapped({}, () => new Response(stream()));
  const reader = (await fetch(URL, post())).body.getReader();
  assert.equal((await reader.read()).value, start);
  await sleep(20);
  await reader.cancel("enough");
  assert.deepEqual([pulls, cancelled], [1, "enough"]);

  const [second, reason] = [
    (await fetch(URL, post())).body.getReader(),
    new DOMException("Stop.", "AbortError"),
  ];
  await second.read();
  source.error(reason);
  await assert.rejects(second.read(), (error) => error === reason);
  await fetch.flush();
  assert.equal((await readTranscript(lines.join(""))).totals.inputTokens, 16);
});

test("a recorder or a listener that hangs or throws neither delays nor fails the call", async () => {
  const hanging = wrapped({ record: () => new Promise(() => {}) });
  for (const _ of [1, 2]) assert.deepEqual(await (await hanging.fetch(URL, post())).json(), REPLY);
  const { fetch, alerts } = wrapped({
    record: join(folderWith({ file: "" }), "file/calls.jsonl"),
    onCall: () => assert.fail("Mine."),
  });
  assert.deepEqual(await (await fetch(URL, post())).json(), REPLY);
  await fetch.flush();
  assert.deepEqual(
    alerts.map(({ kind, cause }) => [kind, cause.code]),
    [
      ["failure", "EEXIST"],
      ["failure", "ERR_ASSERTION"],
    ],
  );
});

test("a log that was cut off, and that others could read, is made private and goes on from a new line", async () => {
  const record = join(folderWith({ "calls.jsonl": '{"request":{"bo' }), "calls.jsonl");
  chmodSync(record, 0o644);
  const { fetch } = wrapped({ record });
  await (await fetch(URL, post())).text();
  await fetch.flush();
  assert.deepEqual(
    [statSync(record).mode & 0o777, JSON.parse(readFileSync(record, "utf8").split("\n")[1]).version],
    [0o600, 1],
  );
});

test("a request that cannot fit is answered with a 400 that says why, and is not sent", async () => {
  const { fetch, sent } = wrapped({ budget: 100 });
  const response = await fetch(
    URL,
    post({ ...REQUEST, messages: [{ role: "user", content: "word ".repeat(500) }] }),
  );
  const { error } = await response.json();
  assert.deepEqual([response.status, error.code, error.path, sent], [400, "cannotFit", "messages[0]", []]);
});

test("a policy's betas join the caller's own", async () => {
  const { fetch, sent } = wrapped({ budget: 100_000, policy: "provider-clear" });
  await fetch(URL, { ...post(loop(FORMATS.anthropic, 2)), headers: { "anthropic-beta": "mine" } });
  assert.equal(sent[0][1].headers.get("anthropic-beta"), "mine, context-management-2025-06-27");
});

test("fetch_result gives a long text back whole, a slice at a time", async () => {
  const [window, request] = [
    await createWindow({ budget: 3000, fetchTool: "fetch_result" }),
    loop(FORMATS.chat, 1, "lookup"),
  ];
  const [memory, text] = [memoryTools(window), `a${"😀".repeat(9000)}`];
  request.tools.push(...memory.chat);
  request.messages.at(-1).content = text;
  const [, id] = /with id "(\w+)"/.exec((await window.fit(request)).request.messages.at(-1).content);
  let [whole, offset] = ["", 0];
  while (offset !== undefined) {
    const [, slice, next] = /^(.*?)(?:\n\[.* offset (\d+)\.\])?$/s.exec(
      await memory.run("fetch_result", JSON.stringify({ id, offset })),
    );
    assert.ok(slice.isWellFormed());
    [whole, offset] = [whole + slice, next];
  }
  assert.deepEqual([whole, await memory.run("lookup", {})], [text, undefined]);
});
