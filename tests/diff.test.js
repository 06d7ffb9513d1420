import assert from "node:assert/strict";
import { test } from "node:test";
import { assertStablePrefix, count, diff, UnstablePrefixError } from "ctxscope";
import { SECRET, text, toolResult, toolUse } from "./support/fixtures.js";
import { seeded } from "./support/project.js";
import { anthropicRequest, MARKER, RULES } from "./support/requests.js";

const WORDS = ["order", "kho", "hàng", "窓", "🙂", "refund", "parcel", "late", "check", "why"];

/** For each API: how a neutral conversation is spelled, and the paths to its parts. */
const APIS = {
  anthropic: {
    build: ({ system, tools, turns }) => ({
      model: "claude-sonnet-4-6",
      tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
      system: [text(system)],
      messages: turns.flatMap(({ ask, id, args, result }) => [
        { role: "user", content: [text(ask)] },
        { role: "assistant", content: [toolUse(id, "tool0", args)] },
        { role: "user", content: [toolResult(id, result)] },
      ]),
    }),
    system: "system[0].text",
    tool: (index) => `tools[${index}]`,
    ask: (turn) => `messages[${3 * turn}].content[0].text`,
    args: (turn) => `messages[${3 * turn + 1}].content[0].input`,
    result: (turn) => `messages[${3 * turn + 2}].content[0].content`,
    setting: [{ tool_choice: { type: "any" } }, "tool_choice.type"],
  },
  chat: {
    build: ({ system, tools, turns }) => ({
      model: "gpt-4o",
      tools: tools.map((tool) => ({ type: "function", function: tool })),
      messages: [
        { role: "system", content: system },
        ...turns.flatMap(({ ask, id, args, result }) => [
          { role: "user", content: ask },
          {
            role: "assistant",
            tool_calls: [{ id, function: { name: "tool0", arguments: JSON.stringify(args) } }],
          },
          { role: "tool", tool_call_id: id, content: result },
        ]),
      ],
    }),
    system: "messages[0].content",
    tool: (index) => `tools[${index}]`,
    inTool: ".function",
    ask: (turn) => `messages[${3 * turn + 1}].content`,
    args: (turn) => `messages[${3 * turn + 2}].tool_calls[0].function.arguments`,
    result: (turn) => `messages[${3 * turn + 3}].content`,
    setting: [{ parallel_tool_calls: false }, "parallel_tool_calls"],
  },
  responses: {
    build: ({ system, tools, turns }) => ({
      model: "gpt-5.6-sol",
      tools: tools.map((tool) => ({ type: "function", ...tool })),
      instructions: system,
      input: turns.flatMap(({ ask, id, args, result }) => [
        { role: "user", content: [{ type: "input_text", text: ask }] },
        { type: "function_call", call_id: id, name: "tool0", arguments: JSON.stringify(args) },
        { type: "function_call_output", call_id: id, output: result },
      ]),
    }),
    system: "instructions",
    tool: (index) => `tools[${index}]`,
    ask: (turn) => `input[${3 * turn}].content[0].text`,
    args: (turn) => `input[${3 * turn + 1}].arguments`,
    result: (turn) => `input[${3 * turn + 2}].output`,
    setting: [{ reasoning: { effort: "low" } }, "reasoning.effort"],
  },
  gemini: {
    build: ({ system, tools, turns }) => ({
      model: "gemini-2.5-flash",
      tools: [{ functionDeclarations: tools }],
      systemInstruction: { parts: [{ text: system }] },
      contents: turns.flatMap(({ ask, args, result }) => [
        { role: "user", parts: [{ text: ask }] },
        { role: "model", parts: [{ functionCall: { name: "tool0", args } }] },
        { role: "user", parts: [{ functionResponse: { name: "tool0", response: { result } } }] },
      ]),
    }),
    system: "systemInstruction.parts[0].text",
    tool: (index) => `tools[0].functionDeclarations[${index}]`,
    ask: (turn) => `contents[${3 * turn}].parts[0].text`,
    args: (turn) => `contents[${3 * turn + 1}].parts[0].functionCall.args`,
    result: (turn) => `contents[${3 * turn + 2}].parts[0].functionResponse.response.result`,
    setting: [{ cachedContent: "cachedContents/a" }, "cachedContent"],
  },
};

function randomCase(seed) {
  const below = seeded(seed);
  const words = () => Array.from({ length: 6 + below(9) }, () => WORDS[below(WORDS.length)]).join(" ");
  const newTurn = (_, index) => ({
    ask: words(),
    id: `c${index}`,
    args: { a: words(), b: index },
    result: words(),
  });
  const newTool = (_, index) => ({
    name: `tool${index}`,
    description: words(),
    parameters: { type: "object", properties: { a: { type: "string" }, b: { type: "number" } } },
  });
  const neutral = {
    system: words(),
    tools: Array.from({ length: 2 + below(4) }, newTool),
    turns: Array.from({ length: 2 + below(5) }, newTurn),
  };
  return {
    below,
    neutral,
    newTurn,
    newTool,
    turn: below(neutral.turns.length),
    tool: below(neutral.tools.length),
  };
}

