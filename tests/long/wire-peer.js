// The same for a log of requests: parse each line, count each distinct block once, and find the first that differs.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { countTokens } from "gpt-tokenizer";

const sizes = new Map();
const sizeOf = (block) => sizes.get(block) ?? sizes.set(block, countTokens(block)).get(block);
const unmarked = (block) =>
  JSON.stringify(block.cache_control ? { ...block, cache_control: undefined } : block);

let [previous, tokens, avoidableBreaks] = [[], 0, 0];
for await (const line of createInterface({ input: createReadStream(process.argv[2]) })) {
  const { tools, system, messages } = JSON.parse(line);
  const blocks = [...tools, ...system, ...messages.flatMap((message) => message.content)].map(unmarked);
  for (const block of blocks) tokens += sizeOf(block);
  if (previous.some((block, index) => block !== blocks[index])) avoidableBreaks++;
  previous = blocks;
}
console.log(JSON.stringify({ cache: { avoidableBreaks }, tokens }));
