// How close our counts come to what providers billed, on the recordings in ../shared.
import { join } from "node:path";
import { count, readTranscript } from "ctxscope";
import { quantile, readLines, SHARED, sum } from "./project.js";

export const APIS = ["anthropic", "openai-chat", "openai-responses", "gemini"];

/** A third of the recordings, by an FNV-1a hash of their names. No framing rule may be fitted to these. */
function isHeldOut({ source }) {
  const hash = Buffer.from(source.split("#")[0]).reduce(
    (state, byte) => Math.imul(state ^ byte, 0x01000193),
    0x811c9dc5,
  );
  return (hash >>> 0) % 3 === 0;
}

function billedInput(usage) {
  const cached = (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
  return usage.prompt_tokens ?? usage.promptTokenCount ?? usage.input_tokens + cached;
}

function spread(errors) {
  return { samples: errors.length, median: quantile(errors, 0.5), p90: quantile(errors, 0.9) };
}

/** `nameVertex` says which Gemini requests went to Vertex AI, as their sender would know. Only it reports `trafficType`. */
export async function requestErrors(api, nameVertex = false) {
  const recordings = readLines(join(SHARED, `corpus/ground-truth/${api}.jsonl`));
  const errors = [];
  for (const { request, model, usage } of recordings.filter(
    (each) => each.flags.length === 0 && isHeldOut(each),
  )) {
    const { total } = await count(request, {
      model: nameVertex && usage.trafficType ? `vertex_ai/${model}` : model,
    });
    if (billedInput(usage) > 0) errors.push(Math.abs(total / billedInput(usage) - 1));
  }
  return { ...spread(errors), exact: errors.filter((error) => error === 0).length / errors.length };
}

/** How the growth of `counted` from call to call compares with the billed growth. */
export async function growthErrors(path) {
  const { calls } = await readTranscript(path, { subagents: [] });
  const steps = calls.flatMap((call, index) => {
    const before = calls.slice(0, index).findLast((earlier) => earlier.thread === call.thread);
    return before
      ? [
          {
            billed: call.usage.inputTokens - before.usage.inputTokens,
            counted: call.counted - before.counted,
          },
        ]
      : [];
  });
  const errors = steps
    .filter((step) => step.billed !== 0)
    .map((step) => Math.abs(step.counted / step.billed - 1));
  const rises = steps.filter((step) => step.billed > 0);
  return {
    ...spread(errors),
    errors,
    drift: sum(rises.map((step) => step.counted)) / sum(rises.map((step) => step.billed)) - 1,
  };
}
