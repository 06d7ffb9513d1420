// Times fit beside LangChain's trimMessages, whose counter remembers each message.
import assert from "node:assert/strict";
import { AIMessage, HumanMessage, SystemMessage, ToolMessage, trimMessages } from "@langchain/core/messages";
import { count, createWindow } from "ctxscope";
import { countTokens } from "gpt-tokenizer";
import { events, FORMATS, messagesOf } from "../support/conversations.js";
import { quantile } from "../support/project.js";

const APPENDS = 60;

function history(seed, length) {
  const messages = events(seed, length, { resultWords: 650, images: false }).flatMap((event) =>
    messagesOf(FORMATS.chat, event),
  );
  return [...FORMATS.chat.request().messages, ...messages];
}

function asLangChain({ role, content, tool_calls = [], tool_call_id }, index) {
  const calls = tool_calls.map(({ id, function: { name, arguments: json } }) => ({
    id,
    name,
    args: JSON.parse(json),
  }));
  const Message = { system: SystemMessage, user: HumanMessage, assistant: AIMessage, tool: ToolMessage }[
    role
  ];
  return new Message({ id: String(index), content: content ?? "", tool_calls: calls, tool_call_id });
}

/** By ID, the cheapest key that there is; it would miss a message changed in place. */
function memoisedTrimmer(maxTokens) {
  const sizes = new Map();
  const size = (message) => {
    if (!sizes.has(message.id))
      sizes.set(message.id, 4 + countTokens(message.text + JSON.stringify(message.tool_calls ?? "")));
    return sizes.get(message.id);
  };
  const tokenCounter = (list) => list.reduce((total, message) => total + size(message), 0);
  return (messages) =>
    trimMessages(messages, {
      maxTokens,
      tokenCounter,
      strategy: "last",
      includeSystem: true,
      startOn: ["human", "ai"],
    });
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Each call's history is the last one's and one more step. The first round warms both sides up. */
async function round(seed, length, budget) {
  const all = history(seed, length);
  const theirs = all.map(asLangChain);
  const ends = [...all.keys()]
    .filter((end) => end >= length && all[end].role === "assistant")
    .slice(0, APPENDS + 1);
  const [window, trim] = [await createWindow({ budget }), memoisedTrimmer(budget)];
  const times = [];
  for (const end of ends) {
    const [request, messages] = [
      { ...FORMATS.chat.request(), messages: all.slice(0, end) },
      theirs.slice(0, end),
    ];
    times.push([
      await timed(async () => assert.ok((await window.fit(request)).after <= budget)),
      await timed(() => trim(messages)),
    ]);
  }
  return {
    tokens: (await count(all.slice(0, length), { model: "gpt-4o" })).total,
    cold: times[0],
    warm: times.slice(1),
  };
}

function line(name, times) {
  const [ours, peer] = [0, 1].map((side) =>
    quantile(
      times.map((pair) => pair[side]),
      0.5,
    ),
  );
  const [ourMean, peerMean] = [0, 1].map(
    (side) => times.reduce((sum, pair) => sum + pair[side], 0) / times.length,
  );
  console.log(
    `    ${name}: ${ours.toFixed(2)} ms against ${peer.toFixed(2)} ms, ${(peer / ours).toFixed(1)}x (means ${(peerMean / ourMean).toFixed(1)}x)`,
  );
}

console.log("\nfit against trimMessages with a memoised counter");
for (const [length, budget] of [
  [600, 60_000],
  [600, 100_000],
  [600, 250_000],
  [150, 20_000],
  [6_000, 100_000],
]) {
  const rounds = [];
  for (let seed = 1; seed <= (length > 1_000 ? 2 : 6); seed++) rounds.push(await round(seed, length, budget));
  console.log(
    `  ${length} messages, ${Math.round(rounds[1].tokens / 1000)}k tokens, a budget of ${budget / 1000}k`,
  );
  line(
    "after an append",
    rounds.slice(1).flatMap(({ warm }) => warm),
  );
  line(
    "from cold",
    rounds.slice(1).map(({ cold }) => cold),
  );
}
