// What a JavaScript developer would write: parse each line, and count each block of each message once.
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { countTokens } from "gpt-tokenizer";

const options = { disallowedSpecial: new Set() };
const partsOf = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));
const textOf = (part) =>
  part.text ?? part.thinking ?? JSON.stringify(part.input) ?? partsOf(part.content).map(textOf).join("");

const billed = new Map();
let tokens = 0;
for await (const line of createInterface({ input: createReadStream(process.argv[2]) })) {
  const { message } = JSON.parse(line);
  for (const part of partsOf(message?.content)) tokens += countTokens(textOf(part), options);
  if (message?.usage && message.model !== "<synthetic>") billed.set(message.id, message.usage);
}
console.log(JSON.stringify({ totals: { calls: billed.size }, tokens }));
