// A provider on loopback that refuses invalid requests, bills by the cache rules with a count of its own, and plays
// a model that calls `lookup` until a task's last step.
import { createHash } from "node:crypto";
import { json } from "node:stream/consumers";
import { countTokens } from "gpt-tokenizer";
import { listen } from "./browser.js";
import { prefixHash } from "./conversations.js";
import { bindingChecker, faultsOf } from "./validity.js";

const [MINIMUM, LOOK_BACK] = [1024, 20];
const UNSEEN = /^(cache_control|signature|thoughtSignature|encrypted_content|id|type|role|\w+_id)$/;
const withoutMarkers = (key, value) => (key === "cache_control" ? undefined : value);
const sizes = new Map();

function tokensOf(block) {
  const texts = [];
  const spelled = JSON.stringify(block, (key, value) => {
    if (typeof value === "string" && !UNSEEN.test(key)) texts.push(value);
    return withoutMarkers(key, value);
  });
  if (!sizes.has(spelled)) sizes.set(spelled, 8 + countTokens(texts.join(" ")));
  return sizes.get(spelled);
}

const event = (data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/** For each API: its error for a long prompt, and a reply as one body and as a stream. */
const APIS = {
  anthropic: {
    tooLong: (tokens, limit) => `prompt is too long: ${tokens} tokens > ${limit} maximum`,
    reply({ id, call, text }, { input, read, written }, request) {
      const thinking = {
        type: "thinking",
        thinking: "One more.",
        signature: `${prefixHash(request, request.messages)}#${id}`,
      };
      const content = [
        thinking,
        call
          ? { type: "tool_use", id: `toolu_${id}`, name: call.name, input: call.input }
          : { type: "text", text },
      ];
      const usage = {
        input_tokens: input - read - written,
        cache_read_input_tokens: read,
        cache_creation_input_tokens: written,
        output_tokens: 30,
      };
      const stop = { stop_reason: call ? "tool_use" : "end_turn", stop_sequence: null };
      const body = {
        id: `msg_${id}`,
        type: "message",
        role: "assistant",
        model: request.model,
        content,
        ...stop,
        usage,
      };
      const streamed = [
        [
          { ...thinking, thinking: "", signature: "" },
          [
            { type: "thinking_delta", thinking: thinking.thinking },
            { type: "signature_delta", signature: thinking.signature },
          ],
        ],
        call
          ? [
              { ...content[1], input: {} },
              halves(JSON.stringify(call.input)).map((partial_json) => ({
                type: "input_json_delta",
                partial_json,
              })),
            ]
          : [{ type: "text", text: "" }, halves(text).map((half) => ({ type: "text_delta", text: half }))],
      ];
      return [
        body,
        [
          {
            type: "message_start",
            message: { ...body, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
          },
          ...streamed.flatMap(([content_block, deltas], index) => [
            { type: "content_block_start", index, content_block },
            ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
            { type: "content_block_stop", index },
          ]),
          { type: "message_delta", delta: stop, usage: { output_tokens: 30 } },
          { type: "message_stop" },
        ],
      ];
    },
  },
  chat: {
    tooLong: (tokens, limit) =>
      `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
    reply({ id, call, text }, { input, read }, { model }) {
      const listed = (given) => [
        { index: 0, id: `call_${id}`, type: "function", function: { name: call.name, arguments: given } },
      ];
      const [first, second] = halves(call ? JSON.stringify(call.input) : text);
      const usage = {
        prompt_tokens: input,
        completion_tokens: 30,
        prompt_tokens_details: { cached_tokens: read },
      };
      const message = {
        role: "assistant",
        ...(call ? { content: null, tool_calls: listed(first + second) } : { content: text }),
      };
      const [head, finish_reason] = [{ id: `chatcmpl-${id}`, model }, call ? "tool_calls" : "stop"];
      const deltas = call
        ? [{ tool_calls: listed(first) }, { tool_calls: [{ index: 0, function: { arguments: second } }] }]
        : [{ content: first }, { content: second }];
      return [
        { ...head, choices: [{ index: 0, message, finish_reason }], usage },
        [
          ...deltas.map((delta) => ({
            ...head,
            choices: [{ index: 0, delta: { role: "assistant", ...delta } }],
          })),
          { ...head, choices: [{ index: 0, delta: {}, finish_reason }], usage },
        ],
      ];
    },
  },
  responses: {
    tooLong: () =>
      "Your input exceeds the context window of this model. Please adjust your input and try again.",
    reply({ id, step, call, text }, { input, read }, { model }) {
      const output = [
        { type: "reasoning", id: `rs_${step}`, summary: [], encrypted_content: "A".repeat(900) },
        call
          ? {
              type: "function_call",
              id: `fc_${step}_r`,
              call_id: `call_${id}`,
              name: call.name,
              arguments: JSON.stringify(call.input),
            }
          : {
              type: "message",
              id: `msg_${step}_r`,
              role: "assistant",
              content: [{ type: "output_text", text }],
            },
      ];
      const usage = { input_tokens: input, input_tokens_details: { cached_tokens: read }, output_tokens: 30 };
      const response = { id: `resp_${id}`, object: "response", model, output, usage };
      return [
        response,
        [
          { type: "response.created", response: { ...response, output: [], usage: null } },
          { type: "response.completed", response },
        ],
      ];
    },
  },
  gemini: {
    tooLong: (tokens, limit) =>
      `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`,
    reply({ call, text }, { input, read }) {
      const parts = [
        call ? { functionCall: { name: call.name, args: call.input }, thoughtSignature: "c2ln" } : { text },
      ];
      const usageMetadata = {
        promptTokenCount: input,
        cachedContentTokenCount: read,
        candidatesTokenCount: 30,
      };
      const body = {
        candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
        usageMetadata,
        modelVersion: "gemini-3.5-flash",
      };
      return [body, [body]];
    },
  },
};

function apiOf(url) {
  if (url.includes("enerateContent")) return "gemini";
  return { messages: "anthropic", completions: "chat", responses: "responses" }[
    url.split("?")[0].split("/").at(-1)
  ];
}

function bill(api, body, cache) {
  const history = body.messages ?? body.input ?? body.contents;
  const inBlocks = ({ role, content }) =>
    (typeof content === "string" ? [{ type: "text", text: content }] : content).map((block) => ({
      role,
      ...block,
    }));
  const system = body.system ?? body.instructions ?? body.systemInstruction ?? [];
  const blocks = [body.tools ?? [], system, api === "anthropic" ? history.flatMap(inBlocks) : history].flat();
  let [hash, input] = ["", 0];
  const prefixes = blocks.map((block, index) => ({
    hash: (hash = createHash("sha1")
      .update(hash + JSON.stringify(block, withoutMarkers))
      .digest("hex")),
    tokens: (input += tokensOf(block)),
    isMarked:
      api !== "anthropic" || !!block.cache_control || (!!body.cache_control && index === blocks.length - 1),
  }));
  const marked = prefixes.filter(({ isMarked, tokens }) => isMarked && tokens >= MINIMUM);
  const isInReach = (_, index) => prefixes.slice(index, index + LOOK_BACK).some(({ isMarked }) => isMarked);
  const read = prefixes.filter(isInReach).findLast((prefix) => cache.has(prefix.hash))?.tokens ?? 0;
  return {
    input,
    read,
    written: api === "anthropic" ? Math.max(0, (marked.at(-1)?.tokens ?? 0) - read) : 0,
    keep: () => marked.forEach((prefix) => cache.add(prefix.hash)),
  };
}

/** `limit` may be lowered at any time. `play` may return another `{name, input}` for a step to call. */
export async function strictProvider({ limit = Infinity, play = () => undefined } = {}) {
  const [cache, checkers] = [new Set(), new Map()];
  const state = { limit, calls: [], faults: [], tooLong: 0 };
  const server = await listen(async (request, response) => {
    const [api, body] = [apiOf(request.url), await json(request)];
    const spelled = JSON.stringify(body);
    const refuse = (message) =>
      response
        .writeHead(400, { "content-type": "application/json" })
        .end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
    const [, user, last] = /I am (\w+)\. Take (\d+) steps/.exec(spelled) ?? [];
    if (!checkers.has(user)) checkers.set(user, bindingChecker());
    const faults = [...faultsOf[api](body), ...(user ? [] : ["the task is gone"])];
    if (api === "anthropic" && faults.length === 0) faults.push(...checkers.get(user)(body));
    if (faults.length > 0) return (state.faults.push(...faults), refuse(faults[0]));
    const billed = bill(api, body, cache);
    if (billed.input > state.limit)
      return (state.tooLong++, refuse(APIS[api].tooLong(billed.input, state.limit)));
    billed.keep();

    const step =
      Math.max(-1, ...Array.from(spelled.matchAll(/"step\\?":(\d+)/g), (found) => Number(found[1]))) + 1;
    const { name = "lookup", input } = play(step, spelled, user) ?? {};
    const id = `${user}_${String(step).padStart(10, "0")}`;
    const [whole, events] = APIS[api].reply(
      { id, step, text: `Done, ${user}.`, call: step < last && { name, input: { ...input, step } } },
      billed,
      body,
    );
    state.calls.push({ user, step, body, headers: request.headers, ...billed });
    if (!body.stream && !request.url.includes("stream"))
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(whole));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const data of events) response.write(event(data));
    return response.end(api === "chat" ? "data: [DONE]\n\n" : "");
  });
  return Object.assign(state, server);
}
