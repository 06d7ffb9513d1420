import assert from "node:assert/strict";
import { test } from "node:test";
import { count, CtxscopeError, tokenizerFor } from "ctxscope";
import { countTokens, encodeChat } from "gpt-tokenizer/model/gpt-4o";
import { listen } from "./support/browser.js";
import { byteTokenizer, chatTool, png, toolResult, toolUse } from "./support/fixtures.js";
import { folderWith, sum } from "./support/project.js";

const user = (content) => ({ role: "user", content });
const schema = chatTool("find").function.parameters;
const toolCall = { id: "c", type: "function", function: { name: "find", arguments: '{"id":"7"}' } };

/** The same conversation for each API. */
const REQUESTS = {
  "claude-sonnet-4-6": {
    system: "Be brief.",
    tools: [{ name: "find", description: "Finds.", input_schema: schema }],
    messages: [
      user("Go."),
      { role: "assistant", content: [toolUse("c", "find", { id: "7" })] },
      user([toolResult("c", "Found.")]),
    ],
  },
  "gpt-4o": {
    tools: [chatTool("find")],
    messages: [
      { role: "system", content: "Be brief." },
      user("Go."),
      { role: "assistant", content: null, tool_calls: [toolCall] },
      { role: "tool", tool_call_id: "c", content: "Found." },
    ],
  },
  "gpt-5.4": {
    instructions: "Be brief.",
    tools: [{ type: "function", name: "find", parameters: schema }],
    input: [
      user("Go."),
      { type: "function_call", call_id: "c", ...toolCall.function },
      { type: "function_call_output", call_id: "c", output: "Found." },
    ],
  },
  "gemini-2.5-flash": {
    systemInstruction: { parts: [{ text: "Be brief." }] },
    tools: [{ functionDeclarations: [{ name: "find", parameters: schema }] }],
    contents: [
      { role: "user", parts: [{ text: "Go." }] },
      { role: "model", parts: [{ functionCall: { name: "find", args: { id: "7" } } }] },
      { role: "user", parts: [{ functionResponse: { name: "find", response: { result: "Found." } } }] },
    ],
  },
};

test("every API's request fills the four buckets, and both splits add up", async () => {
  for (const [model, request] of Object.entries(REQUESTS)) {
    const before = structuredClone(request);
    const result = await count(request, { model });
    assert.deepEqual(
      Object.keys(result.buckets).filter((name) => result.buckets[name] > 0),
      ["system", "tools", "conversation", "toolResults"],
    );
    assert.deepEqual(
      [sum(Object.values(result.buckets)), sum(Object.values(result.subtraction))],
      [result.total, result.total],
    );
    assert.ok(Object.values(result.subtraction).every((size) => size > 0));
    assert.deepEqual([result.basis, result.notes, request], ["estimated", [], before]);
    assert.deepEqual(await count(JSON.stringify({ ...request, model }, null, 2)), result);
  }
});

test("a plain OpenAI chat equals an independent count", async () => {
  const messages = [
    { role: "system", content: "Trả lời ngắn gọn." },
    user("What is 2 + 2?"),
    { role: "assistant", content: "4" },
    user("Sure?"),
  ];
  assert.equal((await count({ model: "gpt-4o", messages })).total, encodeChat(messages).length);
});

test("special tokens and lone surrogates are ordinary text", async () => {
  const [openai, claude] = await Promise.all([tokenizerFor("gpt-4o"), tokenizerFor("claude-opus-4-7")]);
  assert.deepEqual(
    [openai.basis, claude.basis, (await tokenizerFor("gpt-6.3-astra")).basis],
    ["exact", "estimated", "estimated"],
  );
  for (const text of ["", "<|endoftext|>", "a\ud83db", "é".repeat(100_000)]) {
    assert.equal(openai.count(text), countTokens(text.toWellFormed(), { disallowedSpecial: new Set() }));
    assert.equal((await count([user(text)], { model: "gpt-4o" })).total, openai.count(text) + 7);
    assert.equal((await count([user(text)], { model: "claude-opus-4-7" })).total, claude.count(text) + 11);
  }
});

test("media is sized by formula, never by its base64", async () => {
  const data = png(1920, 1080);
  const pdf = Buffer.from(`%PDF-1.4\n${"<< /Type /Page >>\n".repeat(3)}${"x".repeat(9000)}`).toString(
    "base64",
  );
  for (const [request, tokens] of [
    [
      {
        model: "claude-opus-4-7",
        messages: [
          user([
            { type: "text", text: "" },
            { type: "image", source: { type: "base64", data } },
          ]),
        ],
      },
      2691,
    ],
    [
      {
        model: "gpt-4o",
        messages: [
          user([
            { type: "text", text: "" },
            { type: "image_url", image_url: { url: `data:image/png;base64,${data}` } },
          ]),
        ],
      },
      1105,
    ],
    [
      {
        model: "gpt-4o",
        input: [
          user([
            { type: "input_text", text: "" },
            { type: "input_image", image_url: `data:image/png;base64,${data}`, detail: "low" },
          ]),
        ],
      },
      85,
    ],
    [
      {
        model: "gemini-2.5-pro",
        contents: [{ parts: [{ text: "" }, { inlineData: { mimeType: "application/pdf", data: pdf } }] }],
      },
      774,
    ],
  ]) {
    const { total, buckets } = await count(request);
    assert.deepEqual([buckets.media, total - tokens < 15], [tokens, true]);
  }
  assert.ok((await count([user([{ type: "hologram", frames: data }])])).total < 30);
});