/** Each changes two copies of a conversation, and says what must be found. */
function mutations(api, { below, neutral, newTool, turn, tool }) {
  const both = (tier, path, holder, key, kind, old, fresh) => (before, after) => {
    const words = holder(before)[key].split(" ");
    const cut = 1 + below(words.length - 1);
    const [head, tail] = [`${words.slice(0, cut).join(" ")} `, ` ${words.slice(cut).join(" ")}`];
    [holder(before)[key], holder(after)[key]] = [old, fresh].map((middle) => head + middle + tail);
    return {
      tier,
      kind,
      path,
      offset: head.length + [...old].findIndex((character, index) => character !== fresh[index]),
    };
  };
  const places = [
    ["system", api.system, (copy) => copy, "system", "systemEdited"],
    [
      "tools",
      `${api.tool(tool)}${api.inTool ?? ""}.description`,
      (copy) => copy.tools[tool],
      "description",
      "toolEdited",
    ],
    ["messages", api.ask(turn), (copy) => copy.turns[turn], "ask", "historyEdited"],
    ["messages", api.result(turn), (copy) => copy.turns[turn], "result", "historyEdited"],
  ];
  const edit = (change, expected) => (_, after) => (change(after), expected);
  return [
    ...places.flatMap(([tier, path, holder, key, edited]) => [
      both(tier, path, holder, key, edited, "yes", "no"),
      both(tier, path, holder, key, "timestamp", "2027-01-02T10:15:00Z", "2027-01-02T10:16:30Z"),
      both(
        tier,
        path,
        holder,
        key,
        "uuid",
        "0b9e4c1a-77d2-4c0e-9f55-3a1d2e6b8c90",
        "7c1f0d2e-1a3b-4d5c-8e7f-9a0b1c2d3e4f",
      ),
      both(tier, path, holder, key, "counter", "step 9", "step 10"),
      both(tier, path, holder, key, "whitespace", "a b", "a\n b"),
    ]),
    edit((after) => after.tools.splice(tool, 0, newTool(0, 9)), {
      tier: "tools",
      kind: "toolAdded",
      path: api.tool(tool),
    }),
    edit((after) => after.tools.push(newTool(0, 9)), {
      tier: "tools",
      kind: "toolAdded",
      path: api.tool(neutral.tools.length),
    }),
    edit((after) => after.tools.splice(tool, 1), {
      tier: "tools",
      kind: "toolRemoved",
      path: api.tool(tool),
    }),
    edit((after) => after.tools.push(after.tools.shift()), {
      tier: "tools",
      kind: "toolsReordered",
      path: api.tool(0),
    }),
    edit((after) => (after.turns[turn].args = { b: turn, a: after.turns[turn].args.a }), {
      tier: "messages",
      kind: "keyOrder",
      path: api.args(turn),
    }),
    edit((after) => after.turns.splice(turn, 1), {
      tier: "messages",
      kind: "historyTrimmed",
      path: api.ask(turn).split(".")[0],
    }),
  ];
}

const pick = (found, expected) => Object.fromEntries(Object.keys(expected).map((key) => [key, found[key]]));

test("any one mutation is found at its path, with its tier and kind", async () => {
  for (const [name, api] of Object.entries(APIS)) {
    for (let seed = 1; seed <= 12; seed++) {
      const sample = randomCase(seed);
      for (const mutate of mutations(api, sample)) {
        const [before, after] = [structuredClone(sample.neutral), structuredClone(sample.neutral)];
        const expected = { prefixKept: false, ...mutate(before, after) };
        const found = await diff(api.build(before), api.build(after));
        assert.deepEqual(
          pick(found, expected),
          expected,
          `${name}, seed ${seed}: ${JSON.stringify([found, expected])}`,
        );
        assert.ok(found.lostTokens > 0);
      }
      const request = api.build(sample.neutral);
      for (const [change, tier, path] of [
        [api.setting[0], "settings", api.setting[1]],
        [{ model: `${request.model}-mini` }, "model", "model"],
      ]) {
        assert.deepEqual(pick(await diff(request, { ...request, ...change }), { tier, path }), {
          tier,
          path,
        });
      }
    }
  }
});

