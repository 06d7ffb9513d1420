// Shapes that real tools write besides their usual one.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readFolder, readTranscript } from "ctxscope";
import { stringify } from "yaml";
import { session, text, toolResult, toolUse } from "./support/fixtures.js";
import { SAMPLES, saved } from "./support/formats.js";
import { corpus, folderWith, jsonLines, needsShared, seeded } from "./support/project.js";
import { at } from "./support/requests.js";

const json = JSON.stringify;
const read = (value) => readTranscript(typeof value === "string" ? value : json(value));
const billOf = async (value) => {
  const { calls, inputTokens, cacheReadTokens, cacheWriteTokens } = (await read(value)).totals;
  return [calls, inputTokens, cacheReadTokens, cacheWriteTokens];
};
const messages = [{ role: "user", content: "Hello" }];
const events = (...list) => list.map((data) => `data: ${json(data)}\n\n`).join("");
const har = (url, request, response) => ({
  log: {
    entries: [
      {
        request: { url, postData: { text: json(request) } },
        response: { status: 200, content: { text: response } },
      },
    ],
  },
});
const span = (spanId, attributes, more) => ({
  spanId,
  traceId: "t",
  attributes: { "gen_ai.input.messages": json(messages), ...attributes },
  ...more,
});
const generation = (id, usageDetails, more) => ({
  id,
  traceId: "t",
  type: "GENERATION",
  startTime: at(0),
  input: messages,
  usageDetails,
  ...more,
});

test("each of these has its whole bill, once", async () => {
  const body = { base64: gzipSync(json({ usage: { prompt_tokens: 57 } })).toString("base64") };
  const interaction = {
    request: { uri: "https://a.invalid/chat/completions", body: { string: json({ messages }) } },
    response: { status: { code: 200 }, body: { string: "BODY" } },
  };
  const billed = { "gen_ai.usage.input_tokens": 57 };
  const usage = { input_tokens: 7, cache_read_input_tokens: 50 };
  const mini = (...rest) => ({ trajectory_format: "mini-swe-agent-1.1", messages: [...messages, ...rest] });
  const atif = (more) => ({
    schema_version: "ATIF-v1.7",
    steps: [
      { source: "user", message: "Hi" },
      { source: "agent", message: "Yes", metrics: { prompt_tokens: 57 } },
    ],
    ...more,
  });
  const cases = {
    "Ruby's binary tag": [
      stringify({ http_interactions: [interaction] }).replace("BODY", `!binary "${body.base64}"`),
      [1, 57, 0, 0],
    ],
    "a stream that ends in zeros": [
      har(
        "https://a.invalid/messages",
        { messages },
        events(
          { type: "message_start", message: { usage } },
          { type: "message_delta", usage: { input_tokens: 0, cache_read_input_tokens: 0 } },
        ),
      ),
      [1, 57, 50, 0],
    ],
    "a response that is cut off": [
      har("https://a.invalid/messages", { messages }, '{"id": "m'),
      [1, 0, 0, 0],
    ],
    "Code Assist": [
      har(
        "https://a.invalid/v1internal:streamGenerateContent",
        { model: "gemini-2.5-pro", request: { contents: [{ parts: [{ text: "Hi" }] }] } },
        events({ response: { usageMetadata: { promptTokenCount: 57 } } }),
      ),
      [1, 57, 0, 0],
    ],
    "Pydantic AI's cache": [
      [span("a", { ...billed, "gen_ai.usage.details.cache_read_tokens": 50 })],
      [1, 57, 50, 0],
    ],
    "a failed span": [
      [span("a", {}, { status: { code: 2 } }), span("b", billed)],
      [1, 57, 0, 0],
    ],
    "an inner span without usage": [
      [span("a", billed), span("b", {}, { parentSpanId: "a" })],
      [1, 57, 0, 0],
    ],
    "Langfuse, the cache apart": [
      [generation("a", { input: 7, output: 5, cached_tokens: 50, total: 62 })],
      [1, 57, 50, 0],
    ],
    "Langfuse, a write named twice": [
      [generation("a", { input: 7, input_cache_creation: 50, input_ephemeral_5m_input_tokens: 50 })],
      [1, 57, 0, 50],
    ],
    "Langfuse, a failure": [
      [generation("a", {}, { level: "ERROR" }), generation("b", { prompt_tokens: 57 })],
      [1, 57, 0, 0],
    ],
    "older LangChain": [
      [
        { type: "human", data: { content: "Hi" } },
        { type: "ai", data: { content: "Yes", response_metadata: { token_usage: { prompt_tokens: 57 } } } },
      ],
      [1, 57, 0, 0],
    ],
    "mini-swe-agent on Responses": [
      mini(
        {
          object: "response",
          output: [{ type: "function_call", call_id: "c", name: "bash", arguments: "{}" }],
          usage: { input_tokens: 57 },
        },
        { type: "function_call_output", call_id: "c", output: "ok" },
      ),
      [1, 57, 0, 0],
    ],
    "mini-swe-agent's format error": [
      mini({ role: "user", content: "Format error", extra: { response: { usage: { prompt_tokens: 57 } } } }),
      [1, 57, 0, 0],
    ],
    "ATIF's embedded sub-agent": [atif({ subagent_trajectories: [atif()] }), [2, 114, 0, 0]],
  };
  for (const [name, [value, bill]] of Object.entries(cases))
    assert.deepEqual(await billOf(value), bill, name);
});

