// One made-up conversation, as each format would log it: a question, a tool call, its result, and an answer.
import { gzipSync } from "node:zlib";
import { stringify } from "yaml";
import { chatTool, SECRET, text, toolResult, toolUse } from "./fixtures.js";
import { jsonLines } from "./project.js";
import { at } from "./requests.js";

const [QUESTION, RESULT, ANSWER] = ["Où est la clé?", "It is under the mat. ".repeat(20), "Under the mat."];
const [MODEL, ID, ARGUMENTS] = ["gpt-4o", "call_0123456789ab", { id: "key" }];
/** Of the two calls: the whole input, the part of it that was read, and the output. */
const BILLS = [
  [2_000, 0, 30],
  [2_200, 1_920, 10],
];

const json = JSON.stringify;
const both = (write) =>
  BILLS.map(([input, read, output], index) =>
    write({ input, read, output, index, time: at(index * 10 + 5) }),
  );
const ms = (time) => Date.parse(time);
const tools = [chatTool("find")];
const call = { id: ID, type: "function", function: { name: "find", arguments: json(ARGUMENTS) } };
const chat = [
  { role: "user", content: QUESTION },
  { role: "assistant", content: null, tool_calls: [call] },
  { role: "tool", tool_call_id: ID, content: RESULT },
  { role: "assistant", content: ANSWER },
];
const modelMessages = [
  { role: "user", content: [text(QUESTION)] },
  { role: "assistant", content: [{ type: "tool-call", toolCallId: ID, toolName: "find", input: ARGUMENTS }] },
  {
    role: "tool",
    content: [
      { type: "tool-result", toolCallId: ID, toolName: "find", output: { type: "text", value: RESULT } },
    ],
  },
  { role: "assistant", content: ANSWER },
];
const sent = (index, messages = chat) => messages.slice(0, 1 + 2 * index);
const exchanges = both(({ input, read, output, index, time }) => ({
  time,
  request: { model: MODEL, tools, messages: sent(index) },
  response: {
    id: `r${index}`,
    choices: [{ message: chat[1 + 2 * index] }],
    usage: {
      prompt_tokens: input,
      prompt_tokens_details: { cached_tokens: read },
      completion_tokens: output,
    },
  },
}));
const url = `https://api.example/v1/chat/completions?key=${SECRET}`;
const headers = [{ name: "authorization", value: `Bearer ${SECRET}` }];

const geminiReplies = both(({ input, read, output, index, time }) => ({
  id: `g${index}`,
  timestamp: time,
  type: "gemini",
  model: MODEL,
  content: index ? ANSWER : "",
  tokens: { input, cached: read, output: output - 4, thoughts: 4 },
  ...(!index && {
    toolCalls: [
      {
        id: ID,
        name: "find",
        args: ARGUMENTS,
        result: [{ functionResponse: { id: ID, name: "find", response: { output: RESULT } } }],
      },
    ],
  }),
}));
const geminiStart = [
  { sessionId: "s", projectHash: "p" },
  { id: "u", timestamp: at(0), type: "user", content: [{ text: QUESTION }] },
];
const piReplies = both(({ input, read, output, index }) => ({
  role: "assistant",
  model: MODEL,
  content: [index ? text(ANSWER) : { type: "toolCall", id: ID, name: "find", arguments: ARGUMENTS }],
  usage: { input: input - read, cacheRead: read, cacheWrite: 0, output },
}));
const clineReplies = both(({ input, read, output, index, time }) => ({
  role: "assistant",
  ts: ms(time),
  modelInfo: { id: `openai/${MODEL}` },
  content: [index ? text(ANSWER) : toolUse(ID, "find", ARGUMENTS)],
  metrics: { inputTokens: input, cacheReadTokens: read, outputTokens: output },
}));
const langchainReplies = both(({ input, read, output, index }) => ({
  content: index ? ANSWER : "",
  tool_calls: index ? [] : [{ id: ID, name: "find", args: ARGUMENTS }],
  response_metadata: { model_name: MODEL },
  usage_metadata: { input_tokens: input, output_tokens: output, input_token_details: { cache_read: read } },
}));
const langchain = [
  ["Human", { content: QUESTION }],
  ["AI", langchainReplies[0]],
  ["Tool", { tool_call_id: ID, content: RESULT }],
  ["AI", langchainReplies[1]],
];