test("appending, moving a marker, respelling JSON and unhashed fields raise no alarm", async () => {
  const reversed = (object) => Object.fromEntries(Object.entries(object).toReversed());
  const escaped = (request) =>
    JSON.stringify(request, null, 2).replace(
      /[\u0080-\uffff]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
  for (const [name, api] of Object.entries(APIS)) {
    for (let seed = 1; seed <= 25; seed++) {
      const { neutral, newTurn, below } = randomCase(seed);
      const before = api.build(neutral);
      const after = structuredClone({
        ...api.build({ ...neutral, turns: [...neutral.turns, newTurn(0, 8)] }),
        temperature: 0.3,
        stream: true,
        metadata: { user_id: seed },
      });
      const history = ["messages", "input", "contents"].find((key) => after[key]);
      after[history] = after[history].map(reversed);
      after.tools = after.tools.map(reversed);
      if (name === "anthropic") {
        for (const request of [before, after]) {
          const blocks = [
            ...request.tools,
            ...request.system,
            ...request.messages.flatMap((message) => message.content),
          ];
          blocks[below(blocks.length)].cache_control = MARKER;
        }
        before.system = neutral.system;
        Object.assign(after, {
          tool_choice: { type: "auto" },
          output_config: { effort: "high" },
          model: "claude-sonnet-4-6-20260217",
        });
        after.tools.splice(below(2), 0, {
          name: "later",
          input_schema: { type: "object" },
          defer_loading: true,
        });
        after.system.unshift(text(`x-anthropic-billing-header: cch=${seed}`));
      }
      const kept = { prefixKept: true, tier: null, kind: null, path: null, offset: null, lostTokens: 0 };
      assert.deepEqual(pick(await diff(before, escaped(after)), kept), kept, `${name}, seed ${seed}`);
    }
  }
});

test("a change loses all that follows it in the provider's order", async () => {
  const before = anthropicRequest(3);
  const { total, buckets } = await count(before);
  const lost = async (change) => (await diff(before, { ...before, ...change })).lostTokens;
  assert.equal(await lost({ tools: [] }), total);
  assert.equal(await lost({ system: "Other." }), total - buckets.tools);
  assert.equal(
    await lost({ tools: [{ type: "web_search_20250305", name: "web_search" }, ...before.tools] }),
    total - buckets.tools,
  );
  assert.equal(await lost({ thinking: { type: "adaptive" } }), total - buckets.tools - buckets.system);
});

test("thinking is stripped by some models at a new turn, and by callers at any time; compaction is told from trimming", async () => {
  const before = anthropicRequest(4);
  before.messages[1].content.unshift({ type: "thinking", thinking: "Let me look.", signature: "sig" });
  const kindOf = async (messages, model = before.model) =>
    (await diff({ ...before, model }, { ...before, model, messages })).kind;
  const nextTurn = [
    ...before.messages,
    { role: "assistant", content: "Done." },
    { role: "user", content: "More." },
  ];
  assert.deepEqual(
    [await kindOf(nextTurn), await kindOf(nextTurn, "claude-sonnet-4-5")],
    [null, "thinkingStripped"],
  );
  assert.equal(await kindOf(anthropicRequest(4).messages), "thinkingStripped");
  assert.equal(
    await kindOf([{ role: "user", content: "So far, all is well." }, ...before.messages.slice(-2)]),
    "historyCompacted",
  );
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

test("what the provider would serve is no break, though the requests differ", async () => {
  const asking = (content, fields) => ({
    model: "gpt-4o",
    instructions: RULES,
    input: [{ role: "user", content }],
    ...fields,
  });
  const mcp = (authorization) => ({ tools: [{ type: "mcp", server_label: "shop", authorization }] });
  await assertStablePrefix(asking(`One? ${"x ".repeat(400)}`), asking("Two?"));
  await assertStablePrefix(asking(RULES), asking("Two?", { previous_response_id: "resp_1" }));
  await assertStablePrefix(
    asking("One?", mcp("a")),
    asking("One?", { ...mcp("b"), service_tier: "default" }),
  );
  const edited = await diff(
    asking("One?"),
    asking("Two?", { previous_response_id: "resp_1", instructions: "Other." }),
  );
  assert.deepEqual([edited.breaksCache, edited.path], [true, "instructions"]);
});

test("what loses the cache without changing any text is a break", async () => {
  const withDocument = (fields) => {
    const request = anthropicRequest(1);
    request.messages[0].content.unshift({
      type: "document",
      source: { type: "text", data: "Terms." },
      context: "Signed.",
      ...fields,
    });
    return request;
  };
  const found = async (before, after) =>
    diff(before, after).then(({ breaksCache, path }) => [breaksCache, path]);
  assert.deepEqual(await found(withDocument(), withDocument({ citations: { enabled: true } })), [
    true,
    "citations",
  ]);
  assert.deepEqual(await found(withDocument(), withDocument({ context: "Draft." })), [
    true,
    "messages[0].content[0].context",
  ]);
  assert.deepEqual(await found(anthropicRequest(0), anthropicRequest(1, null)), [true, null]);
  const stored = (id) => ({ model: "gpt-4o", prompt: { id }, input: "Go." });
  assert.deepEqual(await found(stored("a"), stored("b")), [true, "prompt"]);
});

test("a change inside a credential is shown at its mask", async () => {
  const keyed = (end) => ({ ...anthropicRequest(0), system: `Your API key is Zq7Xw2Lm9Pv4${end} today.` });
  const { sides } = await diff(keyed("a"), keyed("b"), { text: true });
  assert.deepEqual(
    [sides[1].same, sides[1].changed, sides[1].rest],
    ["Your API key is ", "[masked]", " today."],
  );
});