test("OpenHands' events are one run, a file each or all in one", async () => {
  const whole = SAMPLES.OpenHands.value;
  const files = whole.map((event, index) => [
    `events/event-${String(index).padStart(5, "0")}-${event.id}.json`,
    json(event),
  ]);
  const [apart, joined] = await Promise.all([
    readTranscript(join(folderWith(Object.fromEntries(files)), "events")),
    read(whole),
  ]);
  assert.deepEqual([apart.calls, apart.totals, apart.subagents], [joined.calls, joined.totals, []]);
});

test("a folder counts two copies of a trace once", async () => {
  const trace = saved(SAMPLES["gen_ai in OTLP"]);
  assert.equal((await readFolder(folderWith({ "a.json": trace, "b.json": trace }))).totals.calls, 2);
});

test("search finds text that JSON has escaped, and a reply that was streamed", async () => {
  const call = {
    id: "c",
    function: { name: "find", arguments: String.raw`{"city": "Z\u00fcrich \u6771\u4eac"}` },
  };
  const reply = events(...["ZEB", "RA"].map((content) => ({ choices: [{ delta: { content } }] })));
  const run = await read(
    har(
      "https://a.invalid/chat/completions",
      { messages: [...messages, { role: "assistant", tool_calls: [call] }] },
      reply,
    ),
  );
  assert.deepEqual(
    ["Zürich", "ZÜRICH", "東京", "zebra", "Bern"].map((words) => run.search(words).blockCount),
    [1, 1, 1, 1, 0],
  );
});

test("an account's number and a command in a tool's name are not shared", async () => {
  const arn = encodeURIComponent(
    "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-6-v1:0",
  );
  const failed = toolResult("t", "Error: No such tool available", { is_error: true });
  const history = [
    ...messages,
    { role: "assistant", content: [toolUse("t", "cat /home/ann/plan.txt --all")] },
    { role: "user", content: [failed] },
  ];
  const run = await read(
    har(`https://a.invalid/model/${arn}/invoke`, { messages: history }, json({ content: [text("No")] })),
  );
  assert.equal(run.calls[0].model, "us.anthropic.claude-sonnet-4-6-v1:0");
  assert.doesNotMatch(run.html() + json(run), /123456789012|plan\.txt/);
});

test("the peak of several conversations is that of any", async () => {
  const talk = (...words) => ({
    conversations: words.flatMap((value) => [
      { from: "human", value },
      { from: "model", value: "Yes" },
    ]),
  });
  const { headline, calls } = await read(jsonLines([talk("a", "b", "c"), talk("long ".repeat(500))]));
  assert.deepEqual([headline.peakWindow.tokens, headline.timesFinalWindow], [calls.at(-1).counted, null]);
});

test("the AI SDK's response schema is on the span around the call", async () => {
  const inner = {
    spanId: "b",
    parentSpanId: "a",
    attributes: {
      "ai.operationId": "ai.generateObject.doGenerate",
      "ai.model.id": "gpt-4o",
      "ai.prompt.messages": '[{"role":"user","content":"Hi"}]',
    },
  };
  const schema = { type: "object", properties: { name: { type: "string" } } };
  const outer = {
    spanId: "a",
    attributes: { "ai.operationId": "ai.generateObject", "ai.schema": JSON.stringify(schema) },
  };
  const tools = async (spans) => (await readTranscript(spans)).calls.map(({ buckets }) => buckets.tools > 10);
  assert.deepEqual([await tools([inner]), await tools([inner, outer])], [[false], [true]]);
});

test("totals read without the content are those of the whole reading", async () => {
  const [below, files] = [seeded(7), session()];
  const lines = files["session.jsonl"].trim().split("\n");
  const damaged = Array.from({ length: 40 }, (_, copy) => {
    const kept = lines.flatMap(
      (line) => [[], [line, line], [line.slice(0, below(line.length))], [line + line]][below(14)] ?? [line],
    );
    return [`${copy}/log.jsonl`, kept.join("\n").replaceAll('"msg', `"msg${copy}`)];
  });
  const folders = [
    folderWith(files),
    folderWith(Object.fromEntries(damaged)),
    ...(needsShared.skip ? [] : [corpus("claude-code")]),
  ];
  for (const folder of folders) {
    const rows = async (totals) =>
      (await readFolder(folder, { totals })).runs.map((run) => [run.name, run.model, run.time, run.totals]);
    assert.deepEqual(await rows(true), await rows(false));
  }
});
