import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { count, readTranscript } from "ctxscope";
import { byteTokenizer, ClaudeLog, text, toolResult, toolUse } from "./support/fixtures.js";
import { ctxscope, folderWith, jsonLines } from "./support/project.js";
import { anthropicRequest, at, cachedLoop, MARKER, RULES } from "./support/requests.js";

const causes = async (log, options) =>
  (await readTranscript(log, options)).calls.map((call) => call.cache.cause);
const timed = (...calls) =>
  calls.map(([seconds, request, response]) => ({ timestamp: at(seconds), request, response }));
const LONG = { ...MARKER, ttl: "1h" };

test("a growing conversation reads what the call before it wrote", async () => {
  const { calls, cache } = await readTranscript(cachedLoop(4));
  assert.deepEqual(
    calls.map((call) => call.cache.cause),
    ["start", "hit", "hit", "hit"],
  );
  assert.deepEqual(
    calls.slice(1).map((call) => call.cache.readTokens),
    calls.slice(0, -1).map((call) => call.cache.readTokens + call.cache.writeTokens),
  );
  assert.deepEqual([cache.basis, cache.avoidableBreaks, cache.advice.best], ["estimated", 0, 0]);
});

test("an entry lives for its lifetime from its last use, and the longer one is advised where it pays", async () => {
  const log = (marker) =>
    timed(...[0, 290, 580, 900, 1500].map((seconds, steps) => [seconds, anthropicRequest(steps, marker)]));
  assert.deepEqual(await causes(log(MARKER)), ["start", "hit", "hit", "expired", "expired"]);
  assert.deepEqual(await causes(log(LONG)), ["start", "hit", "hit", "hit", "hit"]);
  const { advice } = (await readTranscript(log(MARKER))).cache;
  assert.match(advice.plans[advice.best].plan, /last message, for 1 h/);
});

test("a breakpoint looks back 20 positions, and a run of tool calls is one", async () => {
  const longer = (blocks) => {
    const request = anthropicRequest(0, null);
    request.messages.push(
      { role: "assistant", content: blocks },
      { role: "user", content: [{ ...text("Go on."), cache_control: MARKER }] },
    );
    return timed([0, anthropicRequest(0)], [10, request]);
  };
  const texts = (length) => Array.from({ length }, (_, index) => text(`Part ${index}.`));
  assert.deepEqual(
    [(await causes(longer(texts(18))))[1], (await causes(longer(texts(19))))[1]],
    ["hit", "lookBack"],
  );
  const calls = longer(Array.from({ length: 30 }, (_, index) => toolUse(`t${index}`, "find")));
  assert.deepEqual(
    [(await causes(calls))[1], (await causes(calls, { config: { cache: "bedrock" } }))[1]],
    ["hit", "lookBack"],
  );
});

test("no breakpoint, a short prefix, automatic caching and a race are told apart", async () => {
  const each = (change) =>
    timed(...[0, 1].map((steps) => [10 * steps, { ...anthropicRequest(steps, null), ...change }]));
  assert.equal((await causes(each({})))[1], "noBreakpoint");
  assert.equal((await causes(each({ cache_control: MARKER })))[1], "hit");
  assert.deepEqual(await causes(each({ cache_control: MARKER, model: "claude-haiku-4-5" })), [
    "underMinimum",
    "underMinimum",
  ]);
  assert.deepEqual(
    await causes(timed([0, anthropicRequest(0)], [0.1, anthropicRequest(0)], [9, anthropicRequest(0)])),
    ["start", "concurrent", "hit"],
  );
});

test("interleaved conversations are each compared with their own past, and share a system prompt's entry", async () => {
  const chat = (name, steps) => {
    const request = JSON.parse(JSON.stringify(anthropicRequest(steps)).replaceAll(/order(?=s| )/gi, name));
    request.system[0].cache_control = MARKER;
    return request;
  };
  const { calls } = await readTranscript(
    timed(
      ...[0, 1, 2].flatMap((steps) =>
        ["parcel", "refund"].map((name, index) => [20 * steps + 10 * index, chat(name, steps)]),
      ),
    ),
  );
  assert.deepEqual(
    calls.map((call) => call.cache.cause),
    ["start", "hit", "hit", "hit", "hit", "hit"],
  );
  assert.ok(calls[1].cache.readTokens > 1500);
});

