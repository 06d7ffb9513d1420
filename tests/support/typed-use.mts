// Only compiled, never run.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI, type GenerateContentParameters } from "@google/genai";
import { generateText, wrapLanguageModel } from "ai";
import { createWindow, memoryTools } from "ctxscope";
import { ctxscopeMiddleware, fitSteps } from "ctxscope/ai-sdk";
import { wrapFetch } from "ctxscope/fetch";
import * as forLangChain from "ctxscope/langchain";
import { createAgent } from "langchain";
import OpenAI from "openai";

declare const message: Anthropic.MessageCreateParamsNonStreaming;
declare const chat: OpenAI.ChatCompletionCreateParamsNonStreaming;
declare const response: OpenAI.Responses.ResponseCreateParamsNonStreaming;
declare const content: GenerateContentParameters;
declare const inner: Parameters<typeof wrapLanguageModel>[0]["model"];

const [window, fetch] = [await createWindow({ budget: 60_000 }), wrapFetch()];
const memory = memoryTools(window);

const fitted = await window.fit({ ...message, tools: memory.anthropic });
window.observe(fitted, (await new Anthropic({ fetch }).messages.create(fitted.request)).usage);
await new OpenAI({ fetch }).chat.completions.create(
  (await window.fit({ ...chat, tools: memory.chat })).request,
);
await new OpenAI({ fetch }).responses.create(
  (await window.fit({ ...response, tools: memory.responses })).request,
);
const google = new GoogleGenAI({ httpOptions: { fetch } });
await google.models.generateContent(
  (await window.fit({ ...content, config: { tools: memory.gemini } })).request,
);
// @ts-expect-error A fitted request keeps its own API's type.
await new Anthropic().messages.create((await window.fit(content)).request);

const middleware = ctxscopeMiddleware({ budget: 60_000 });
const [model, tools] = [wrapLanguageModel({ model: inner, middleware }), middleware.memory("chat")];
await generateText({ model, tools, prompt: "Hi", prepareStep: fitSteps({ budget: 60_000, tools }) });

const scope = forLangChain.ctxscopeMiddleware({ budget: 60_000 });
await createAgent({ model: "openai:gpt-4o", tools: scope.memory(), middleware: [scope] }).invoke({
  messages: "Hi",
});
