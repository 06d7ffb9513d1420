// What only the package does: it takes JavaScript's values, paths and hub IDs, and gives typed errors. The figures
// themselves are tested in the crates.
import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  assertStablePrefix,
  count,
  CtxscopeError,
  diff,
  lint,
  readFolder,
  readTranscript,
  replay,
  tokenizerFor,
  UnstablePrefixError,
} from "ctxscope";
import { countTokens } from "gpt-tokenizer/model/gpt-4o";
import { listen } from "./support/browser.js";
import { byteTokenizer, chatTool, SECRET, session, text, toolResult, toolUse } from "./support/fixtures.js";
import { folderWith, jsonLines, sum } from "./support/project.js";
import { anthropicRequest, at, MARKER } from "./support/requests.js";
import { windowOf } from "./support/windows.js";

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

test("special tokens and lone surrogates are ordinary text", async () => {
  const [openai, claude] = await Promise.all([tokenizerFor("gpt-4o"), tokenizerFor("claude-opus-4-7")]);
  assert.deepEqual(
    [openai.basis, claude.basis, (await tokenizerFor("gpt-6.3-astra")).basis],
    ["exact", "estimated", "estimated"],
  );
  for (const sample of ["", "<|endoftext|>", "a\ud83db", "é".repeat(100_000)]) {
    assert.equal(openai.count(sample), countTokens(sample.toWellFormed(), { disallowedSpecial: new Set() }));
    assert.equal((await count([user(sample)], { model: "gpt-4o" })).total, openai.count(sample) + 7);
    assert.equal(
      (await count([user(sample)], { model: "claude-opus-4-7" })).total,
      claude.count(sample) + 11,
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

test("a change beside the text is found, and text is given only on request, masked", async () => {
  const [before, after] = [anthropicRequest(1), anthropicRequest(1)];
  after.messages[2].content[0].is_error = true;
  assert.equal((await diff(before, after)).path, "messages[2].content[0].is_error");
  const keyed = (word) => ({ ...before, system: `API_KEY=${SECRET} and be ${word}.` });
  assert.equal((await diff(keyed("kind"), keyed("terse"))).sides, undefined);
  const { sides } = await diff(keyed("kind"), keyed("terse"), { text: true });
  assert.deepEqual(sides[1], {
    label: "System prompt",
    same: "API_KEY=[masked] and be ",
    changed: "terse",
    rest: ".",
  });
});

test("assertStablePrefix allows what follows the last breakpoint, and names what does not", async () => {
  const asking = (question) => ({
    ...anthropicRequest(0),
    system: [{ ...text("Rules."), cache_control: MARKER }],
    messages: [{ role: "user", content: question }],
  });
  await assertStablePrefix(asking("One?"), asking("Two?"));
  await assertStablePrefix([0, 1, 2].map((steps) => anthropicRequest(steps)));
  const broken = assertStablePrefix([
    anthropicRequest(0),
    anthropicRequest(1),
    { ...anthropicRequest(2), tools: [] },
  ]);
  await assert.rejects(
    broken,
    (error) =>
      error instanceof UnstablePrefixError &&
      error.index === 2 &&
      /A tool was removed at tools\[0\]/.test(error.message),
  );
});

test("a sub-agent's file has totals of its own and a link to the call that started it", async () => {
  const run = await readTranscript(join(folderWith(session()), "session.jsonl"));
  assert.deepEqual(
    [run.totals.inputTokens, run.subagents[0].totals.inputTokens, run.headline.input.tokens],
    [113_000, 7000, 120_000],
  );
  assert.deepEqual(run.threads[1].startedBy, { thread: "main", number: 2 });
  assert.deepEqual([run.threads[1].role, run.call(2).started], ["Explore", ["agent-a7"]]);
});

test("a file reads the same however it was saved", async () => {
  const clean = session()["session.jsonl"];
  const records = clean
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const expected = await readTranscript(clean, { text: true });
  for (const variant of [
    `\ufeff${clean.replaceAll("\n", "\r\n\r\n")}`,
    records.map((record) => JSON.stringify(record, null, 2)).join("\n"),
    JSON.stringify(records, null, "\t"),
    clean.replaceAll("\n", ""),
    clean + clean,
  ]) {
    assert.deepEqual(await readTranscript(Buffer.from(variant), { text: true }), expected);
  }
});

test("text stays readable while the file grows", async () => {
  const path = join(folderWith(session()), "session.jsonl");
  const run = await readTranscript(path);
  appendFileSync(path, jsonLines([{ type: "mode" }]));
  assert.equal(windowOf(run, 1)[0], "Why is the build red?");
});

test("what cannot be read is refused with its cause and what was expected", async () => {
  for (const [input, cause] of [
    ["", /empty/],
    ["Dear diary,\n", /line 1: not valid JSON/],
    ['{"name": "a package"}', /not in a known format/],
    ['{\n  "messages": [\n    {"role": "user"', /line 1: the JSON is cut off/],
    [Buffer.from("{}", "utf16le"), /without a byte order mark/],
    ["[".repeat(1_000_000) + "\n", /cut off/],
  ]) {
    await assert.rejects(
      readTranscript(input),
      (error) =>
        error.code === "unknownFormat" &&
        cause.test(error.message) &&
        /Expected an agent's transcript/.test(error.message),
    );
  }
});

test("a path can be read without its sub-agents, and bytes are unpacked up to a limit", async () => {
  const files = session();
  const alone = await readTranscript(join(folderWith(files), "session.jsonl"), { subagents: [] });
  assert.deepEqual([alone.totals.calls, alone.subagents], [5, []]);
  assert.deepEqual((await readTranscript(gzipSync(files["session.jsonl"]))).totals, alone.totals);
  await assert.rejects(readTranscript(gzipSync(Buffer.alloc(70e6, " "))), {
    code: "tooLarge",
    message: /unpacks to over 64 MB/,
  });
});

test("a log can be an array or one request, and takes a configuration and a tokenizer", async () => {
  const log = [0, 1].map((steps) => ({ timestamp: at(10 * steps), request: anthropicRequest(steps) }));
  const causes = async (options) =>
    (await readTranscript(log, options)).calls.map(({ cache }) => cache.cause);
  assert.deepEqual(await causes(), ["start", "hit"]);
  assert.deepEqual(await causes({ config: { cache: { ttl: 5 } } }), ["start", "expired"]);
  const { calls } = await readTranscript(
    { model: "local", messages: [user("hi")] },
    { tokenizer: byteTokenizer() },
  );
  assert.deepEqual([calls[0].counted, calls[0].basis], ["user:hi$assistant:".length, "exact"]);
});

test("a transcript can be searched, shared and replayed, and quotes its text only on request", async () => {
  const log = session()["session.jsonl"];
  const [run, quiet] = [await readTranscript(log, { text: true }), await readTranscript(log)];
  const { calls, blocks } = run.search("WHY is the build");
  assert.deepEqual([calls, blocks[0].excerpt], [4, ["", "Why is the build", " red?"]]);
  assert.equal(quiet.search("build").blocks[0].excerpt, undefined);
  assert.ok(run.html().endsWith("</html>"));
  const { policies } = await replay(run, { budget: 100_000, policies: ["as-recorded", "default"] });
  assert.deepEqual(
    [policies.map(({ name }) => name), policies[0].inputTokens],
    [["as-recorded", "default"], 113_000],
  );
});

test("a folder is read whole, or for its totals alone", async () => {
  const folder = folderWith(session());
  const [whole, quick] = [await readFolder(folder), await readFolder(folder, { totals: true })];
  assert.deepEqual([whole.totals.inputTokens, whole.runs[0].headline.input.tokens], [120_000, 120_000]);
  assert.deepEqual([quick.totals, quick.runs[0].headline], [whole.totals, null]);
});

test("lint takes a request", async () => {
  const { findings } = await lint(anthropicRequest(2, null));
  assert.deepEqual(
    findings.map(({ kind, path }) => [kind, path]),
    [["noBreakpoint", "cache_control"]],
  );
});
