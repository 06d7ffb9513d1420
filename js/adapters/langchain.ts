// ctxscope/langchain
import { SystemMessage, type AIMessage, type BaseMessage } from "@langchain/core/messages";
import { tool, type StructuredToolInterface } from "@langchain/core/tools";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { createMiddleware, type AgentMiddleware, type ModelRequest } from "langchain";
import type { Engine } from "../engine.js";
import { checkedId } from "./conversations.js";
import { blocksOf, LANGCHAIN_SPELLING } from "./langchain-messages.js";
import {
  neutralExchange,
  neutralMessages,
  Translation,
  type Fields,
  type NeutralRequest,
} from "./neutral.js";
import type { Adapter, AdapterOptions } from "./options.js";
import { Relay } from "./relay.js";

export type * from "./options.js";

export interface CtxscopeMiddleware extends AgentMiddleware, Pick<Adapter<never>, "flush"> {
  /** `fetch_result`, and with a `store` also `keep_note`. Each call reaches only its own thread. */
  memory(): StructuredToolInterface[];
}

type Request = Pick<ModelRequest, "model" | "messages" | "systemMessage" | "tools" | "modelSettings"> & {
  responseFormat?: unknown;
};

/** Turning a schema into JSON is slow, and an agent keeps its tools. */
const definitions = new WeakMap<object, Fields>();

function definitionOf(given: Request["tools"][number]): Fields {
  if (!definitions.has(given))
    definitions.set(given, convertToOpenAITool(given as StructuredToolInterface) as unknown as Fields);
  return definitions.get(given)!;
}

/** A schema, a strategy that holds one, or a list of either. */
function formatOf(given: object): Fields {
  if (!definitions.has(given)) {
    const schemas = ([given].flat() as Fields[]).map((each) => toJsonSchema((each.schema ?? each) as Fields));
    const schema = schemas.length === 1 ? schemas[0] : { anyOf: schemas };
    definitions.set(given, { type: "json_schema", json_schema: { name: "response", schema } });
  }
  return definitions.get(given)!;
}

function translated(
  engine: Engine,
  { model, messages, systemMessage, tools, modelSettings, responseFormat }: Request,
): Translation<BaseMessage> {
  // A model that was named by a string is made only when it is called.
  const own = model as unknown as Fields;
  const fields = { ...own, ...(own["_defaultConfig"] as Fields | undefined), ...modelSettings };
  const settings = {
    model: [fields.model, fields.modelName].find((name) => typeof name === "string"),
    max_tokens: [fields.maxTokens, fields.maxOutputTokens].find(
      (limit) => typeof limit === "number" && limit > 0,
    ),
    thinking: fields.thinking,
    cache_control: fields.cache_control,
    response_format: responseFormat ? formatOf(responseFormat as object) : undefined,
  };
  return new Translation(
    engine,
    LANGCHAIN_SPELLING,
    [systemMessage, ...messages],
    settings,
    tools.map(definitionOf),
  );
}

function fittedRequest<Given extends Request>(
  request: Given,
  translation: Translation<BaseMessage>,
  fitted: NeutralRequest,
): Given {
  const all = translation.messagesOf(fitted);
  // A pin may have been added to the system message, and an agent takes only one.
  const end = all.findIndex((message) => message.type !== "system" || message === request.messages[0]);
  const [system, messages] = [all.slice(0, end), all.slice(end)];
  const content = system.flatMap(blocksOf).filter((block) => block.text !== "") as SystemMessage["content"];
  const systemMessage = system.length === 1 ? system[0] : new SystemMessage({ content });
  return { ...request, systemMessage, messages, tools: translation.toolsOf(fitted, request.tools) };
}

/**
 * Middleware for `createAgent`, which watches its model calls, and can record them and keep them within a budget. The
 * agent's own state keeps the whole history. A conversation's ID is its `thread_id`.
 */
export function ctxscopeMiddleware(options: AdapterOptions = {}): CtxscopeMiddleware {
  const relay = new Relay(options);
  const middleware = createMiddleware({
    name: "ctxscope",
    async wrapModelCall(request, handler) {
      const thread = request.runtime.configurable?.thread_id;
      let translation: Translation<BaseMessage>;
      const sent = await relay.send({
        read(engine) {
          translation = translated(engine, request);
          return [translation.request, { history: translation.request.messages }];
        },
        id: thread === undefined ? undefined : checkedId(thread),
        signal: request.runtime.signal,
        send: async (fitted) =>
          handler(fitted ? fittedRequest(request, translation, fitted.request) : request),
      });
      relay.end(sent, (engine) => {
        // With a response format, the reply comes with its parsed form.
        const reply = ((sent.result as { messages?: AIMessage[] }).messages?.[0] ?? sent.result) as AIMessage;
        const { usage_metadata: usage, response_metadata: about } = reply;
        const { cache_read: read, cache_creation: written } = usage?.input_token_details ?? {};
        return neutralExchange(
          () => (sent.fit?.[0].request as NeutralRequest | undefined) ?? translated(engine, request).request,
          about.model_name ?? about.model,
          neutralMessages<BaseMessage>(engine, LANGCHAIN_SPELLING, [reply])[0]!.parts,
          {
            input: usage?.input_tokens,
            output: usage?.output_tokens,
            read,
            written,
            reasoning: usage?.output_token_details?.reasoning,
          },
        );
      });
      return sent.result;
    },
  });
  const memory = (): StructuredToolInterface[] =>
    relay.conversations
      .memory("any")
      .anthropic.map(({ name, description, input_schema: schema }) =>
        tool(
          async (input, { configurable }) =>
            configurable?.thread_id === undefined
              ? "This conversation has no memory to use."
              : relay.conversations.memory(configurable.thread_id as string).run(name, input),
          { name, description, schema },
        ),
      );
  return Object.assign(middleware, { memory, flush: () => relay.flush() });
}
