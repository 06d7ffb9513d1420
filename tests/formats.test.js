import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { count, CtxscopeError, readTranscript, replay } from "ctxscope";
import { ClaudeLog, SECRET, session, text, toolResult, toolUse } from "./support/fixtures.js";
import { QUESTION, RESULT, SAMPLES, saved, TOTALS } from "./support/formats.js";
import { ctxscope, folderWith, jsonLines, seeded, sum } from "./support/project.js";
import { at, RULES } from "./support/requests.js";

const read = (content, options) => readTranscript(Buffer.from(content), options);
const json = JSON.stringify;
const utf16 = (content) => Buffer.from(`\ufeff${content}`, "utf16le");
const sizes = ({ threads }) => threads.map(({ id, headline }) => [id, headline.totals.calls]);

for (const [name, sample] of Object.entries(SAMPLES)) {
  test(`${name}: the calls, their bills and their windows are read, however the file was saved`, async () => {
    const clean = await read(saved(sample), { text: true });
    const { calls, inputTokens, cacheReadTokens, outputTokens } = clean.totals;
    assert.deepEqual([clean.format, clean.skipped, sizes(clean)], [sample.format, [], [["main", 2]]]);
    assert.deepEqual(
      { calls, inputTokens, cacheReadTokens, outputTokens },
      sample.isUnbilled ? { calls: 2, inputTokens: 0, cacheReadTokens: 0, outputTokens: 0 } : TOTALS,
    );
    assert.equal(clean.totals.costUsd === null, sample.isUnbilled === true);
    assert.deepEqual(
      clean.calls.map(({ buckets }) => Math.round(buckets.toolResults / 130)),
      [0, 1],
    );
    assert.deepEqual(
      [QUESTION, RESULT].map((words) => clean.search(words).calls),
      [2, 1],
    );
    assert.equal(clean.search(SECRET).blockCount, 0);

    const pretty =
      sample.text ?? (sample.lines ?? [sample.value]).map((value) => json(value, null, 2)).join("\n\n");
    const variants = [
      `\ufeff${pretty.replaceAll("\n", "\r\n")}`,
      utf16(saved(sample)),
      utf16(pretty).swap16(),
      gzipSync(saved(sample)),
      gzipSync(utf16(pretty)),
    ];
    if (sample.lines)
      variants.push(
        sample.lines.map((line) => json(line)).join(""),
        jsonLines(sample.lines.flatMap((line) => [line, line])),
      );
    for (const [index, variant] of variants.entries()) {
      const again = await read(variant);
      assert.deepEqual(
        [again.totals, again.calls.map(({ counted }) => counted), again.skipped],
        [clean.totals, clean.calls.map(({ counted }) => counted), []],
        `variant ${index}`,
      );
    }

    const cut = await read(saved(sample).slice(0, -25)).catch((error) => error);
    assert.match(
      cut instanceof CtxscopeError ? cut.message : json([cut.skipped, cut.unknownRecords]),
      /cut off|unexpected shape/,
    );
  });
}

/** Puts something else in place of one value, or takes it out. */
function mutated(value, random) {
  const places = [];
  const copy = JSON.parse(json(value), function (key, inner) {
    if (key) places.push([this, key]);
    return inner;
  });
  for (let left = 1 + random(3); left > 0; left--) {
    const [[holder, key], [other, otherKey]] = [places[random(places.length)], places[random(places.length)]];
    const others = [
      undefined,
      null,
      "",
      "é\ud800",
      "[",
      -1,
      1e300,
      true,
      [],
      {},
      [[]],
      [null],
      { type: "text" },
      JSON.parse(json(other[otherKey] ?? 0)),
    ];
    holder[key] = others[random(others.length)];
  }
  return copy;
}

