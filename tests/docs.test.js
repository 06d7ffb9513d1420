// Runs the manual's samples, with stand-ins on loopback for providers and the hub.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { after, test } from "node:test";
import { CLI, folderWith, ROOT } from "./support/project.js";
import { anthropicRequest } from "./support/requests.js";
import { billedLoop, smallSteps } from "./support/runs.js";
import { hub, provider } from "./support/servers.js";
import { strictProvider } from "./support/strict-provider.js";
import { tinyModel } from "./support/tiny-model.js";

const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const pageText = (page) => readFileSync(join(ROOT, page), "utf8");
const [strict, endpoint, models] = await Promise.all([strictProvider(), provider(), hub(tinyModel().files)]);
after(() => [strict, endpoint, models].forEach((server) => server.close()));

const [log, request] = [await billedLoop(smallSteps(40)), JSON.stringify(anthropicRequest(3))];
const logs = [
  "SESSION",
  "session",
  "calls",
  "before",
  "after",
  ".claude/projects/my-app/SESSION",
  ".codex/sessions/one",
];
const FILES = {
  ...Object.fromEntries(logs.map((name) => [`${name}.jsonl`, log])),
  ...Object.fromEntries(["request", "first", "second"].map((name) => [`${name}.json`, request])),
  "mine.json": '{"use": "snip"}',
  "notes.txt": "The weather was fine.\n".repeat(20),
  // What a sample leaves to its reader.
  "given.mjs": `import fs from "node:fs"; import * as ctxscope from "ctxscope"; import Anthropic from "@anthropic-ai/sdk";
    import { createAnthropic } from "@ai-sdk/anthropic"; import { ChatAnthropic } from "@langchain/anthropic";
    const [prompt, name] = ["I am ann. Take 0 steps.", "claude-sonnet-4-6"];
    const request = { model: name, max_tokens: 99, messages: [{ role: "user", content: prompt }] };
    Object.assign(globalThis, ctxscope, { fs, prompt, request, firstRequest: request, secondRequest: request, response: {}, text: "Hi",
      tools: {}, chatId: "chat-1", askModel: () => "", client: new Anthropic(), model: createAnthropic()(name), chatModel: new ChatAnthropic(name) });`,
};

function start(command, withPackages) {
  const cwd = folderWith(FILES);
  mkdirSync(join(cwd, "node_modules"));
  for (const name of withPackages ? readdirSync(join(ROOT, "node_modules")) : [])
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  if (withPackages) symlinkSync(ROOT, join(cwd, "node_modules/ctxscope"));
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    HF_ENDPOINT: models.url,
    ANTHROPIC_BASE_URL: strict.url,
    ANTHROPIC_API_KEY: "none",
  };
  return spawn("sh", ["-c", command(cwd)], { cwd, env });
}

async function succeeds(child) {
  const [output, errors, [status]] = await Promise.all([
    textOf(child.stdout),
    textOf(child.stderr),
    once(child, "exit"),
  ]);
  assert.equal(status, 0, output + errors);
}

async function runCommand(line) {
  const own = line
    .replace(/\s+#.*/, "")
    .replace(/^(\S+=\S+ )?(npx )?ctxscope/, `$1exec node "${CLI}"`)
    .replace(/https:\S+/, endpoint.url);
  if (!own.includes(" view "))
    return succeeds(start(() => (/ recall (?!.*--fact)/.test(own) ? `${own} --trials 1` : own)));
  const child = start(() => `${own} --no-open --port 0`);
  const [said] = await once(child.stdout, "data");
  const { status } = await fetch(/http:\S+/.exec(said)[0]).finally(() => child.kill());
  return assert.equal(status, 200);
}

const RUNNERS = {
  ts: (code) =>
    succeeds(
      start(
        (cwd) => (writeFileSync(join(cwd, "sample.mjs"), code), "node --import ./given.mjs sample.mjs"),
        true,
      ),
    ),
  json: (code) =>
    succeeds(
      start(
        (cwd) => (
          writeFileSync(join(cwd, "c.json"), code),
          `node "${CLI}" report calls.jsonl --config c.json`
        ),
      ),
    ),
  // The other commands build the project or install the benchmarks' peers.
  async sh(code) {
    for (const line of code.split("\n").filter((each) => /^(\S+=\S+ )?(npx )?ctxscope /.test(each)))
      await runCommand(line);
  },
};

for (const page of PAGES) {
  // `cargo xtask verify` runs the SQL.
  const samples = [...pageText(page).matchAll(/^```(?!sql)(\w+)\n(.*?)^```/gms)].filter(
    ([, language, code]) => language !== "sh" || /^(\S+ )?ctxscope /m.test(code),
  );
  for (const [index, [, language, code]] of samples.entries())
    test(`${page}: sample ${index + 1} runs`, () => RUNNERS[language](code));
}

test("every link in the manual leads somewhere", () => {
  const anchorsOf = (page) =>
    pageText(page)
      .match(/^#+ .*/gm)
      .map((title) =>
        title
          .toLowerCase()
          .replace(/^#+ |[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
  const broken = PAGES.flatMap((page) =>
    [...pageText(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : [`${page}: ${link}`];
    }),
  );
  assert.deepEqual(broken, []);
});
