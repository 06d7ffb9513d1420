// One tool loop on each real SDK. Each runs to the end of its task and returns the last reply's text.
import { createAnthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { ChatAnthropic } from "@langchain/anthropic";
import { generateText, isStepCount, jsonSchema, streamText, wrapLanguageModel } from "ai";
import * as aiSdk from "ctxscope/ai-sdk";
import { CONVERSATION_HEADER, wrapFetch } from "ctxscope/fetch";
import * as langchain from "ctxscope/langchain";
import { anthropicPromptCachingMiddleware, createAgent, tool } from "langchain";
import OpenAI from "openai";
import { prose } from "./conversations.js";
import { SECRET } from "./fixtures.js";
import { seeded } from "./project.js";
import { RULES } from "./requests.js";

/** Its thinking is bound to all that precedes it. */
export const CLAUDE = "claude-opus-5-5";
const SCHEMA = { type: "object", properties: { step: { type: "integer" } } };
const LOOKUP = { name: "lookup", description: "Looks up an order." };

export const task = (user, steps) => `I am ${user}. Take ${steps} steps.`;
export const lookup = (user, { step }) => `Order of ${user}-only-${step}: ${prose(seeded(step), 250)}`;

const named = (id) => (id ? { [CONVERSATION_HEADER]: id } : {});

/** One step on Anthropic's SDK, which adds to `messages`. Returns the text of a last reply. */
export async function anthropicStep({ url, adapter, user, id, messages, stream, system = RULES }) {
  const client = new Anthropic({ baseURL: url, apiKey: SECRET, fetch: adapter, maxRetries: 0 });
  const memory = id ? adapter.memory(id) : undefined;
  const tools = [{ ...LOOKUP, input_schema: SCHEMA }, ...(memory?.anthropic ?? [])];
  const request = {
    model: CLAUDE,
    max_tokens: 500,
    cache_control: { type: "ephemeral" },
    system,
    tools,
    messages,
  };
  const options = { headers: named(id) };
  const { content } = await (stream
    ? client.messages.stream(request, options).finalMessage()
    : client.messages.create(request, options));
  const call = content.at(-1);
  if (call.type === "text") return call.text;
  const result = (await memory?.run(call.name, call.input)) ?? lookup(user, call.input);
  messages.push(
    { role: "assistant", content },
    { role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: result }] },
  );
  return undefined;
}

async function untilDone(step) {
  for (let number = 0; ; number++) {
    const text = await step(number % 2 === 1);
    if (text !== undefined) return text;
  }
}

function sdkCall({ url, user, steps, id }, middleware, memory = {}) {
  const model = createAnthropic({ baseURL: `${url}/v1`, apiKey: SECRET })(CLAUDE);
  return {
    model: middleware ? wrapLanguageModel({ model, middleware }) : model,
    instructions: RULES,
    prompt: task(user, steps),
    tools: {
      lookup: {
        description: LOOKUP.description,
        inputSchema: jsonSchema(SCHEMA),
        execute: (input) => lookup(user, input),
      },
      ...memory,
    },
    providerOptions: {
      anthropic: { cacheControl: { type: "ephemeral" } },
      ...(id && { ctxscope: { conversation: id } }),
    },
    maxOutputTokens: 500,
    maxRetries: 0,
    stopWhen: isStepCount(1000),
  };
}

const openAi = (url, adapter, id) =>
  new OpenAI({ baseURL: url, apiKey: SECRET, fetch: adapter, maxRetries: 0, defaultHeaders: named(id) });