const lone = (system, question, fields) => ({
  ...anthropicRequest(0),
  system: [{ ...text(system), cache_control: MARKER }],
  messages: [{ role: "user", content: question }],
  ...fields,
});
const OTHER_RULES = "Search the code, and report each place that you find. ".repeat(150);

test("lone questions from one template break each other's cache; different agents do not", async () => {
  const second = async (...requests) => (await causes(timed([0, requests[0]], [60, requests[1]])))[1];
  assert.equal(
    await second(lone(`${RULES}At 10:01.`, "One?"), lone(`${RULES}At 10:02.`, "Two?")),
    "changedPrefix",
  );
  assert.equal(
    await second(lone(`Help Ann. ${RULES}`, "One?"), lone(`Help Bo. ${RULES}`, "Two?")),
    "changedPrefix",
  );
  assert.equal(await second(lone(RULES, "One?"), lone(RULES, "Two?", { tools: [] })), "changedPrefix");
  assert.equal(
    await second(lone(`${RULES}Be a cook.`, "One?"), lone(`${RULES}Be a vet.`, "Two?")),
    "noBreakpoint",
  );
  const stamped = (time) => ({
    model: "gpt-4o",
    messages: [{ role: "user", content: `At ${time}. ${RULES} Is it ${time}?` }],
  });
  assert.equal(await second(stamped("10:01"), stamped("10:02")), "changedPrefix");
  for (const fields of [{}, { tools: [] }, { model: "claude-opus-4-8" }]) {
    assert.equal(
      await second(lone(RULES, "The same task."), lone(OTHER_RULES, "The same task.", fields)),
      "start",
    );
  }
});

test("lone questions count toward the hit rate, and one after a long pause is no fault", async () => {
  const { calls, cache } = await readTranscript(
    timed(...[0, 10, 20, 9000].map((seconds) => [seconds, lone(RULES, `Why ${"so ".repeat(seconds % 7)}?`)])),
  );
  assert.deepEqual(
    calls.map((call) => call.cache.cause),
    ["start", "hit", "hit", "expired"],
  );
  assert.deepEqual(
    [cache.avoidableBreaks, cache.hitRate > 0.99, cache.groups[0].lostUsd > 0],
    [0, true, true],
  );
});

test("a documented miss is not put down to chance", async () => {
  const log = (model, fields) =>
    [0, 1200].map((seconds) => ({
      timestamp: at(seconds),
      request: {
        model,
        messages: [
          { role: "system", content: RULES },
          { role: "user", content: seconds ? "Why?" : "How?" },
        ],
        ...fields,
      },
      usage: { prompt_tokens: 1965, prompt_tokens_details: { cached_tokens: 0 } },
    }));
  assert.deepEqual(await causes(log("deepseek-v4-pro")), ["start", "start"]);
  assert.deepEqual(await causes(log("gpt-4o", { prompt_cache_retention: "in_memory" })), [
    "start",
    "expired",
  ]);
});

test("Bedrock's Converse bodies are read with their cache points and usage", async () => {
  const point = { cachePoint: { type: "default" } };
  const turns = [
    { role: "user", content: [{ text: "Check the orders." }] },
    { role: "assistant", content: [{ toolUse: { toolUseId: "t0", name: "find", input: { order: 0 } } }] },
    {
      role: "user",
      content: [
        {
          toolResult: {
            toolUseId: "t0",
            content: [{ text: "Order 0 was shipped on time and has been paid in full." }],
          },
        },
      ],
    },
  ];
  const request = (length, fields) => {
    const messages = structuredClone(turns.slice(0, length));
    messages.at(-1).content.push(point);
    const tools = [
      {
        toolSpec: { name: "find", description: "Finds an order.", inputSchema: { json: { type: "object" } } },
      },
    ];
    return {
      modelId: "us.anthropic.claude-sonnet-4-6",
      system: [{ text: RULES }],
      toolConfig: { tools, ...fields },
      messages,
    };
  };
  assert.deepEqual((await count(request(3))).buckets, (await count(anthropicRequest(1))).buckets);
  assert.deepEqual(await causes(timed([0, request(1)], [10, request(3)])), ["start", "hit"]);
  assert.deepEqual(await causes(timed([0, request(1)], [10, request(3, { toolChoice: { any: {} } })])), [
    "start",
    "changedPrefix",
  ]);
  const usage = {
    inputTokens: 0,
    outputTokens: 0,
    cacheWriteInputTokens: 1e5,
    cacheDetails: [{ ttl: "1h", inputTokens: 1e5 }],
  };
  const { totals } = await readTranscript(timed([0, request(1), { output: { message: turns[1] }, usage }]));
  assert.deepEqual([totals.inputTokens, totals.costUsd], [1e5, 0.6]);
});