test("mutated logs are read or refused, and nothing panics", async () => {
  const lines = session()["session.jsonl"].trim().split("\n");
  const claude = lines.map((line) => JSON.parse(line));
  for (const [name, sample] of Object.entries({ ...SAMPLES, "Claude Code": { lines: claude } })) {
    for (let seed = 1; seed <= 40 * Number(process.env.SEEDS ?? 1); seed++) {
      const random = seeded(seed);
      const shapes = sample.text
        ? sample
        : {
            lines: sample.lines && mutated(sample.lines, random),
            value: sample.value && mutated(sample.value, random),
          };
      const bytes = Buffer.from(saved(shapes));
      if (sample.text || seed % 4 === 0) bytes[random(bytes.length)] = random(256);
      try {
        const run = await read(bytes, { text: true });
        assert.ok(
          run.calls.every(
            ({ usage, counted, buckets }) => sum(Object.values(buckets)) === (usage?.inputTokens || counted),
          ),
        );
        assert.ok(run.search("e").calls <= run.totals.calls && run.html().endsWith("</html>"));
        for (const { number, thread } of run.calls) run.call(number, thread);
        if (seed % 4 === 1) await replay(run, { policies: ["as-recorded", "default"] });
      } catch (error) {
        assert.ok(error instanceof CtxscopeError, `${name}, seed ${seed}: ${error.stack}`);
      }
    }
  }
});

test("what is past a limit is refused by name, and a gzip that breaks off keeps its start", async () => {
  await assert.rejects(read(gzipSync(Buffer.alloc(70e6, " "))), {
    code: "tooLarge",
    message: /unpacks to over 64 MB/,
  });
  const aliases = Array.from(
    { length: 12 },
    (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level}, `.repeat(9)}]`,
  );
  await assert.rejects(read(`interactions: &a0 []\n${aliases.join("\n")}`), { message: /YAML/ });
  const deep = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
  assert.match(
    json((await read(`{"resourceSpans":[]}\n{"resourceSpans":${deep}}`)).skipped),
    /line":2.*nested/,
  );

  const log = new ClaudeLog();
  for (let turn = 0; turn < 2_000; turn++) {
    log.user(`Turn ${turn}`);
    log.assistant([text(`Reply ${turn}`)], 10_000);
  }
  const start = await read(gzipSync(String(log)).subarray(0, -9_000));
  assert.ok(start.totals.calls > 500 && /cut off/.test(start.skipped.at(-1).reason));
});

test("a file of many conversations gives a list, and a cost for each completed task", async () => {
  const [task] = SAMPLES["tau-bench"].value;
  const run = await read(json([task, { ...task, reward: 0 }, task]));
  assert.deepEqual(sizes(run), [
    ["main", 2],
    ["conversation-2", 2],
    ["conversation-3", 2],
  ]);
  assert.deepEqual(run.tasks, {
    attempted: 3,
    completed: 2,
    costUsdEach: null,
    inputEach: { tokens: Math.floor(run.headline.input.tokens / 2), basis: "estimated" },
  });
});

const said = (role, content) => ({ role, content });

test("interleaved conversations are told apart, even if they start alike or are edited", async () => {
  for (const seed of [1, 2, 3, 4]) {
    const [random, chats, log, owners] = [seeded(seed), [[], [], []], [], []];
    for (let step = 0; step < 40; step++) {
      const owner = step < 6 ? step % 3 : random(4);
      const messages = chats[owner] ?? [];
      if (messages.length > 8 && random(3) === 0) messages.splice(0, 4);
      messages.push(said("user", owner === 3 ? `Give ${step} a title` : "Go on"));
      const reply = said("assistant", `Part ${step} for ${owner}`);
      log.push({
        request: { model: "gpt-4o", messages: [said("system", `It is ${step}`), ...messages] },
        response: { choices: [{ message: reply }] },
      });
      messages.push(reply);
      owners.push(owner);
    }
    const { calls } = await read(jsonLines(log));
    const threads = calls.map(({ thread }) => thread);
    assert.deepEqual(
      threads.map((thread) => threads.indexOf(thread)),
      owners.map((owner) => owners.indexOf(owner)),
      `seed ${seed}`,
    );
    assert.equal(threads[owners.indexOf(3)], "single-calls");
  }
});