test("an unknown model and server-held history say so, and claim no measured error", async () => {
  const unknown = await count({ model: "mistral-large", messages: [user("hi")] });
  assert.deepEqual([unknown.error, /mistral-large is unknown/.test(unknown.notes[0])], [null, true]);
  const chained = await count({ model: "gpt-5", input: "hi", previous_response_id: "resp_1" });
  assert.deepEqual([chained.basis, chained.error], ["partial", null]);
});

test("a schema whose references explode or loop is counted", async () => {
  const level = (depth) => ({
    type: "object",
    properties: Object.fromEntries(
      [..."abcdefgh"].map((key) => [key, { $ref: `#/$defs/${(depth + 1) % 30}` }]),
    ),
  });
  const parameters = {
    ...level(0),
    $defs: Object.fromEntries(Array.from({ length: 30 }, (_, depth) => [depth, level(depth)])),
  };
  for (const model of Object.keys(REQUESTS)) {
    assert.ok(
      (await count({ model, messages: [user("hi")], tools: [{ name: "deep", parameters }] })).buckets.tools >
        1000,
    );
  }
});

test("an open model is counted exactly, with its own template", async () => {
  const tools =
    '[{"type": "function", "function": {"name": "find", "description": "Runs find.", "parameters": {"type": "object", "properties": {"id": {"type": "string"}}}}}]';
  const [system, conversation, result] = [
    "system:Be brief.$assistant:",
    'user:Go.$assistant:{"id": "7"}$',
    "tool:Found.$",
  ];
  for (const tokenizer of [byteTokenizer(), folderWith(byteTokenizer())]) {
    const { total, basis, buckets, subtraction } = await count(REQUESTS["gpt-4o"], { tokenizer });
    assert.deepEqual(subtraction, {
      system: system.length,
      tools: tools.length,
      toolResults: result.length,
      conversation: conversation.length,
    });
    assert.deepEqual([basis, sum(Object.values(buckets)), buckets.tools], ["exact", total, tools.length]);
    assert.equal((await tokenizerFor(tokenizer)).count("né<|end|>"), 4);
  }
});

test("a hub model is fetched once, and only when the caller names it", async (t) => {
  const requested = [];
  const hub = await listen((request, response) => {
    requested.push(request.url);
    const file = byteTokenizer()[request.url.replace("/acme/tiny/resolve/main/", "")];
    response.writeHead(file ? 200 : 404).end(file);
  });
  t.after(hub.close);
  Object.assign(process.env, { HF_ENDPOINT: hub.url, HF_TOKEN: "", XDG_CACHE_HOME: folderWith() });
  assert.equal((await count({ model: "acme/tiny", messages: [user("hi")] })).basis, "estimated");
  assert.equal((await count([user("hi")], { model: "openai/gpt-4o" })).basis, "estimated");
  assert.deepEqual(requested, []);
  assert.equal((await count([user("hi")], { model: "acme/tiny" })).total, "user:hi$assistant:".length);
  assert.equal((await count([user("hi")], { tokenizer: "acme/tiny" })).basis, "exact");
  assert.equal(requested.length, 3);
  await assert.rejects(count([user("hi")], { tokenizer: "acme/absent" }), /answered 404/);
});

test("bad input is a typed error", async () => {
  for (const request of [{}, { messages: "hi" }, [1, 2], "{"]) {
    await assert.rejects(
      count(request),
      (error) => error instanceof CtxscopeError && error.code === "unknownFormat",
    );
  }
  await assert.rejects(count([user("hi")], { tokenizer: { "tokenizer.json": "{}" } }), { code: "tokenizer" });
});

test("what the provider's own tools were given and returned is counted", async () => {
  const long = "many different words ".repeat(500);
  for (const item of [
    { type: "apply_patch_call", call_id: "c", operation: { diff: long } },
    { type: "mcp_call", id: "m", name: "find", arguments: "{}", output: long },
    { type: "file_search_call", id: "f", queries: ["q"], results: [{ text: long }] },
    { type: "code_interpreter_call", id: "i", code: long, outputs: null },
    { type: "reasoning", summary: [], content: [{ type: "reasoning_text", text: long }] },
  ]) {
    assert.ok((await count({ model: "gpt-5", input: [user("hi"), item] })).total > 1500, item.type);
  }
});
