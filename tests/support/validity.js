// The providers' rules for a valid request, written from their documentation and apart from the trimmer. Each
// function returns the faults that it finds.
import { prefixHash } from "./conversations.js";

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const same = (a, b) => JSON.stringify(a.toSorted()) === JSON.stringify(b.toSorted());
const isBlank = (text) => text?.trim() === "";

function* anthropic({ messages, tools = [] }) {
  if (messages[0].role !== "user") yield "the first message is not the user's";
  if (messages.at(-1).role === "assistant") yield "it ends in a prefill";
  const ids = (message, type, key) =>
    blocksOf(message ?? { content: [] })
      .filter((block) => block.type === type)
      .map((block) => block[key]);
  const used = messages.flatMap((message) => ids(message, "tool_use", "id"));
  if (new Set(used).size < used.length) yield "a tool_use ID repeats";
  for (const [index, message] of messages.entries()) {
    const blocks = blocksOf(message);
    if (blocks.length === 0 || blocks.some((block) => isBlank(block.text))) yield `message ${index} is empty`;
    if (!same(ids(messages[index - 1], "tool_use", "id"), ids(message, "tool_result", "tool_use_id")))
      yield `message ${index} does not answer the calls before it`;
    const isResult = blocks.map((block) => block.type === "tool_result");
    if (isResult.includes(false) && isResult.lastIndexOf(true) > isResult.indexOf(false))
      yield `message ${index} has text before a result`;
    if (
      message.role === "system" &&
      (messages[index - 1].role !== "user" ||
        (messages[index + 1] ?? { role: "assistant" }).role !== "assistant")
    )
      yield `system message ${index} is out of place`;
  }
  if (tools.length > 0 && tools.every((tool) => tool.defer_loading)) yield "all tools are deferred";
  if (tools.some((tool) => tool.defer_loading && tool.cache_control)) yield "a deferred tool has a marker";
}

function* chat({ messages }) {
  let open = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (!open.includes(message.tool_call_id)) yield `message ${index} is an orphan result`;
      open = open.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (open.length > 0) yield `calls before message ${index} are unanswered`;
    if (message.tool_calls?.length === 0 || message.content?.length === 0) yield `message ${index} is empty`;
    open = message.tool_calls?.map((call) => call.id) ?? [];
  }
  if (open.length > 0) yield "the last calls are unanswered";
}

/** In these tests an item's ID ends in its reply's number, and then `_r` if that reply has reasoning. */
function* responses({ input }) {
  const ids = (type) => input.filter((item) => item.type === type).map((item) => item.call_id);
  if (!same(ids("function_call"), ids("function_call_output"))) yield "calls and outputs do not pair up";
  for (const [index, item] of input.entries()) {
    const reply = /_(\d+)_r$/.exec(item.id ?? "")?.[1];
    if (reply && !input.slice(0, index).some((earlier) => earlier.id === `rs_${reply}`))
      yield `item ${index} lacks its reasoning`;
    if (item.type === "reasoning" && !input[index + 1]?.id?.endsWith(`${item.id.slice(2)}_r`))
      yield `reasoning ${index} lacks what followed it`;
    if (item.content?.length === 0) yield `item ${index} is empty`;
  }
}

function* gemini({ contents }) {
  const names = (turn, key) => (turn?.parts ?? []).filter((part) => part[key]).map((part) => part[key].name);
  for (const [index, turn] of contents.entries()) {
    if (!turn.parts?.length) yield `turn ${index} is empty`;
    if (names(contents[index - 1], "functionCall").join() !== names(turn, "functionResponse").join())
      yield `turn ${index} does not answer the calls before it`;
    const call = turn.parts.find((part) => part.functionCall);
    if (call && contents[index - 1]?.role !== "user") yield `call turn ${index} follows no user turn`;
    if (call && !call.thoughtSignature) yield `turn ${index} lacks its signature`;
    if (
      turn.parts.some((part) => part.functionResponse && typeof part.functionResponse.response !== "object")
    )
      yield `turn ${index} has a response that is no object`;
  }
}

export const faultsOf = Object.fromEntries(
  Object.entries({ anthropic, chat, responses, gemini }).map(([name, check]) => [
    name,
    (request) => [...check(request)],
  ]),
);

/** Checks one conversation's requests in turn, as a model that binds thinking to its prefix would. */
export function bindingChecker() {
  const [stripped, before] = [new Set(), new Map()];
  let last = [];
  return (request) => {
    const [faults, now] = [[], []];
    for (const [index, message] of request.messages.entries()) {
      for (const { signature } of blocksOf(message).filter((block) => block.type === "thinking")) {
        if (!signature.startsWith(prefixHash(request, request.messages.slice(0, index))))
          faults.push(`thinking ${index} is bound to another prefix`);
        if (stripped.has(signature)) faults.push(`thinking ${index} was stripped before`);
        if (!before.has(signature)) before.set(signature, last.at(-1));
        if (now.length > 0 && before.get(signature) !== now.at(-1))
          faults.push(`the run of thinking is broken at ${index}`);
        now.push(signature);
      }
    }
    for (const signature of last.filter((old) => !now.includes(old))) stripped.add(signature);
    last = now;
    return faults;
  };
}