test("an Anthropic thread is followed through a streamed reply, and so is an OpenAI conversation", async () => {
  const events = [
    { type: "message_start", message: { id: "m1", content: [], usage: { input_tokens: 50 } } },
    { type: "content_block_start", content_block: toolUse("t", "find") },
    ...['{"what":"sp', 'are key"}'].map((partial_json) => ({
      type: "content_block_delta",
      delta: { partial_json },
    })),
  ];
  const request = (thread, content) => ({
    model: "claude-sonnet-4-6",
    thread,
    messages: [said("user", content)],
  });
  const thread = await read(
    jsonLines([
      {
        request: request({ type: "create" }, QUESTION),
        response: events.map((event) => `data: ${json(event)}\n\n`).join(""),
      },
      { request: request({ type: "continue", previous_message_id: "m1" }, [toolResult("t", RESULT)]) },
      { request: request({ type: "continue", previous_message_id: "gone" }, "And?") },
    ]),
  );
  assert.deepEqual(
    thread.calls.map(({ basis }) => basis),
    ["estimated", "estimated", "partial"],
  );
  assert.deepEqual(
    [QUESTION, "spare key"].map((words) => thread.search(words).calls),
    [2, 1],
  );

  const turn = (input) => ({
    request: { model: "gpt-5", conversation: "conv_1", input },
    response: { output: [said("assistant", "Yes.")] },
  });
  assert.equal((await read(jsonLines([turn(QUESTION), turn("Sure?")]))).search(QUESTION).calls, 2);
});

test("Claude Code's saved requests turn what is not in the log into a system prompt and tools", async () => {
  const [log, messages, files] = [new ClaudeLog({ sessionId: "abc" }), [], {}];
  const save = (name, body, session_id = "abc") =>
    (files[`bodies/${name}.request.json`] = json({
      model: log.model,
      metadata: { user_id: json({ session_id }) },
      ...body,
    }));
  const tools = ["Read", "Unused"].map((name) => ({ name, description: RULES, input_schema: {} }));
  for (const [index, [asked, answered]] of [
    [[text("Go")], [toolUse("t1", "Read")]],
    [[toolResult("t1", RESULT)], [text("Done")]],
    [[text("Go")], [text("Done")]],
  ].entries()) {
    messages.push(said("user", asked));
    const billed = (await count({ model: log.model, system: RULES, tools, messages })).total;
    save(`z${9 - index}`, { system: RULES, tools, messages });
    log.user(asked);
    log.assistant(answered, 0, { usage: { input_tokens: billed, output_tokens: 9 } });
    messages.push(said("assistant", answered));
  }
  save("title", { model: "claude-haiku-4-5", messages: [said("user", "Go")] });
  save("other", { messages: [said("user", "Go")] }, "another");
  const folder = folderWith({ ...files, "abc.jsonl": String(log), "bodies/req_1.response.json": "{}" });

  assert.ok((await readTranscript(join(folder, "abc.jsonl"))).calls[0].buckets.notInLog > 5_000);
  const joined = JSON.parse(
    ctxscope(["report", join(folder, "abc.jsonl"), "--bodies", join(folder, "bodies"), "--json"]).stdout,
  );
  assert.ok(
    joined.calls.every(
      ({ buckets }) => Math.abs(buckets.notInLog) < 5 && buckets.system > 1_500 && buckets.tools > 3_000,
    ),
  );
  assert.deepEqual(
    [joined.totals.calls, joined.subagents, joined.tools.tools.find(({ name }) => name === "Unused").status],
    [3, [], "neverUsed"],
  );
  assert.match(joined.notes[0], /^3 of 3 calls were joined.*: 1\.$/);
});