/** Each call has a wrapper that repeats its usage, and the spans are in reverse. */
function spans(attributesOf, spanOf) {
  const of = (bill) => [
    spanOf(`w${bill.index}`, "root", bill.time, attributesOf(bill)),
    spanOf(`s${bill.index}`, `w${bill.index}`, bill.time, attributesOf(bill)),
  ];
  return [spanOf("root", undefined, at(0), {}), ...both(of).flat()].toReversed();
}
const dotted = (value, path) =>
  typeof value === "object" && value
    ? Object.entries(value).flatMap(([key, inner]) => dotted(inner, `${path}.${key}`))
    : value === null
      ? []
      : [[path, value]];
const typed = (value) => (typeof value === "number" ? { intValue: String(value) } : { stringValue: value });
const otlpSpan = (spanId, parentSpanId, time, attributes) => ({
  traceId: "t",
  spanId,
  parentSpanId,
  startTimeUnixNano: `${ms(time)}000000`,
  attributes: Object.entries(attributes).map(([key, value]) => ({ key, value: typed(value) })),
});
const jaegerSpan = (spanID, parent, time, attributes) => ({
  traceID: "t",
  spanID,
  references: parent ? [{ spanID: parent }] : [],
  startTime: ms(time) * 1000,
  tags: Object.entries(attributes).map(([key, value]) => ({ key, value })),
});
const genAiUsage = ({ input, read, output }) => ({
  "gen_ai.request.model": MODEL,
  "gen_ai.usage.input_tokens": input,
  "gen_ai.usage.cache_read.input_tokens": read,
  "gen_ai.usage.output_tokens": output,
});
const parts = [
  { role: "user", parts: [{ type: "text", content: QUESTION }] },
  { role: "assistant", parts: [{ type: "tool_call", id: ID, name: "find", arguments: ARGUMENTS }] },
  { role: "tool", parts: [{ type: "tool_call_response", id: ID, response: RESULT }] },
];
const flatCall = (message) => ({
  ...message,
  tool_calls: message.tool_calls?.map(({ id, function: named }) => ({ id, ...named })) ?? null,
});
const inferenceMessage = (message) => ({
  message: { ...message, tool_calls: message.tool_calls?.map((tool_call) => ({ tool_call })) ?? null },
});
const event = (kind, index, fields) => ({
  kind,
  id: `e${index}`,
  timestamp: at(index).slice(0, 19),
  ...fields,
});

