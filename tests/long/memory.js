// Prints the heap and the engine's memory after each fifth of many calls, which 1,000 windows make at once.
// Usage: CALLS=100000 node --expose-gc tests/long/memory.js
import { count, createWindow } from "ctxscope";
import { FORMATS, loop } from "../support/conversations.js";

const [WINDOWS, STAGES, calls] = [1000, 5, Number(process.env.CALLS ?? 10_000)];
const windows = await Promise.all(Array.from({ length: WINDOWS }, () => createWindow({ budget: 1500 })));
const [start, megabytes] = [loop(FORMATS.anthropic, 6), []];
let made = 0;

async function call(window) {
  const request = {
    ...start,
    messages: [{ role: "user", content: `Task ${made++}` }, ...start.messages.slice(1)],
  };
  const fitted = await window.fit(request);
  window.observe(fitted, { input_tokens: (await count(fitted.request)).total });
}

for (let stage = 0; stage < STAGES; stage++) {
  for (let round = 0; round < calls / WINDOWS / STAGES; round++) await Promise.all(windows.map(call));
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  megabytes.push(Math.round((heapUsed + external) / 1e6));
}
console.log(JSON.stringify({ calls: made, megabytes }));
