// Seeded runs through every format and policy, each call checked against rules written apart from the trimmer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BudgetError, count, createWindow, policies } from "ctxscope";
import { conversation, events, FORMATS, messagesOf, SYSTEM, withMore } from "./support/conversations.js";
import { seeded } from "./support/project.js";
import { bindingChecker, faultsOf } from "./support/validity.js";

const SEEDS = Number(process.env.SEEDS ?? 2);
const CALLS = 40;
const PRESETS = Object.keys(await policies()).filter((name) => !/^(full|short-tools|provider-)/.test(name));
const COMPOSED = [
  [{ use: "pin", text: "Badge 4417." }, { use: "shortenTools" }, "default"],
  [{ use: "pin", text: "Badge 4417.", at: "end" }, { use: "stableFirst" }, "default"],
  [{ use: "snip", when: "always", keepMessages: 7, users: true, firstUser: true }, "default"],
  [{ use: "deferTools" }, { use: "summarize", fromTurn: 2, users: true }, "default"],
];

function frozen(value) {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function* objectsIn(value) {
  if (typeof value !== "object" || value === null) return;
  yield value;
  for (const inner of Object.values(value)) yield* objectsIn(inner);
}

const holds = (json, text) => json.includes(JSON.stringify(text).slice(1, -1));
/** The key order of each result, by the unknown field that names it. */
const resultShapes = (request) =>
  new Map(
    [...objectsIn(request)]
      .filter((each) => each.x_before)
      .map((each) => [each.x_before, Object.keys(each).join()]),
  );

/** One window is given the original history, and its twin the fitted one; now and then they restart. */
async function run(name, model, seed, policy) {
  const [format, below] = [FORMATS[name], seeded(seed)];
  const happenings = events(seed, CALLS);
  const pinned = happenings
    .flatMap((event) => event.step?.calls ?? [])
    .find((call) => call.result.length > 300 && call.result.length < 900)?.result;
  const options = {
    budget: 5_000 + below(5_000),
    policy,
    keep: { containing: below(2) === 0 && pinned ? [pinned] : [] },
    ...(below(3) === 0 && { fetchTool: "fetch_stored" }),
    ...(below(2) === 0 && { summarize: ({ text }) => `Summary of ${text.length} characters.` }),
  };
  let windows = await Promise.all([createWindow(options), createWindow(options)]);
  let [original, sent, task] = [format.request(model), format.request(model), undefined];
  const checkBinding = model?.includes("fable") ? bindingChecker() : () => [];
  let fits = 0;
  for (const [call, event] of happenings.entries()) {
    const where = `${name}, seed ${seed}, call ${call}, ${JSON.stringify(policy)}`;
    const added = messagesOf(format, event, sent);
    original = frozen(withMore(format, original, added));
    task = event.user?.text ?? (event.step.aside?.startsWith("Also") ? event.step.aside : task);
    if (below(6) === 0)
      windows = await Promise.all(
        windows.map((window) => createWindow({ ...options, state: JSON.stringify(window.state) })),
      );
    const fitted = await windows[0].fit(original).catch((error) => error);
    if (fitted instanceof Error) {
      assert.ok(fitted instanceof BudgetError && fitted.obstacles.length > 0, `${where}: ${fitted.stack}`);
      return fits;
    }
    const json = JSON.stringify(fitted.request);

    assert.deepEqual([...faultsOf[name](fitted.request), ...checkBinding(fitted.request)], [], where);
    assert.equal((await count(fitted.request)).total, fitted.after, where);
    assert.equal((await count(original)).total, fitted.before, where);
    assert.ok(fitted.after <= options.budget, where);

    const latest = options.fetchTool ? [] : (event.step?.calls ?? []).map((each) => each.result);
    const pins = options.keep.containing.filter((text) => holds(JSON.stringify(original), text));
    for (const text of [SYSTEM, task, ...latest, ...pins])
      assert.ok(holds(json, text), `${where}: lost ${text.slice(0, 40)}`);
    assert.deepEqual(Object.keys(fitted.request), Object.keys(original), where);
    assert.equal(fitted.request.x_last, original.x_last, where);
    const shapes = resultShapes(original);
    for (const [id, keys] of resultShapes(fitted.request)) assert.equal(keys, shapes.get(id), where);
    assert.doesNotMatch(json, /Call (sendEmail|lookup) again/, where);
    const ids = [...json.matchAll(/with id \\"(\w{16})/g)].map((match) => match[1]);
    for (const text of await Promise.all(ids.map((id) => windows[0].fetch(id))))
      assert.equal(typeof text, "string", where);

    for (const again of [original, frozen(fitted.request)]) {
      const refitted = await windows[0].fit(again);
      assert.ok(JSON.stringify(refitted.request) === json, `${where}: not idempotent`);
      assert.ok(!refitted.edits.some((edit) => edit.isNew), where);
    }
    const twin = await windows[1].fit(withMore(format, sent, added));
    assert.ok(JSON.stringify(twin.request) === json, `${where}: the fitted history gives other bytes`);
    sent = twin.request;
    fits++;
  }
  return fits;
}

for (const [name, model] of [
  ["anthropic"],
  ["anthropic", "claude-fable-5-2"],
  ["chat"],
  ["responses"],
  ["gemini"],
]) {
  test(`every policy keeps its promises on ${model ?? name}`, async () => {
    let [fits, calls] = [0, 0];
    for (const [index, policy] of [...PRESETS, ...COMPOSED].entries()) {
      for (let seed = 0; seed < SEEDS * (policy === "default" ? 4 : 1); seed++) {
        const done = await run(name, model, 1 + index * 1_000 + seed, policy);
        if (policy === "default") [fits, calls] = [fits + done, calls + CALLS];
      }
    }
    assert.ok(fits > 0.9 * calls, `the default policy fitted only ${fits} of ${calls} calls`);
  });
}

test("the validator finds what careless trimming breaks", () => {
  for (const [name, format] of Object.entries(FORMATS)) {
    const request = conversation(format, events(5, 30));
    assert.deepEqual(faultsOf[name](request), []);
    const messages = request[format.key];
    const broken = messages.filter(
      (_, dropped) => faultsOf[name]({ ...request, [format.key]: messages.toSpliced(dropped, 1) }).length > 0,
    );
    assert.ok(broken.length > messages.length / 2, name);
  }
});
