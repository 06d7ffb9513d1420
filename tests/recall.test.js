import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SECRET, session } from "./support/fixtures.js";
import { CLI, folderWith, jsonLines } from "./support/project.js";
import { COMMIT, hub, provider } from "./support/servers.js";
import { tinyModel } from "./support/tiny-model.js";

const KEY = "sk-test-0123456789abcdef";
const model = tinyModel();
const folder = folderWith(model.files);
const SMALL = ["--records", "3", "--trials", "2"];
const OWN = ["--fact", "The door code is 4417.", "--question", "What is the door code?", "--expect", "4417"];

/** Not blocking, since the servers are in this process. */
function recall(args, env = {}) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [CLI, "recall", ...args],
      { env: { ...process.env, CTXSCOPE_API_KEY: KEY, ...env } },
      (error, stdout, stderr) => {
        const lines = args.includes("--json")
          ? stdout
              .split("\n")
              .filter(Boolean)
              .map((line) => JSON.parse(line))
          : [];
        resolve({ status: error?.code ?? 0, stdout, stderr, lines });
      },
    );
  });
}

async function remote(t, intercept) {
  const server = await provider(intercept);
  t.after(server.close);
  return {
    ...server,
    ask: (args, name = "local") => recall(["--endpoint", server.url, "--model", name, ...args]),
  };
}

const asCase = (content) => ({
  messages: [{ role: "user", content }],
  answer_prefix: " It is",
  expected: "12",
});
const casesFile = (text) => join(folderWith({ "cases.jsonl": text }), "cases.jsonl");

test("cases are decoded greedily to the end, however the file was saved", async () => {
  const cases = ["Which one?", "Which other one?"].map(asCase);
  const { lines } = await recall(["--model", folder, "--cases", casesFile(jsonLines(cases)), "--json"]);
  for (const [index, { messages }] of cases.entries()) {
    const tokens = [...Buffer.from(`user:${messages[0].content}`), 256, ...Buffer.from("assistant: It is")];
    assert.equal(lines[index].promptTokens, tokens.length);
    assert.ok(lines[index].tokens.length === 12 || lines[index].tokens.at(-1) === 256);
    for (const token of lines[index].tokens) {
      const logits = model.logits(tokens);
      assert.equal(token, logits.indexOf(Math.max(...logits)));
      tokens.push(token);
    }
  }
  const pretty = cases.map((one) => JSON.stringify(one, null, 2)).join("\n\n");
  for (const text of [`\ufeff${pretty.replaceAll("\n", "\r\n")}`, JSON.stringify(cases)]) {
    const again = await recall(["--model", folder, "--cases", casesFile(text), "--json"]);
    assert.deepEqual(
      again.lines.map(({ tokens }) => tokens),
      lines.map(({ tokens }) => tokens),
    );
  }
  const cut = await recall(["--model", folder, "--cases", casesFile(jsonLines(cases).slice(0, -9))]);
  assert.equal(cut.status, 2);
  assert.match(cut.stderr, /line 2/i);
});

test("a seed gives the same answers with any number of workers, and both controls are run", async () => {
  const runs = [];
  for (const workers of ["1", "2"])
    runs.push((await recall(["--model", folder, ...SMALL, "--workers", workers, "--json"])).lines);
  assert.deepEqual(...runs.map((lines) => lines.map(({ tokens }) => tokens)));
  assert.deepEqual(
    runs[0].slice(0, 6).map(({ condition }) => condition),
    ["0% deep", "50% deep", "100% deep", "fact absent", "fact alone", "0% deep"],
  );
  assert.deepEqual(
    [runs[0][0].primed, runs[0][0].model.device, runs[0][0].model.precision],
    [true, "CPU", "f32"],
  );
});

test("a prompt that is longer than the model takes is not run", async () => {
  const short = folderWith(tinyModel({ max_position_embeddings: 100 }).files);
  const { lines } = await recall([
    "--model",
    short,
    "--cases",
    casesFile(jsonLines(["hi", "hi ".repeat(40)].map(asCase))),
    "--json",
  ]);
  assert.deepEqual(
    lines.map(({ outcome, tokens }) => [outcome === "notRun", tokens.length > 0]),
    [
      [false, true],
      [true, false],
    ],
  );
});

test("a model that cannot be run is refused with the reason", async () => {
  const weights = model.files["model.safetensors"];
  for (const [files, reason] of [
    [tinyModel({ model_type: "gpt2" }).files, /of the type gpt2/],
    [tinyModel({ quantization_config: {} }).files, /quantization_config/],
    [tinyModel({ hidden_size: 8192, num_hidden_layers: 32 }).files, /needs [\d.]+ GB/],
    [tinyModel({ intermediate_size: 64 }).files, /does not have the shape/],
    [{ ...model.files, "model.safetensors": weights.subarray(0, -10) }, /ends too soon/],
    [{ ...model.files, "model.safetensors": "version 1\noid sha256:0\n" }, /Git LFS/],
    [{ "config.json": "{}" }, /has no tokenizer.json/],
  ]) {
    const { status, stderr } = await recall(["--model", folderWith(files), ...SMALL]);
    assert.equal(status, 2);
    assert.match(stderr, reason);
  }
});