test("OpenHands' files of one call each make a run, in the order of their times", async () => {
  const file = ({ request, response }, timestamp) =>
    json({
      ...request,
      messages: [said("system", "Be brief."), ...request.messages],
      kwargs: {},
      response,
      timestamp,
    });
  const run = await readTranscript(
    folderWith({
      "b.json": file(SAMPLES.pairs.lines[0], 1e9),
      "a.json": file(SAMPLES.pairs.lines[1], 1e9 + 5),
    }),
  );
  assert.deepEqual(
    [run.format, run.subagents, run.calls.map(({ usage }) => usage.inputTokens)],
    ["openhands-completions", [], [2_000, 2_200]],
  );
});

test("rewinds become branches, and compactions keep what each agent keeps", async () => {
  const stays = (run, words) =>
    run
      .search(words)
      .stays.map(({ firstCall, depths, removedBy }) => [firstCall.thread, depths.length, removedBy]);
  const gemini = SAMPLES["Gemini CLI, journal"].lines;
  const [again, reply] = [
    (id, content) => ({ id, type: "user", content }),
    (id) => ({ ...gemini.at(-1), id, timestamp: at(99) }),
  ];
  const rewound = await read(
    jsonLines([
      ...gemini,
      again("x", "Wrong"),
      reply("y"),
      { $rewindTo: "x" },
      again("z", "Right"),
      reply("w"),
      { $set: { messages: [again("s", "<state_snapshot>"), again("z", "Right")] } },
      reply("q"),
    ]),
  );
  assert.deepEqual(
    [sizes(rewound), rewound.totals.compactions],
    [
      [
        ["main", 4],
        ["branch-1", 1],
      ],
      1,
    ],
  );
  assert.deepEqual(
    ["Wrong", "Right", QUESTION].map((words) => stays(rewound, words)[0]),
    [
      ["branch-1", 1, null],
      ["main", 2, null],
      ["main", 3, "compaction"],
    ],
  );

  const pi = SAMPLES.pi.lines;
  const [handsOn, hands] = [
    SAMPLES.OpenHands.value,
    { kind: "Condensation", id: "c", forgotten_event_ids: ["e0"], summary: "So far" },
  ];
  for (const lines of [
    [
      ...pi,
      { type: "compaction", id: "c", parentId: "m3", summary: "So far", firstKeptEntryId: "m1" },
      { ...pi.at(-1), id: "n", parentId: "c" },
    ],
    [
      ...pi,
      { type: "compaction", summary: "So far", firstKeptEntryIndex: 2 },
      { ...pi.at(-1), id: "n", parentId: "missing" },
    ],
    [...handsOn, hands, { ...handsOn.at(-1), id: "n" }],
  ]) {
    const run = await read(jsonLines(lines));
    assert.deepEqual(
      [QUESTION, RESULT, "So far"].map((words) => stays(run, words)),
      [[["main", 2, "compaction"]], [["main", 2, null]], [["main", 1, null]]],
    );
  }

  const { info, messages } = structuredClone(SAMPLES.opencode.value);
  messages[1].parts[0].state.time = { compacted: Date.parse(at(60)) };
  const later = (seconds, more) => ({
    ...messages[2],
    info: { ...messages[2].info, time: { created: Date.parse(at(seconds)) }, ...more },
  });
  const opencode = await read(
    json({ info, messages: [...messages, later(70, { summary: true }), later(80)] }),
  );
  assert.deepEqual(
    [RESULT, QUESTION].map((words) => stays(opencode, words)),
    [[["main", 1, "clearing"]], [["main", 3, "compaction"]]],
  );
});

test("a framework's messages are counted as the Chat messages that they become", async () => {
  const { messages } = SAMPLES.pairs.lines[1].request;
  const plain = await count(messages, { model: "gpt-4o" });
  for (const name of ["AI SDK", "LangChain, serialised"])
    assert.equal(
      (await count(SAMPLES[name].value.slice(0, 3), { model: "gpt-4o" })).total,
      plain.total,
      name,
    );
});