test("a sliding window is an avoidable break and a summary is not", async () => {
  const shorter = async (opening) => {
    const request = anthropicRequest(41);
    request.messages.splice(0, 21, opening ?? request.messages[0]);
    return (await readTranscript(timed([0, anthropicRequest(40)], [10, request]))).calls[1].cache.break;
  };
  const [trimmed, compacted] = [
    await shorter(),
    await shorter({ role: "user", content: "Ten orders were fine." }),
  ];
  assert.deepEqual(
    [trimmed.kind, trimmed.path, trimmed.avoidable, compacted.cause, compacted.avoidable],
    ["historyTrimmed", "messages[1]", true, "compaction", false],
  );
});

test("a break is priced at the write rate less the read rate", async () => {
  const { total } = await count(anthropicRequest(0));
  const swapped = (request, index) =>
    index === 1 && request.tools.push({ name: "extra", input_schema: { type: "object" } });
  const { calls, cache, totals } = await readTranscript(
    cachedLoop(2, swapped, (index) => [0, total - 3 + 110 * index]),
  );
  const { tier, kind, path, evidence, lostTokens, lostUsd } = calls[1].cache.break;
  assert.deepEqual([tier, kind, path, evidence], ["tools", "toolAdded", "tools[1]", "observed"]);
  assert.ok(Math.abs(lostTokens - total) < 10);
  for (const [ours, expected] of [
    [lostUsd, (lostTokens * (3.75 - 0.3)) / 1e6],
    [cache.idealUsd, totals.costUsd - lostUsd],
    [cache.uncachedUsd, (totals.inputTokens * 3) / 1e6],
  ]) {
    assert.ok(Math.abs(ours - expected) < 1e-9);
  }
});

test("witnesses that disagree are reported as such", async () => {
  const sizes = await Promise.all(
    [0, 1].map(async (steps) => (await count(anthropicRequest(steps))).total - 3),
  );
  const missed = cachedLoop(2, undefined, (index) => [0, sizes[index]]);
  const { cause, disagreement } = (await readTranscript(missed)).calls[1].cache;
  assert.deepEqual(
    [cause, /allow a read of about .* yet 0 was billed/.test(disagreement)],
    ["unexplained", true],
  );

  const told = missed.replaceAll(
    '"response":{',
    '"response":{"diagnostics":{"cache_miss_reason":{"type":"system_changed"}},',
  );
  const recorded = (await readTranscript(told)).calls[1].cache;
  assert.deepEqual(
    [recorded.break.evidence, recorded.break.tier, recorded.disagreement],
    ["recorded", "system", disagreement],
  );

  const edited = (request, index) => (request.system[0].text += index);
  const warm = (
    await readTranscript(
      cachedLoop(2, edited, (index) => (index ? [sizes[0], sizes[1] - sizes[0]] : [0, sizes[0]])),
    )
  ).calls[1].cache;
  assert.deepEqual([warm.break, /not in it may have written/.test(warm.disagreement)], [null, true]);
});

test("each kind of cache serves its own share of a common prefix", async () => {
  const ask = (model, question) => ({
    model,
    messages: [
      { role: "system", content: RULES + RULES },
      { role: "user", content: `${RULES} ${question}` },
    ],
  });
  const reads = async (model, options) =>
    (
      await readTranscript(
        ["A?", "B!", "C."].map((question) => ask(model, question)),
        options,
      )
    ).calls.map((call) => call.cache.readTokens);
  const { total, buckets } = await count(ask("gpt-4o", "A?"));
  const [, older] = await reads("gpt-4o");
  assert.ok(older % 128 === 0 && total - older < 150);
  assert.deepEqual(await reads("gpt-5.6-sol"), [0, 0, 0]);
  assert.deepEqual(await reads("deepseek-v4-pro"), [0, 0, buckets.system]);
  const shared = `system:${RULES + RULES}$user:${RULES} `.length;
  assert.equal((await reads("local", { tokenizer: byteTokenizer() }))[1], shared - (shared % 16));
  assert.equal(
    (await reads("local", { tokenizer: byteTokenizer(), config: { cache: "llama.cpp" } }))[1],
    shared,
  );

  const unserved = [0, 0].map((cached_tokens) => ({
    request: ask("gpt-4o", "A?"),
    usage: { prompt_tokens: total, prompt_tokens_details: { cached_tokens } },
  }));
  assert.deepEqual(await causes(unserved), ["start", "routing"]);
});

