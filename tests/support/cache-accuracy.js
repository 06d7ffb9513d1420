// How well the cache model explains the recordings in ../shared.
import { readdirSync, readFileSync } from "node:fs";
import { readTranscript } from "ctxscope";
import { parseAllDocuments } from "yaml";
import { APIS } from "./accuracy.js";
import { corpus, expectedTotals, readLines } from "./project.js";

const pair = (url, request, response, timestamp) => ({
  timestamp,
  request: { url, body: request },
  response: { body: response },
});

function fromHar(text) {
  const { entries } = JSON.parse(text).log;
  return entries.map(({ request, response, startedDateTime }) =>
    pair(request.url, request.postData?.text, response.content.text, startedDateTime),
  );
}

function fromCassette(text) {
  return parseAllDocuments(text)
    .map((document) => document.toJS({ maxAliasCount: -1 }))
    .flatMap(
      (document) =>
        document.interactions?.map(({ request, response }) =>
          pair(request.uri, request.parsed_body, response.parsed_body),
        ) ?? [pair(document.when.path, document.when.body, document.then.body)],
    );
}

/** Every wire log as pairs: the corpus's own, and each recording among the billed requests. */
function wireLogs() {
  const inFolder = (folder, convert) =>
    readdirSync(corpus("raw-api", folder)).map((name) =>
      convert(readFileSync(corpus("raw-api", folder, name), "utf8")),
    );
  const recordings = new Map();
  for (const { source, request, usage, model, flags } of APIS.flatMap((api) =>
    readLines(corpus("ground-truth", `${api}.jsonl`)),
  )) {
    const name = source.split("#")[0];
    recordings.set(name, [...(recordings.get(name) ?? []), { request, usage, model, flags }]);
  }
  const isPlain = (calls) => calls.every(({ flags }) => flags.every((flag) => flag === "scrubbed_by_source"));
  // The pairs are four of the cassettes, converted.
  return [
    ...inFolder("har", fromHar),
    ...inFolder("cassettes", fromCassette),
    ...[...recordings.values()].filter(isPlain),
  ];
}

/**
 * By provider, for calls long enough to be cached. A log is warm from outside once a call reads more than the calls
 * before it in the log had sent.
 */
export async function readAgreement() {
  const providers = {};
  for (const log of wireLogs()) {
    let longestSent = 0;
    for (const { model, usage, cache } of (await readTranscript(log)).calls.filter(
      (call) => call.usage?.inputTokens >= 1024,
    )) {
      const provider = /claude/.test(model) ? "anthropic" : /gemini/.test(model) ? "gemini" : "openai";
      const tally = (providers[provider] ??= { calls: 0, warm: 0, judged: 0, agreeing: 0, errors: [] });
      const [billed, predicted] = [cache.readTokens, cache.predictedReadTokens];
      const isWarm = billed > longestSent;
      longestSent = Math.max(longestSent, usage.inputTokens);
      tally.calls++;
      tally[isWarm ? "warm" : "judged"]++;
      if (!isWarm && billed > 0 === predicted > 0) tally.agreeing++;
      if (!isWarm && billed > 0 && predicted > 0) tally.errors.push(Math.abs(predicted / billed - 1));
    }
  }
  return providers;
}

/** By format: the tokens lost in cache breaks, and how their causes are known. */
export async function lostShares() {
  const formats = {};
  for (const [path] of expectedTotals()) {
    const { format, cache } = await readTranscript(corpus(path), { subagents: [] });
    const sums = (formats[format] ??= { total: 0, recorded: 0, observed: 0, inferred: 0, unexplained: 0 });
    for (const [evidence, tokens] of Object.entries(cache?.lostTokens ?? {})) {
      sums[evidence] += tokens;
      sums.total += tokens;
    }
  }
  return formats;
}
