import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { diskStore, memoryStore, readTranscript } from "ctxscope";
import { wrapFetch } from "ctxscope/fetch";
import { AGENTS, anthropicStep, task, withPrepareStep } from "./support/agents.js";
import { drop, hostSite, launch } from "./support/browser.js";
import { SECRET } from "./support/fixtures.js";
import { folderWith, ROOT, sum } from "./support/project.js";
import { strictProvider } from "./support/strict-provider.js";

const BUDGET = 9000;

async function serve(t, options) {
  const provider = await strictProvider(options);
  t.after(provider.close);
  return provider;
}

const peakOf = (calls) => Math.max(...calls.map(({ input }) => input));
const hitRateOf = (calls) => sum(calls.map(({ read }) => read)) / sum(calls.map(({ input }) => input));

for (const [name, agent] of Object.entries(AGENTS)) {
  test(`${name}: 200 steps stay valid and within budget, past a failing summariser and a prompt that is too long`, async (t) => {
    const [record, seen, alerts] = [join(folderWith(), "logs/calls.jsonl"), [], []];
    const provider = await serve(t, { play: (step) => void (step === 120 && (provider.limit = 5500)) });
    let summaries = 0;
    const summarize = () =>
      ++summaries === 2 ? Promise.reject(new Error("It is down.")) : "Orders were looked up.";
    const adapter = agent.adapter({
      budget: BUDGET,
      summarize,
      record,
      onCall: (call) => seen.push(call),
      onAlert: (alert) => alerts.push(alert),
    });
    assert.equal(await agent.run({ url: provider.url, adapter, user: "ann", steps: 200 }), "Done, ann.");
    await adapter.flush();

    const { calls, faults, tooLong } = provider;
    assert.deepEqual([faults, calls.length], [[], 201]);
    assert.ok(peakOf(calls) <= BUDGET && peakOf(calls) > BUDGET * 0.7, `${peakOf(calls)}`);
    assert.ok(tooLong >= 1 && tooLong <= 4, `${tooLong}`);
    assert.ok(hitRateOf(calls) > 0.7, `${hitRateOf(calls)}`);
    assert.ok(summaries > 2 && summaries < 60, `${summaries}`);
    assert.deepEqual(
      alerts.filter(({ kind }) => kind !== "notice").map(({ message }) => message),
      [],
    );
    assert.ok(alerts.some(({ message }) => message.includes("It is down.")));
    assert.deepEqual(
      seen.map(({ attributes }) => [
        attributes["gen_ai.usage.input_tokens"],
        attributes["gen_ai.usage.cache_read.input_tokens"],
      ]),
      calls.map(({ input, read }) => [input, read]),
    );

    const { totals, threads } = await readTranscript(record);
    assert.deepEqual(
      [totals.calls, totals.inputTokens, threads.length],
      [201, sum(calls.map(({ input }) => input)), 1],
    );
    assert.equal(statSync(record).mode & 0o777, 0o600);
    assert.ok(!readFileSync(record, "utf8").includes(SECRET));
  });

  for (const isNamed of [false, true]) {
    test(`${name}: nothing of one user reaches another, ${isNamed ? "with" : "without"} IDs`, async (t) => {
      const [provider, alerts] = [await serve(t), []];
      const summarize = ({ prompt }) => [...new Set(prompt.match(/(ann|bob)-only/g))].join(" ") || "Nothing.";
      const adapter = agent.adapter({
        budget: 6000,
        summarize,
        store: memoryStore(),
        onAlert: (alert) => alerts.push(alert),
      });
      const users = ["ann", "bob"];
      await Promise.all(
        users.map((user) =>
          agent.run({ url: provider.url, adapter, user, steps: 30, id: isNamed ? user : undefined }),
        ),
      );
      await adapter.flush();
      // They do share a system prompt that has no breakpoint.
      const isExpected = (alert) => alert.kind === "notice" || alert.break?.cause === "noBreakpoint";
      assert.deepEqual([provider.faults, alerts.filter((alert) => !isExpected(alert))], [[], []]);
      assert.ok(provider.calls.slice(0, 20).some(({ user }) => user === "bob"));
      for (const user of users) {
        const own = provider.calls.filter((call) => call.user === user);
        assert.deepEqual(
          [...new Set(JSON.stringify(own.map(({ body }) => body)).match(/(ann|bob)-only/g))],
          [`${user}-only`],
        );
        assert.ok(peakOf(own) <= 6000 && hitRateOf(own) > 0.6, `${peakOf(own)} ${hitRateOf(own)}`);
        assert.ok(own.every(({ headers }) => !JSON.stringify(headers).includes("ctxscope")));
      }
    });
  }
}

test("prepareStep keeps a loop valid and within budget", async (t) => {
  const provider = await serve(t);
  const policy = [{ use: "pin", text: "Never refund.", at: "system" }, "default"];
  assert.equal(
    await withPrepareStep({ url: provider.url, user: "ann", steps: 200 }, { budget: BUDGET, policy }),
    "Done, ann.",
  );
  assert.deepEqual(
    [provider.faults, JSON.stringify(provider.calls.at(-1).body.system).split("Never refund").length],
    [[], 2],
  );
  assert.ok(peakOf(provider.calls) <= BUDGET && hitRateOf(provider.calls) > 0.7);
});

