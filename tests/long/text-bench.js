// Counting text and templated requests beside the peers, each in a new process. The texts come from installed packages.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, quantile, ROOT, SHARED } from "../support/project.js";
import { measure } from "./measure.js";
import { PEERS } from "./peers.js";

const RUNS = 5;
const read = (path) => readFileSync(join(ROOT, "node_modules", path), "utf8");
const allIn = (folder, ending) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .toSorted()
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join("\n");
const messagesIn = (language) =>
  Object.values(JSON.parse(read(`typescript/lib/${language}/diagnosticMessages.generated.json`))).join("\n");
const TEXTS = {
  Prose: allIn(join(ROOT, "node_modules/ai/docs"), ".mdx")
    .replaceAll(/```.*?```/gs, "")
    .slice(0, 1e6),
  Code: read("typescript/lib/_tsc.js").slice(0, 2e6),
  JSON: read("oxlint/configuration_schema.json").replaceAll(/\n */g, "").slice(0, 1e6),
  Vietnamese: allIn(join(SHARED, "seeds"), ".txt"),
  CJK: ["zh-cn", "ja", "ko"].map(messagesIn).join("\n"),
};
const QWEN = JSON.stringify(join(SHARED, "reference/qwen2.5-tokenizer"));

/** Each gives a function from text to its count. */
const O200K = {
  ctxscope: '(await (await import("ctxscope")).tokenizerFor("gpt-4o")).count',
  "gpt-tokenizer":
    'await import("gpt-tokenizer").then((peer, options = { disallowedSpecial: new Set() }) => (text) => peer.countTokens(text, options))',
  "ai-tokenizer":
    'await Promise.all([import("ai-tokenizer"), import("ai-tokenizer/encoding/o200k_base")]).then(([{ Tokenizer }, encoding], peer = new Tokenizer(encoding)) => (text) => peer.encode(text, [], []).length)',
  tiktoken:
    'await import("tiktoken").then(({ get_encoding }, peer = get_encoding("o200k_base")) => (text) => peer.encode_ordinary(text).length)',
};
const TEMPLATED = {
  ctxscope: `await import("ctxscope").then(({ count }) => async (content) => (await count({ messages: [{ role: "user", content }] }, { tokenizer: ${QWEN} })).total)`,
  "@huggingface/tokenizers": `await Promise.all([import("@huggingface/tokenizers"), import("@huggingface/jinja")]).then(([{ Tokenizer }, { Template }]) => {
    const file = (name) => readFileSync(${QWEN} + "/" + name, "utf8");
    const [peer, template] = [new Tokenizer(JSON.parse(file("tokenizer.json")), JSON.parse(file("tokenizer_config.json"))), new Template(file("chat_template.jinja"))];
    return (content) => peer.encode(template.render({ messages: [{ role: "user", content }], add_generation_prompt: true })).ids.length;
  })`,
};

function timed(load, path) {
  const code = `import { readFileSync } from "node:fs";
    const [pieces, clock] = [JSON.parse(readFileSync(process.argv[1], "utf8")), [performance.now()]];
    const count = ${load}; await count("warm"); clock.push(performance.now());
    const pass = async () => {
      let tokens = 0;
      for (const piece of pieces) { const counted = count(piece); tokens += counted.then ? await counted : counted; }
      return clock.push(performance.now()), tokens;
    };
    const tokens = await pass(); await pass();
    console.log(JSON.stringify({ tokens, load: clock[1] - clock[0], first: clock[2] - clock[1], again: clock[3] - clock[2] }));`;
  const { result, megabytes } = measure(["--input-type=module", "--eval", code, path], { cwd: PEERS });
  return { ...result, megabytes };
}

/** For each of `keys`: our median, and the best peer's over it. */
function race(contenders, text, chars, keys) {
  const pieces = text.match(new RegExp(`.{1,${chars}}`, "gsu"));
  const path = join(folderWith({ pieces: JSON.stringify(pieces) }), "pieces");
  const rounds = Array.from({ length: RUNS }, () =>
    Object.values(contenders).map((load) => timed(load, path)),
  );
  const names = Object.keys(contenders);
  // Against tiktoken, which is the reference. A peer that is wrong still races.
  assert.equal(rounds[0][0].tokens, rounds[0].at(-1).tokens);
  for (const [index, { tokens }] of rounds[0].entries())
    if (tokens !== rounds[0][0].tokens)
      console.error(`${names[index]} counts ${tokens}, not ${rounds[0][0].tokens}`);
  return keys.map((key) => {
    const [ours, ...peers] = names.map((_, index) =>
      quantile(
        rounds.map((round) => round[index][key]),
        0.5,
      ),
    );
    return key === "megabytes"
      ? `${ours.toFixed(0)} / ${Math.min(...peers).toFixed(0)} MB`
      : `${ours.toFixed(ours < 10 ? 1 : 0)} ms, ${(Math.min(...peers) / ours).toFixed(1)}x`;
  });
}

const chosen = Object.entries(TEXTS).filter(([name]) => name.includes(process.argv[2] ?? ""));
console.log(
  "| o200k | First pass | Repeat | Import to first count | Peak memory, ours / least | 100-byte strings |",
);
for (const [name, text] of chosen) {
  const bytes = Buffer.byteLength(text);
  const cells = [
    ...race(O200K, text, 4000, ["first", "again", "load", "megabytes"]),
    ...race(O200K, text, Math.round((100 * text.length) / bytes), ["first"]),
  ];
  console.log(`| ${name}, ${Math.round(bytes / 1000)} KB | ${cells.join(" | ")} |`);
}
console.log("\n| Qwen2.5 with its template | First pass | Repeat | Import to first count | Peak memory |");
for (const [name, text] of chosen)
  console.log(
    `| ${name} | ${race(TEMPLATED, text, 40_000, ["first", "again", "load", "megabytes"]).join(" | ")} |`,
  );