test("a download that breaks off is finished later, and then the hub is not needed", async () => {
  const server = await hub(tinyModel({ shards: 2 }).files);
  const run = () => recall(["--model", "some/model", ...SMALL, "--json"], env);
  const env = { HF_ENDPOINT: server.url, XDG_CACHE_HOME: folderWith() };
  server.cut = "model-00002-of-00002.safetensors";
  const broken = await run();
  [server.cut, server.downloads] = [undefined, []];
  const finished = await run();
  server.close();
  assert.match(broken.stderr, /Downloading some\/model: 1 MB[^]*interrupted/);
  assert.deepEqual(server.downloads, ["model-00002-of-00002.safetensors"]);
  assert.equal(finished.lines[0].model.revision, COMMIT);
  assert.equal((await run()).lines.length, 10);
});

test("an endpoint gets nothing before --yes, and its calls and cost are shown", async (t) => {
  const { ask, calls } = await remote(t);
  assert.match(
    (await ask([], "gpt-4o")).stderr,
    /40 calls, with about [\d,]+ input tokens.*about \$0\.0\d+ at list prices[^]*Nothing was sent/,
  );
  assert.equal(calls.length, 0);
});

for (const [api, path, header] of [
  ["openai", "/v1/chat/completions", "authorization"],
  ["anthropic", "/v1/messages", "x-api-key"],
]) {
  test(`through the ${api} API, each answer gets its outcome, and the key goes nowhere else`, async (t) => {
    const { ask, calls } = await remote(t);
    const out = join(folderWith(), "run.json");
    const { lines, stdout } = await ask(["--api", api, "--yes", "--json", "--out", out]);
    assert.deepEqual(
      lines.slice(0, 5).map(({ outcome, distance }) => [outcome, distance]),
      [
        ["hit", null],
        ["neighbour", 1],
        ["hit", null],
        ["abstained", null],
        ["hit", null],
      ],
    );
    assert.deepEqual(
      [lines.length, lines[0].promptTokens, lines[0].primed, lines[0].model.revision],
      [40, 222, false, "mock-2027"],
    );
    assert.ok(
      calls.every(
        ({ url, headers, body }) =>
          url === path && headers[header].endsWith(KEY) && body.messages.at(-1).role === "user",
      ),
    );
    assert.equal(typeof calls[0].body.system, api === "anthropic" ? "string" : "undefined");
    assert.ok(!(stdout + readFileSync(out, "utf8")).includes(KEY));
  });
}

test("a busy endpoint is asked again when it says, and a refusal ends the run with its results kept", async (t) => {
  const { ask, calls } = await remote(t, (_, number) => {
    if (number === 1) return [429, {}, { "retry-after": "1" }];
    if (number === 2) return [529, {}];
    if (number === 4) return [400, { error: { message: "prompt is too long" } }];
    return number > 10 ? [401, { error: { message: `Bad key ${KEY}` } }] : undefined;
  });
  const out = join(folderWith(), "run.csv");
  const { status, stderr } = await ask(["--yes", "--out", out]);
  assert.equal(status, 2);
  assert.match(stderr, /answered 401: Bad key \[masked\]/);
  const again = calls.findLast(({ body }) => JSON.stringify(body) === JSON.stringify(calls[0].body));
  assert.ok(again === calls[0] || again.time - calls[0].time > 950);
  const rows = readFileSync(out, "utf8").trim().split("\r\n").slice(1);
  assert.deepEqual([rows.length, rows.filter((row) => row.includes("notRun")).length], [8, 1]);
});

test("the user's own text is saved only with --text, and credentials in it are never sent", async (t) => {
  const { ask, calls } = await remote(t);
  const files = folderWith({ "notes.txt": `\ufeffPrivate words.\r\nThe key is ${SECRET}\r\nMore of them.` });
  const out = join(files, "run.json");
  const { stdout } = await ask([join(files, "notes.txt"), ...OWN, "--depths", "3", "--yes", "--out", out]);
  assert.match(stdout, /50% deep.* 6\/6 +61%–100%[^]*fact absent.* 0\/6/);
  assert.doesNotMatch(readFileSync(out, "utf8"), /Private words|4417|door/);
  assert.ok(!JSON.stringify(calls).includes(SECRET));
  await ask([join(files, "notes.txt"), ...OWN, "--yes", "--out", out, "--text"]);
  assert.match(readFileSync(out, "utf8"), /Private words/);
});

test("a fact can be planted in a transcript", async (t) => {
  const { ask, calls } = await remote(t);
  const [name, log] = Object.entries(session())[0];
  const { lines } = await ask([
    join(folderWith({ [name]: log }), name),
    ...OWN,
    "--depths",
    "2",
    "--yes",
    "--json",
  ]);
  assert.deepEqual(
    lines.map(({ outcome }) => outcome),
    [...Array(18).fill("hit"), ...Array(6).fill("abstained")],
  );
  assert.doesNotMatch(JSON.stringify(calls), /parentUuid/);
});

test("a policy is asked in six wordings, with the window that it leaves", async (t) => {
  const { ask, calls } = await remote(t);
  const out = join(folderWith(), "run.json");
  await ask(["--experiment", "policies", "--policy", "full,sliding-window", "--yes", "--out", out]);
  const { conditions, results } = JSON.parse(readFileSync(out, "utf8"));
  assert.equal(calls.length, results.length);
  assert.deepEqual([...new Set(conditions.map(({ isInWindow }) => isInWindow))], [null, true, false]);
  for (const [index, { isInWindow }] of [...conditions.entries()].slice(2)) {
    const asked = results.filter(({ condition }) => condition === index);
    assert.equal(new Set(asked.map(({ messages }) => messages.at(-1).content)).size, 6);
    assert.ok(
      asked.every(({ messages, expected }) => JSON.stringify(messages).includes(expected) === isInWindow),
    );
  }
});
