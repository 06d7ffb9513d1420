// Every other feature and every importer, at two sizes, to show any cost that grows faster than its input.
import { join } from "node:path";
import { count, diff, lint, readTranscript, replay } from "ctxscope";
import { wrapFetch } from "ctxscope/fetch";
import { FORMATS, loop } from "../support/conversations.js";
import { SAMPLES, saved } from "../support/formats.js";
import { ctxscope, folderWith, jsonLines } from "../support/project.js";
import { longSession } from "./long-session.js";

async function row(name, size, prepare) {
  const times = [];
  for (const each of [size / 10, size / 10, size]) {
    const [work, samples] = [await prepare(each), []];
    for (const _ of [1, 2, 3]) {
      const start = performance.now();
      await work();
      samples.push(performance.now() - start);
    }
    times.push(Math.min(...samples));
  }
  console.log(
    `| ${name.replace("N", size.toLocaleString("en"))} | ${times[2].toFixed(0)} ms | ${(times[2] / times[1]).toFixed(1)}x |`,
  );
}

const request = (messages) => loop(FORMATS.anthropic, messages / 2);
const given = (make, work) => async (size) =>
  (
    (input) => () =>
      work(input)
  )(await make(size));
const run = (calls) => readTranscript(longSession(calls, "long"));
const onDisk = (calls) => join(folderWith({ "log.jsonl": longSession(calls, "long") }), "log.jsonl");

await row("`count`, N messages", 600, given(request, count));
await row("`lint`, N messages", 600, given(request, lint));
await row(
  "`diff`, N messages",
  600,
  given(request, (body) => diff(body, { ...body, system: "Other." })),
);
for (const [name, isAwaited] of [
  ["Before a wrapped `fetch` sends N messages", false],
  ["That, then recording and reporting", true],
]) {
  await row(name, 600, (messages) => {
    const fetch = wrapFetch({
      budget: 100_000,
      record: () => {},
      onAlert: () => {},
      fetch: async () => Response.json({}),
    });
    const init = { method: "POST", body: JSON.stringify(request(messages)) };
    return async () => {
      const response = await fetch("https://provider.invalid/messages", init);
      if (isAwaited) await response.text().then(fetch.flush);
    };
  });
}
await row(
  "A report with findings, N calls",
  20_000,
  given((calls) => Buffer.from(longSession(calls, "long")), readTranscript),
);
await row(
  "`search`, N calls",
  20_000,
  given(run, (transcript) => transcript.search("step 12")),
);
await row(
  "`html`, N calls",
  20_000,
  given(run, (transcript) => transcript.html()),
);
await row(
  "`ctxscope export`, N calls",
  20_000,
  given(onDisk, (path) => ctxscope(["export", path, "--out", `${path}.out`])),
);
await row(
  "`replay` of the default policy, N calls",
  2000,
  given(run, (transcript) => replay(transcript, { budget: 60_000, policies: ["default"] })),
);
const chained = (_, call) => ({
  request: { model: "gpt-5", input: `Question ${call}`, previous_response_id: call ? `r${call - 1}` : null },
  response: {
    id: `r${call}`,
    output: [{ role: "assistant", content: `Answer ${call}` }],
    usage: { input_tokens: 12 * call + 9 },
  },
});
await row(
  "A chain of N responses",
  16_000,
  given((length) => jsonLines(Array.from({ length }, chained)), readTranscript),
);

// Copies that differ in their text and IDs, one after another.
const copy = (sample, number) =>
  saved(sample)
    .replaceAll("the mat", `mat ${number}`)
    .replaceAll(/("(?:id|traceId|traceID|parentId)":"[^"]*)/g, `$1-${number}`);
for (const [name, sample] of Object.entries(SAMPLES)) {
  const copies = (length) =>
    Buffer.from(
      Array.from({ length }, (_, number) => copy(sample, number)).join(sample.text ? "\n---\n" : "\n"),
    );
  await row(`${name.replace("N", "n")}, N copies`, 2000, given(copies, readTranscript));
}