/** By name: a value, a list of lines or a text. */
export const SAMPLES = {
  "Gemini CLI, whole": {
    value: { ...geminiStart[0], messages: [geminiStart[1], ...geminiReplies] },
  },
  "Gemini CLI, journal": {
    lines: [
      ...geminiStart,
      { ...geminiReplies[0], toolCalls: undefined },
      geminiReplies[0],
      { id: "v", type: "user", content: geminiReplies[0].toolCalls[0].result },
      geminiReplies[1],
    ],
  },
  pi: {
    lines: [
      { type: "session", id: "s", cwd: "/" },
      ...[
        chat[0],
        piReplies[0],
        { role: "toolResult", toolCallId: ID, toolName: "find", content: [text(RESULT)] },
        piReplies[1],
      ].map((message, index) => ({
        type: "message",
        id: `m${index}`,
        parentId: index ? `m${index - 1}` : null,
        timestamp: at(index),
        message,
      })),
    ],
  },
  opencode: {
    value: {
      info: { id: "ses_1" },
      messages: [
        { info: { role: "user" }, parts: [text(QUESTION)] },
        ...both(({ input, read, output, index, time }) => {
          const tokens = { input: input - read, output: output - 4, reasoning: 4, cache: { read, write: 0 } };
          const part = index
            ? text(ANSWER)
            : { type: "tool", tool: "find", callID: ID, state: { input: ARGUMENTS, output: RESULT } };
          return {
            info: { role: "assistant", modelID: MODEL, time: { created: ms(time) }, tokens },
            parts: [part, { type: "step-finish", tokens }, { type: "patch" }],
          };
        }),
      ],
    },
  },
  Cline: {
    value: {
      version: 1,
      sessionId: "s",
      messages: [
        chat[0],
        clineReplies[0],
        { role: "user", content: [toolResult(ID, RESULT)] },
        clineReplies[1],
      ],
    },
  },
  ATIF: {
    value: {
      schema_version: "ATIF-v1.7",
      agent: { model_name: MODEL },
      steps: [
        { source: "user", message: QUESTION },
        ...both(({ input, read, output, index }) => ({
          source: "agent",
          message: index ? ANSWER : "",
          metrics: { prompt_tokens: input, cached_tokens: read, completion_tokens: output },
          ...(!index && {
            tool_calls: [{ tool_call_id: ID, function_name: "find", arguments: ARGUMENTS }],
            observation: { results: [{ source_call_id: ID, content: RESULT }] },
          }),
        })),
      ],
    },
  },
  HAR: {
    value: {
      log: {
        entries: [
          {
            request: { url: "https://chat.example/save", postData: { text: json({ messages: chat }) } },
            response: { status: 200 },
          },
          ...exchanges.map(({ time, request, response }, index) => ({
            startedDateTime: time,
            request: {
              url,
              headers,
              cookies: [{ name: "session", value: SECRET }],
              postData: { text: json(request) },
            },
            response: {
              status: 200,
              content: index ? { text: btoa(json(response)), encoding: "base64" } : { text: json(response) },
            },
          })),
        ],
      },
    },
  },
  VCR: {
    text: stringify(
      {
        interactions: exchanges.map(({ request, response }) => ({
          request: { uri: url, headers, body: json(request) },
          response: { status: { code: 200 }, body: { string: gzipSync(json(response)) } },
        })),
      },
      { schema: "yaml-1.1" },
    ),
  },
  httpmock: {
    text: exchanges
      .map(
        ({ request, response }) =>
          `when:\n  path: /v1/chat/completions\n  body: ${json(json(request))}\nthen:\n  status: 200\n  body: ${json(json(response))}\n`,
      )
      .join("---\n"),
  },
  pairs: {
    lines: exchanges.map(({ time, ...pair }) => ({ timestamp: time, ...pair })),
  },
  Langfuse: {
    value: {
      trace: { id: "t" },
      observations: spans(
        ({ input, read, output, index }) => ({
          type: "GENERATION",
          model: MODEL,
          input: json(sent(index)),
          output: chat[1 + 2 * index],
          usageDetails: { input: input - read, input_cache_read: read, output, total: input + output },
        }),
        (id, parentObservationId, startTime, fields) => ({
          id,
          parentObservationId,
          startTime,
          type: "SPAN",
          ...fields,
        }),
      ),
    },
  },
  "gen_ai in OTLP": {
    lines: spans(
      (bill) => ({ ...genAiUsage(bill), "gen_ai.input.messages": json(sent(bill.index, parts)) }),
      otlpSpan,
    ).map((span) => ({ resourceSpans: [{ scopeSpans: [{ spans: [span] }] }] })),
  },
  "older gen_ai in Tempo": {
    value: {
      batches: [
        {
          instrumentationLibrarySpans: [
            {
              spans: spans(
                (bill) => ({
                  ...genAiUsage(bill),
                  ...Object.fromEntries(dotted(sent(bill.index).map(flatCall), "gen_ai.prompt")),
                }),
                otlpSpan,
              ),
            },
          ],
        },
      ],
    },
  },
  "OpenInference in Jaeger": {
    value: {
      data: [
        {
          spans: spans(
            ({ input, read, output, index }) =>
              Object.fromEntries(
                dotted(
                  {
                    model_name: MODEL,
                    token_count: { prompt: input, completion: output, prompt_details: { cache_read: read } },
                    input_messages: sent(index).map(inferenceMessage),
                  },
                  "llm",
                ),
              ),
            jaegerSpan,
          ),
        },
      ],
    },
  },
  "Vercel spans": {
    value: both(({ input, read, output, index, time }) =>
      ["ai.generateText", "ai.generateText.doGenerate"].map((name) => ({
        spanContext: { spanId: name + index },
        startTime: [ms(time) / 1000, 0],
        attributes: {
          "ai.operationId": name,
          "ai.model.id": MODEL,
          "ai.prompt.messages": json(sent(index, modelMessages)),
          "ai.usage.inputTokens": input,
          "ai.usage.cachedInputTokens": read,
          "ai.usage.outputTokens": output,
        },
      })),
    ).flat(),
  },
  "LangChain, serialised": {
    value: langchain.map(([name, kwargs]) => ({
      lc: 1,
      type: "constructor",
      id: ["langchain_core", "messages", `${name}Message`],
      kwargs,
    })),
  },
  "LangChain, stored": {
    value: { messages: langchain.map(([name, data]) => ({ type: name.toLowerCase(), data })) },
  },
  "AI SDK": { value: modelMessages },
  "AI SDK, for a chat interface": {
    value: [
      { role: "user", parts: [text(QUESTION)] },
      {
        role: "assistant",
        parts: [
          { type: "step-start" },
          { type: "tool-find", toolCallId: ID, input: ARGUMENTS, output: RESULT },
          { type: "step-start" },
          text(ANSWER),
        ],
      },
    ],
  },
  Converse: {
    value: [
      { role: "user", content: [{ text: QUESTION }] },
      { role: "assistant", content: [{ toolUse: { toolUseId: ID, name: "find", input: ARGUMENTS } }] },
      { role: "user", content: [{ toolResult: { toolUseId: ID, content: [{ text: RESULT }] } }] },
      { role: "assistant", content: [{ text: ANSWER }] },
    ],
  },
  OpenHands: {
    value: [
      event("MessageEvent", 0, { llm_message: chat[0] }),
      event("ActionEvent", 1, { tool_name: "find", tool_call_id: ID, tool_call: call.function }),
      event("ObservationEvent", 2, { action_id: "e1", observation: { content: [text(RESULT)] } }),
      event("MessageEvent", 3, { llm_message: chat[3] }),
    ],
  },
  "SWE-agent": {
    value: {
      trajectory: [],
      history: chat.with(2, { role: "tool", tool_call_ids: [ID], content: RESULT }),
      info: { exit_status: "submitted" },
    },
  },
  "mini-swe-agent": {
    value: [
      chat[0],
      { role: "assistant", content: "find key" },
      { role: "user", content: `<returncode>0</returncode>\n${RESULT}` },
      chat[3],
    ],
  },
  "tau-bench": { value: [{ task_id: 0, reward: 1, traj: chat }] },
  ShareGPT: {
    value: [
      {
        tools: json([tools[0].function]),
        conversations: [
          ["human", QUESTION],
          ["function_call", json({ name: "find", arguments: ARGUMENTS })],
          ["observation", RESULT],
          ["gpt", ANSWER],
        ].map(([from, value]) => ({ from, value })),
      },
    ],
  },
};

export const saved = (sample) => sample.text ?? (sample.lines ? jsonLines(sample.lines) : json(sample.value));
