// Requests that are long enough to be cached, and logs of them.
import { text, toolResult, toolUse } from "./fixtures.js";
import { jsonLines } from "./project.js";

export const RULES = "Answer from the handbook, and say so when it is silent. ".repeat(150);
export const MARKER = { type: "ephemeral" };

/** A tool loop after `steps` calls, with a breakpoint on its last block. */
export function anthropicRequest(steps, marker = MARKER) {
  const messages = [{ role: "user", content: [text("Check the orders.")] }];
  for (let step = 0; step < steps; step++) {
    messages.push(
      { role: "assistant", content: [toolUse(`t${step}`, "find", { order: step })] },
      {
        role: "user",
        content: [toolResult(`t${step}`, `Order ${step} was shipped on time and has been paid in full.`)],
      },
    );
  }
  if (marker) messages.at(-1).content[0].cache_control = marker;
  const tools = [{ name: "find", description: "Finds an order.", input_schema: { type: "object" } }];
  return { model: "claude-sonnet-4-6", max_tokens: 100, tools, system: [text(RULES)], messages };
}

export const at = (seconds) => new Date(Date.UTC(2026, 10, 1, 0, 0, 0, seconds * 1000)).toISOString();

/** A log of that loop, ten seconds a call. `edit` changes each request, and `bill` gives its read and write. */
export function cachedLoop(calls, edit = () => {}, bill = () => undefined) {
  const entry = (_, index) => {
    const request = anthropicRequest(index);
    edit(request, index);
    const [read, write] = bill(index) ?? [];
    const usage = bill(index) && {
      input_tokens: 3,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: write,
      output_tokens: 0,
    };
    return { timestamp: at(10 * index), request, response: { usage } };
  };
  return jsonLines(Array.from({ length: calls }, entry));
}
