// Each of the corpus's other formats, against a reading of its usage that shares nothing with the importers.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { test } from "node:test";
import { readTranscript } from "ctxscope";
import { parseAllDocuments } from "yaml";
import { corpus, needsShared, readLines, sum } from "./support/project.js";

const whole = (path) => JSON.parse(readFileSync(path, "utf8"));
const everything = (value) =>
  typeof value === "object" && value ? [value, ...Object.values(value).flatMap(everything)] : [];
const unbilled = (calls) => calls.map(() => [0, 0, 0]);
const replies = (messages) => messages.filter(({ role }) => role === "assistant");

/** Input, read and output. */
function billOf({ usage, usageMetadata: gemini }) {
  if (gemini)
    return [
      gemini.promptTokenCount,
      gemini.cachedContentTokenCount,
      gemini.candidatesTokenCount + (gemini.thoughtsTokenCount ?? 0),
    ];
  if (usage.prompt_tokens)
    return [usage.prompt_tokens, usage.prompt_tokens_details?.cached_tokens, usage.completion_tokens];
  const read = usage.cache_read_input_tokens;
  return [
    usage.input_tokens + (read ?? 0) + (usage.cache_creation_input_tokens ?? 0),
    read ?? usage.input_tokens_details?.cached_tokens,
    usage.output_tokens,
  ];
}

function streamed(text) {
  const events = text.startsWith("{") ? [text] : text.match(/(?<=^data: ).*/gm);
  return {
    usage: Object.assign(
      {},
      ...events.flatMap((event) => everything(JSON.parse(event)).map(({ usage }) => usage)),
    ),
  };
}

function spanBills(path) {
  const spans = everything(whole(path)).filter(({ name }) =>
    /^(openai\.chat|ChatCompletion|ai\..*\.do(Generate|Stream))$/.test(name),
  );
  return spans.map(({ attributes }) => {
    const entries = Array.isArray(attributes)
      ? attributes.map(({ key, value }) => [key, Object.values(value)[0]])
      : Object.entries(attributes);
    return [
      /usage\.input_tokens$|count\.prompt$/,
      /cache_read/,
      /usage\.output_tokens$|count\.completion$/,
    ].map((name) => Number(entries.find(([key]) => name.test(key))?.[1] ?? 0));
  });
}

/** By folder: each call's bill. */
const READINGS = {
  atif: (path) =>
    whole(path)
      .steps.filter(({ metrics }) => metrics)
      .map(({ metrics }) => [metrics.prompt_tokens, 0, metrics.completion_tokens]),
  cline: (path) =>
    replies(whole(path).messages).map(({ metrics }) => [
      metrics.inputTokens,
      metrics.cacheReadTokens,
      metrics.outputTokens,
    ]),
  "gemini-cli": (path) => {
    const calls = everything(path.endsWith("l") ? readLines(path) : whole(path)).filter(
      ({ type }) => type === "gemini",
    );
    return [
      ...new Map(
        calls.map(({ id, tokens }) => [id, [tokens.input, tokens.cached, tokens.output + tokens.thoughts]]),
      ).values(),
    ];
  },
  langfuse: (path) =>
    whole(path)
      .observations.filter(({ name }) => /ChatOpenAI|doGenerate/.test(name))
      .map(({ usageDetails: used }) => [used.input, used.input_cache_read, used.output]),
  "mini-swe-agent": (path) => unbilled(replies(whole(path))),
  opencode: (path) =>
    replies(whole(path).messages.map(({ info }) => info)).map(({ tokens }) => [
      tokens.input + tokens.cache.read + tokens.cache.write,
      tokens.cache.read,
      tokens.output + tokens.reasoning,
    ]),
  openhands: (path) =>
    unbilled(whole(path).filter(({ kind, source }) => kind === "ActionEvent" || source === "agent")),
  otel: spanBills,
  pi: (path) =>
    replies(readLines(path).map(({ message }) => message ?? {})).map(({ usage }) => [
      usage.input + usage.cacheRead + usage.cacheWrite,
      usage.cacheRead,
      usage.output,
    ]),
  sharegpt: (path) =>
    unbilled(everything(whole(path)).filter(({ from }) => from === "gpt" || from === "function_call")),
  "swe-agent": (path) => {
    const { history, info } = whole(path);
    return unbilled(replies(history)).with(0, [
      info.model_stats.tokens_sent,
      0,
      info.model_stats.tokens_received,
    ]);
  },
  "tau-bench": (path) => unbilled(whole(path).flatMap(({ traj }) => replies(traj))),
  "raw-api": (path) =>
    readLines(path).flatMap(({ response }) =>
      response.ws_events
        .filter(({ type }) => type === "response.completed")
        .map((event) => billOf(event.response)),
    ),
  cassettes: (path) => {
    const bodies = parseAllDocuments(readFileSync(path, "utf8"))
      .map((document) => document.toJS())
      .flatMap(
        ({ interactions, then }) =>
          interactions?.map(({ response }) => response.parsed_body) ?? JSON.parse(then.body),
      );
    return bodies.filter((body) => body.usage ?? body.usageMetadata).map(billOf);
  },
  har: (path) =>
    whole(path)
      .log.entries.filter(({ request }) => /messages|completions|responses/.test(request.url))
      .map(({ response }) => billOf(streamed(response.content.text))),
  "openhands-completions": (path) => [billOf(whole(path).response)],
  pairs: (path) => readLines(path).map(({ response }) => billOf(response.body)),
};

test("every corpus file opens, with the totals that it records", needsShared, async () => {
  const files = readdirSync(corpus(), { recursive: true }).filter(
    (name) => /\/.*\.\w+$/.test(name) && !/^(claude-code|codex|ground-truth|LICENSES)\//.test(name),
  );
  assert.ok(files.length >= 30);
  for (const name of files) {
    const [bills, { totals, skipped, calls }] = [
      READINGS[basename(dirname(name))](corpus(name)),
      await readTranscript(corpus(name)),
    ];
    const expected = [
      bills.length,
      ...[0, 1, 2].map((place) => sum(bills.map((bill) => bill[place] ?? 0))),
      [],
    ];
    assert.deepEqual(
      [totals.calls, totals.inputTokens, totals.cacheReadTokens, totals.outputTokens, skipped],
      expected,
      name,
    );
    // A trace has the whole prompt, so little of its bill is left over. One schema is on a span that no link leads to.
    if (/^(langfuse|otel)/.test(name))
      assert.equal(
        calls.filter(({ usage, counted }) => counted <= 0.7 * usage.inputTokens).length,
        name.includes("vercel-ai-sdk-spans") ? 1 : 0,
        name,
      );
    assert.ok(
      calls.every(
        ({ usage, counted, buckets }) =>
          counted > 0 && sum(Object.values(buckets)) === (usage?.inputTokens || counted),
      ),
      name,
    );
  }
});