export const AGENTS = {
  "Anthropic's SDK": {
    adapter: wrapFetch,
    run(given) {
      const messages = [{ role: "user", content: task(given.user, given.steps) }];
      return untilDone((stream) => anthropicStep({ ...given, messages, stream }));
    },
  },
  "OpenAI's SDK, Chat": {
    adapter: wrapFetch,
    run({ url, adapter, user, steps, id }) {
      const client = openAi(url, adapter, id);
      const messages = [
        { role: "system", content: RULES },
        { role: "user", content: task(user, steps) },
      ];
      const request = {
        model: "gpt-4o",
        messages,
        tools: [{ type: "function", function: { ...LOOKUP, parameters: SCHEMA } }],
      };
      return untilDone(async (stream) => {
        const { completions } = client.chat;
        const [{ message }] = (
          await (stream ? completions.stream(request).finalChatCompletion() : completions.create(request))
        ).choices;
        const [call] = message.tool_calls ?? [];
        if (!call) return message.content;
        return void messages.push(message, {
          role: "tool",
          tool_call_id: call.id,
          content: lookup(user, JSON.parse(call.function.arguments)),
        });
      });
    },
  },
  "OpenAI's SDK, Responses": {
    adapter: wrapFetch,
    run({ url, adapter, user, steps, id }) {
      const client = openAi(url, adapter, id);
      const input = [{ role: "user", content: task(user, steps) }];
      const request = {
        model: "gpt-5.4",
        instructions: RULES,
        input,
        tools: [{ type: "function", ...LOOKUP, parameters: SCHEMA }],
      };
      return untilDone(async (stream) => {
        const reply = await client.responses.create({ ...request, stream });
        let { output } = reply;
        for await (const { response } of stream ? reply : []) ({ output } = response);
        const call = output.at(-1);
        if (call.type === "message") return call.content[0].text;
        return void input.push(...output, {
          type: "function_call_output",
          call_id: call.call_id,
          output: lookup(user, JSON.parse(call.arguments)),
        });
      });
    },
  },
  "Google's SDK": {
    adapter: wrapFetch,
    run({ url, adapter, user, steps, id }) {
      const { models } = new GoogleGenAI({
        apiKey: SECRET,
        httpOptions: { baseUrl: url, fetch: adapter, headers: named(id) },
      });
      const contents = [{ role: "user", parts: [{ text: task(user, steps) }] }];
      const config = {
        systemInstruction: RULES,
        tools: [{ functionDeclarations: [{ ...LOOKUP, parametersJsonSchema: SCHEMA }] }],
      };
      const request = { model: "gemini-3.5-flash", contents, config };
      return untilDone(async (stream) => {
        let content;
        for await (const chunk of stream
          ? await models.generateContentStream(request)
          : [await models.generateContent(request)])
          [{ content }] = chunk.candidates;
        const { functionCall: call, text } = content.parts[0];
        if (!call) return text;
        return void contents.push(content, {
          role: "user",
          parts: [{ functionResponse: { name: call.name, response: { result: lookup(user, call.args) } } }],
        });
      });
    },
  },
  "the AI SDK's generateText": {
    adapter: aiSdk.ctxscopeMiddleware,
    run: async (given) =>
      (await generateText(sdkCall(given, given.adapter, given.id && given.adapter.memory(given.id)))).text,
  },
  "the AI SDK's streamText": {
    adapter: aiSdk.ctxscopeMiddleware,
    run: (given) => streamText(sdkCall(given, given.adapter)).text,
  },
  LangChain: {
    adapter: langchain.ctxscopeMiddleware,
    async run({ url, adapter, user, steps, id }) {
      const agent = createAgent({
        model: new ChatAnthropic({
          model: CLAUDE,
          anthropicApiUrl: url,
          apiKey: SECRET,
          maxTokens: 500,
          maxRetries: 0,
        }),
        systemPrompt: RULES,
        tools: [tool((input) => lookup(user, input), { ...LOOKUP, schema: SCHEMA }), ...adapter.memory()],
        middleware: [adapter, anthropicPromptCachingMiddleware({ minMessagesToCache: 0 })],
      });
      const { messages } = await agent.invoke(
        { messages: [task(user, steps)] },
        { recursionLimit: 1000, configurable: { thread_id: id } },
      );
      return messages.at(-1).text;
    },
  },
};

export async function withPrepareStep(given, options) {
  const call = sdkCall(given);
  return (await generateText({ ...call, prepareStep: aiSdk.fitSteps({ ...options, tools: call.tools }) }))
    .text;
}
