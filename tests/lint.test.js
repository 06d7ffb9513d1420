import assert from "node:assert/strict";
import { test } from "node:test";
import { lint } from "ctxscope";
import { text, toolResult } from "./support/fixtures.js";
import { ctxscope } from "./support/project.js";
import { anthropicRequest, cachedLoop, MARKER, RULES } from "./support/requests.js";

const found = async (request) => (await lint(request)).findings.map(({ kind, path }) => `${kind} ${path}`);
const mark = (block, marker = MARKER) => Object.assign(block, { cache_control: marker });

test("each fault is found alone, at its path", async () => {
  for (const [spoil, ...expected] of [
    [() => {}],
    [(request) => (request.system[0].text = `Today is 2027-01-02. ${RULES}`), "volatileText system[0].text"],
    [(request) => (request.messages[4].content[0].content = "Shipped 2027-01-02T10:00:00Z.")],
    [(request) => delete request.messages.at(-1).content[0].cache_control, "noBreakpoint cache_control"],
    [(request) => mark(request.tools[0]), "underMinimum tools[0]"],
    [
      (request) => [0, 1, 2, 3].forEach((index) => mark(request.messages[index].content[0])),
      "tooManyBreakpoints messages[4].content[0]",
    ],
    [
      (request) => [0, 1, 2].forEach((index) => mark(request.messages[index].content[0]) && mark(request)),
      "tooManyBreakpoints cache_control",
    ],
    [
      (request) =>
        request.messages[1].content.unshift(mark({ type: "thinking", thinking: "Hm.", signature: "s" })),
      "misplacedBreakpoint messages[1].content[0]",
    ],
    [
      (request) => request.messages[0].content.push(mark(text(""))),
      "misplacedBreakpoint messages[0].content[1]",
    ],
    [
      (request) => mark(request.system[0]) && mark(request.messages[4].content[0], { ...MARKER, ttl: "1h" }),
      "ttlOrder messages[4].content[0]",
    ],
    [(request) => mark(request.system[0], { ...MARKER, ttl: "1h" })],
    [(request) => mark(request, { ...MARKER, ttl: "1h" }), "ttlOrder messages[4].content[0]"],
    [(request) => (request.tools[0].defer_loading = true), "invalidDeferral tools[0]"],
    [
      (request) => (request.messages[2].content[0].content = [{ type: "tool_reference", tool_name: "gone" }]),
      "invalidDeferral messages[2].content[0].content[0]",
    ],
    [(request) => request.messages.splice(1, 1), "brokenPair messages[1].content[0]"],
    [(request) => request.messages[2].content.unshift(text("Here:")), "brokenPair messages[1].content[0]"],
    [
      (request) => (request.messages[2].content = [toolResult("other", "x")]),
      "brokenPair messages[2].content[0]",
      "brokenPair messages[1].content[0]",
    ],
  ]) {
    const request = anthropicRequest(2);
    spoil(request);
    assert.deepEqual(await found(request), expected, String(spoil));
  }
});

test("volatile text after the last breakpoint is fine", async () => {
  const system = [mark(text(RULES)), text("Today is 2027-01-02.")];
  assert.deepEqual(await found({ ...anthropicRequest(0, null), system }), []);
});

test("pairs are checked in the other APIs, by their own rules", async () => {
  const [ask, call] = [
    { role: "user", content: "Go." },
    { id: "c", function: { name: "f", arguments: "{}" } },
  ];
  assert.deepEqual(
    await found({ model: "gpt-4o", messages: [ask, { role: "assistant", tool_calls: [call] }, ask] }),
    ["brokenPair messages[1].tool_calls[0]"],
  );
  const output = { type: "function_call_output", call_id: "c", output: "x" };
  assert.deepEqual(await found({ model: "gpt-5", input: [ask, output] }), ["brokenPair input[1]"]);
  assert.deepEqual(await found({ model: "gpt-5", input: [output], previous_response_id: "r" }), []);
  assert.deepEqual(
    await found({ model: "gpt-5", input: [ask, { type: "web_search_call", id: "w" }, ask] }),
    [],
  );
  const turn = (role, part) => ({ role, parts: [{ [part]: { name: "f" } }] });
  assert.deepEqual(
    await found({ contents: [turn("model", "functionCall"), turn("user", "functionResponse")] }),
    [],
  );
  assert.deepEqual(await found({ contents: [turn("user", "functionResponse")] }), [
    "brokenPair contents[0].parts[0]",
  ]);
});

test("a log's fault is reported once, with advice, and trips only the gate asked for", () => {
  const unmarked = cachedLoop(5, (request) => delete request.messages.at(-1).content[0].cache_control);
  const { findings } = JSON.parse(ctxscope(["lint", "-", "--json"], unmarked).stdout);
  assert.deepEqual(
    findings.map((finding) => finding.kind),
    ["noBreakpoint", "cheaperCaching"],
  );
  assert.ok(findings.every((finding) => finding.reason && finding.fix));
  assert.deepEqual(
    [[], ["--fail-on", "error"], ["--fail-on", "warning"]].map(
      (gate) => ctxscope(["lint", "-", ...gate], unmarked).status,
    ),
    [0, 0, 1],
  );
});
