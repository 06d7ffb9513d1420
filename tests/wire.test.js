import assert from "node:assert/strict";
import { test } from "node:test";
import { readTranscript } from "ctxscope";
import { SECRET, wireLog } from "./support/fixtures.js";
import { jsonLines, seeded, sum } from "./support/project.js";
import { anthropicRequest, MARKER } from "./support/requests.js";
import { windowOf } from "./support/windows.js";

test("tools and servers are sized, and unused and missing ones are named", async () => {
  const run = await readTranscript(wireLog(), { text: true });
  const status = Object.fromEntries(
    run.tools.tools.map((tool) => [tool.name, [tool.status, tool.cost.uses]]),
  );
  assert.deepEqual(status, {
    search: ["used", 1],
    read_log: ["missing", 1],
    mcp__crm__find: ["neverUsed", 0],
    mcp__crm__update: ["neverUsed", 0],
  });
  assert.deepEqual(
    run.tools.servers.map(({ name, tools, neverUsed }) => [name, tools, neverUsed]),
    [["crm", 2, 2]],
  );
  assert.equal(
    sum(run.tools.tools.map((tool) => tool.cost.definitionTokens)) + run.tools.scaffoldingTokens,
    run.calls[0].buckets.tools,
  );
  assert.deepEqual(
    run.findings.map((finding) => finding.kind),
    ["unusedTools", "missingTools"],
  );
  assert.ok(!JSON.stringify(run).includes(SECRET));
});

test("a count above the bill makes notInLog negative, and the buckets still add up", async () => {
  const { buckets } = (await readTranscript(wireLog().replace('"prompt_tokens":100', '"prompt_tokens":10')))
    .calls[0];
  assert.ok(buckets.notInLog < 0);
  assert.equal(sum(Object.values(buckets)), 10);
});

test("failed calls and token counts are no calls, and a stream's last usage wins", async () => {
  const body = JSON.stringify({
    model: "claude-haiku-4-5",
    messages: [{ role: "user", content: "hi\u00e9" }],
  });
  const pair = (path, status_code, response) => ({
    request: { url: `https://api.example/v1/${path}`, body },
    response: { status_code, body: response },
  });
  const events = [
    {
      type: "message_start",
      message: { content: [], usage: { input_tokens: 5, cache_read_input_tokens: 4, output_tokens: 1 } },
    },
    { type: "message_delta", usage: { output_tokens: 158 } },
  ];
  const stream = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  const run = await readTranscript(
    jsonLines([
      pair("messages", 529, {}),
      pair("messages/count_tokens", 200, {}),
      pair("messages", 200, stream),
    ]),
  );
  assert.deepEqual(
    [run.format, run.totals.calls, run.totals.inputTokens, run.totals.outputTokens],
    ["anthropic-messages", 1, 9, 158],
  );
  assert.deepEqual(windowOf(run, 1), ["hié"]);
});

test("previous_response_id is followed where the log has it, and partial where not", async () => {
  const pair = (id, input, previous_response_id) => ({
    request: { model: "gpt-5", instructions: `rules ${id}`, input, previous_response_id },
    response: {
      id,
      output: [
        { type: "message", role: "assistant", content: [{ type: "output_text", text: `reply ${id}` }] },
      ],
    },
  });
  const run = await readTranscript(
    jsonLines([pair("a", "one"), pair("b", "two", "a"), pair("c", "three", "unlogged")]),
  );
  assert.deepEqual(windowOf(run, 2), ["rules b", "one", "reply a", "two"]);
  assert.deepEqual(
    run.calls.map((call) => call.basis),
    ["estimated", "estimated", "partial"],
  );
});

test("Gemini's model, and whether Vertex AI bills it, come from the URL", async () => {
  const request = {
    url: "https://api.example/v1beta/models/gemini-2.5-flash:generateContent",
    body: { contents: [{ parts: [{ text: "hi" }] }] },
  };
  const run = await readTranscript([
    { request, response: { body: { usageMetadata: { promptTokenCount: 2 } } } },
  ]);
  assert.deepEqual(
    [run.format, run.calls[0].model, run.calls[0].buckets.notInLog],
    ["gemini", "gemini-2.5-flash", 0],
  );
  const url =
    "https://cloud.example/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-flash:generateContent";
  assert.equal((await readTranscript([{ request: { ...request, url } }])).calls[0].counted, 1);
});

test("a bare message array is one call for each reply, without a bill or a price", async () => {
  const run = await readTranscript(
    ["user", "assistant", "user", "assistant", "user"].map((role, index) => ({ role, content: `m${index}` })),
  );
  assert.deepEqual(
    run.calls.map((call) => [call.turn, call.usage, call.buckets.notInLog]),
    [
      [1, null, 0],
      [2, null, 0],
      [3, null, 0],
    ],
  );
  assert.deepEqual(windowOf(run, 2), ["m0", "m1", "m2"]);
  assert.deepEqual([run.headline.input.basis, run.totals.costUsd], ["estimated", null]);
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

test("a request that is too large is not taken for proof of a larger window", async () => {
  const { threads } = await readTranscript({
    model: "gpt-4",
    messages: [{ role: "user", content: "word ".repeat(9000) }],
  });
  assert.deepEqual([threads[0].limit, threads[0].peakShare > 1], [{ tokens: 8192, source: "assumed" }, true]);
});

test("the provider's own tools are not reported as missing or unused", async () => {
  const input = [
    { role: "user", content: "hi" },
    { type: "web_search_call", id: "w", action: { query: "q" } },
  ];
  const run = await readTranscript({ model: "gpt-5", tools: [{ type: "web_search_preview" }], input });
  assert.deepEqual(
    run.tools.tools.map((tool) => tool.status),
    ["used", "used"],
  );
});

test("a request in a log is read as it is on its own, however much it shares with the one before", async () => {
  for (let seed = 1; seed <= 20; seed++) {
    const below = seeded(seed);
    const requests = Array.from({ length: 8 }, () => {
      const request = anthropicRequest(below(6), null);
      const anyBlock = () => request.messages[below(request.messages.length)].content[0];
      request.messages[0].content.push({
        type: "document",
        source: { type: "text", data: "Terms." },
        citations: { enabled: seed % 2 === 0 },
      });
      if (below(2)) request.messages[0].content[0].cache_control = MARKER;
      if (below(2)) anyBlock().cache_control = MARKER;
      if (below(3) === 0) request.system.push({ type: "text", text: "Be brief." });
      if (below(3) === 0) request.messages.splice(1, 2 * below(2));
      if (below(5) === 0) request.messages.length = 0;
      return request;
    });
    // Other spacing on each line leaves nothing to share.
    const spaced = requests
      .map((request, index) => JSON.stringify(request).replace('"messages":[', `$&${" ".repeat(index)}`))
      .join("\n");
    assert.deepEqual(
      (await readTranscript(requests)).calls,
      (await readTranscript(spaced)).calls,
      `seed ${seed}`,
    );
  }
});