test("in an agent's log a cause is inferred only from evidence", async () => {
  const second = async (between, growth = 60, fields = {}) => {
    const usage = (tokens) => ({
      usage: { input_tokens: 3, cache_creation_input_tokens: tokens, output_tokens: 9 },
    });
    const log = new ClaudeLog();
    log.user("go");
    log.assistant([toolUse("a", "ToolSearch")], 0, usage(30_000));
    log.user([toolResult("a", between.result ?? "ok")], between.fields);
    log.assistant([text("done")], 0, { ...usage(30_000 + growth), ...fields });
    const { cause, evidence, tier } = (await readTranscript(String(log))).calls[1].cache.break;
    return [cause, evidence, tier];
  };
  assert.deepEqual(await second({}), ["unexplained", "none", null]);
  assert.deepEqual(await second({ fields: { timestamp: "2026-06-01T00:06:00Z" } }), [
    "expired",
    "inferred",
    null,
  ]);
  assert.deepEqual(await second({}, 60, { model: "claude-sonnet-4-6" }), [
    "changedPrefix",
    "recorded",
    "model",
  ]);
  assert.deepEqual(await second({ result: [{ type: "tool_reference", tool_name: "Fetch" }] }, 900), [
    "changedPrefix",
    "inferred",
    "tools",
  ]);
  assert.deepEqual(await second({}, -900), ["changedPrefix", "inferred", null]);
});

test("gates trip on avoidable breaks only, and prices and rules can be overridden", () => {
  const status = (log, ...args) => ctxscope(["report", "-", "--json", ...args], log).status;
  const stamped = cachedLoop(3, (request, index) => (request.system[0].text += at(index)));
  for (const gate of [
    ["--fail-on", "cache-break"],
    ["--min-hit-rate", "90%"],
  ]) {
    assert.deepEqual([status(cachedLoop(3), ...gate), status(stamped, ...gate), status(stamped)], [0, 1, 0]);
  }
  const folder = folderWith({
    "own.json": JSON.stringify({
      prices: { "claude-sonnet-4-6": { input: 1e6, output: 0, cacheWrite: 0 } },
      cache: { ttl: 5 },
    }),
    "typo.json": '{"cache": {"tll": 5}}',
  });
  const { totals, calls } = JSON.parse(
    ctxscope(
      ["report", "-", "--json", "--config", join(folder, "own.json")],
      cachedLoop(2, undefined, () => [0, 2500]),
    ).stdout,
  );
  assert.deepEqual([totals.costUsd, calls[1].cache.cause], [6, "expired"]);
  assert.match(
    ctxscope(["report", "-", "--config", join(folder, "typo.json")], stamped).stderr,
    /unknown field `tll`/,
  );
  assert.match(
    ctxscope(["report", "-", "--cache", "redis"], stamped).stderr,
    /no cache named "redis"; there are anthropic/,
  );
});

test("ctxscope diff points at the first character that differs", () => {
  const request = (time) => jsonLines([{ ...anthropicRequest(1), system: `It is ${time} now.` }]);
  const folder = folderWith({ a: request("10:15"), b: request("10:42") });
  const [a, b] = ["a", "b"].map((name) => join(folder, name));
  const { stdout, status } = ctxscope(["diff", a, b, "--fail-on", "cache-break"]);
  assert.deepEqual(
    [status, stdout.includes("  - It is 10:15 now.\n  + It is 10:42 now.\n             ^\n")],
    [1, true],
  );
  assert.equal(
    JSON.parse(
      ctxscope(["diff", "-", "--calls", "1,2", "--json"], request("10:15") + request("10:42")).stdout,
    ).offset,
    9,
  );
  assert.deepEqual(
    [ctxscope(["diff", a, b]).status, ctxscope(["diff", a, "-"], request("1") + request("2")).status],
    [0, 2],
  );
});
