// Tool loops whose bills follow from their content, so that a change to the content has a known price.
import { count } from "ctxscope";
import { prose } from "./conversations.js";
import { text, toolResult, toolUse } from "./fixtures.js";
import { jsonLines, seeded } from "./project.js";
import { at, MARKER, RULES } from "./requests.js";

export const words = (seed, length) => prose(seeded(seed), length);

/** Each step is `[tool, input, result]`. A call reads what the one before sent, unless `isLost` says otherwise. */
export async function billedLoop(steps, { seconds = 10, isLost = () => false } = {}) {
  const defined = [...new Set(steps.map(([name]) => name))].map((name) => ({
    name,
    input_schema: { type: "object" },
  }));
  const [messages, log] = [[{ role: "user", content: [text("Tidy the project. Never touch vendor/.")] }], []];
  let cached = 0;
  for (let index = 0; index <= steps.length; index++) {
    const request = structuredClone({
      model: "claude-sonnet-4-6",
      tools: defined,
      system: RULES,
      messages,
    });
    request.messages.at(-1).content[0].cache_control = MARKER;
    const [{ total }, read] = [await count(request), isLost(index) ? 0 : cached];
    const usage = {
      input_tokens: 0,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: total - read,
      output_tokens: 30,
    };
    log.push({ timestamp: at(seconds * index), request, response: { id: `m${index}`, usage } });
    const [name, input, result] = steps[index] ?? [];
    messages.push(
      { role: "assistant", content: [toolUse(`t${index}`, name, input)] },
      { role: "user", content: [toolResult(`t${index}`, result)] },
    );
    cached = total;
  }
  return jsonLines(log);
}

export const smallSteps = (length) =>
  Array.from({ length }, (_, index) => ["Grep", { pattern: `p${index}` }, words(index + 100, 12)]);