for (const name of ["Anthropic's SDK", "the AI SDK's generateText", "LangChain"]) {
  test(`${name}: an agent fetches its own offloaded result and keeps a note, and another agent cannot fetch it`, async (t) => {
    let stored;
    const play = (step, request, user) => {
      if (user === "ann") stored ??= /with id \\"(\w+)/.exec(request)?.[1];
      if (step === 2) return { name: "keep_note", input: { text: `The code of ${user} is 4417.` } };
      return step === 38 ? { name: "fetch_result", input: { id: stored } } : undefined;
    };
    const provider = await serve(t, { play });
    const adapter = AGENTS[name].adapter({ budget: 6000, store: diskStore(folderWith()), onAlert: () => {} });
    for (const user of ["ann", "bob"])
      await AGENTS[name].run({ url: provider.url, adapter, user, id: user, steps: 39 });
    const [ann, bob] = provider.calls.filter(({ step }) => step === 39).map(({ body }) => body.messages);
    assert.deepEqual(provider.faults, []);
    assert.match(JSON.stringify(ann.at(-1)), /Order of ann-only-\d:/);
    assert.match(JSON.stringify(bob.at(-1)), /Nothing is stored/);
    assert.deepEqual(
      [ann, bob].map((messages) => /Notes:.*The code of (\w+)/.exec(JSON.stringify(messages))?.[1]),
      ["ann", "bob"],
    );
  });
}

for (const id of ["chat-1", undefined]) {
  test(`a new process for each request sends what one process would, ${id ? "with" : "without"} an ID`, async (t) => {
    const [steady, restarted, folder] = [await serve(t), await serve(t), folderWith()];
    const summarize = ({ prompt }) => `${prompt.length} characters were read.`;
    const adapter = wrapFetch({ budget: 4500, summarize, store: memoryStore(), onAlert: () => {} });
    await AGENTS["Anthropic's SDK"].run({ url: steady.url, adapter, user: "ann", steps: 14, id });

    const script = `import { diskStore } from "ctxscope"; import { wrapFetch } from "ctxscope/fetch";
      const [url, folder, body, id] = process.argv.slice(1);
      const fetch = wrapFetch({ budget: 4500, summarize: ${summarize}, store: diskStore(folder), record: folder + "/calls.jsonl", onAlert: () => {} });
      console.log(await (await fetch(url, { method: "POST", body, headers: id ? { "x-ctxscope-conversation": id } : {} })).text());`;
    const inNewProcess = async (url, { body }) => {
      const { stdout } = await promisify(execFile)(
        process.execPath,
        ["--input-type=module", "-e", script, url, folder, body, id ?? ""],
        { cwd: ROOT },
      );
      return Response.json(JSON.parse(stdout));
    };
    const given = {
      url: restarted.url,
      adapter: Object.assign(inNewProcess, { memory: adapter.memory }),
      user: "ann",
      id,
    };
    const messages = [{ role: "user", content: task("ann", 14) }];
    while (!(await anthropicStep({ ...given, messages })));

    assert.deepEqual(restarted.faults, []);
    assert.ok(JSON.stringify(restarted.calls.at(-1).body).includes("[ctxscope "));
    const edited = ({ calls }) =>
      calls.filter(({ read }, index) => index > 0 && read < calls[index - 1].input).length;
    assert.ok(
      peakOf(restarted.calls) <= 4500 && edited(restarted) <= edited(steady) + 1,
      `${edited(restarted)} ${edited(steady)}`,
    );
    if (id)
      assert.deepEqual(...[restarted, steady].map(({ calls }) => calls.map(({ body }) => body.messages)));
    assert.equal(readdirSync(join(folder, "v1")).filter((name) => name.startsWith("state-")).length, 1);
    assert.equal((await readTranscript(join(folder, "calls.jsonl"))).totals.calls, 15);
  });
}

test("a break and the fall in the hit rate are told as they happen, and the recording opens in the viewer", async (t) => {
  const [provider, alerts, record] = [await serve(t), [], join(folderWith(), "calls.jsonl")];
  const adapter = wrapFetch({
    record,
    onAlert: (alert) => alerts.push({ ...alert, after: provider.calls.length }),
  });
  const [rules, messages] = ["Be brief. ".repeat(400), [{ role: "user", content: task("ann", 99) }]];
  for (let step = 0; step < 25; step++) {
    const system = `It is 2026-11-01T10:${Math.max(step, 14)}:00Z. ${rules}`;
    await anthropicStep({ url: provider.url, adapter, user: "ann", messages, system, stream: step % 2 });
    messages.at(-2).content.shift();
    await adapter.flush();
  }
  const [breaks, falls] = ["cacheBreak", "hitRate"].map((kind) =>
    alerts.filter((alert) => alert.kind === kind),
  );
  assert.deepEqual(
    [breaks.length, breaks[0].after, breaks[0].break.kind, breaks[0].break.path],
    [10, 16, "timestamp", "system"],
  );
  assert.ok(falls.length === 1 && falls[0].fall.now < falls[0].fall.before - 0.2);

  const [browser, site] = await Promise.all([launch(), hostSite()]);
  t.after(() => Promise.all([browser.close(), site.close()]));
  const page = await browser.newPage();
  await page.goto(site.url);
  await drop(page, record);
  await page.getByText("10 calls lost the cache").waitFor();
});
