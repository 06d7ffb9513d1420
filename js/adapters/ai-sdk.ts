// ctxscope/ai-sdk
import {
  asSchema,
  jsonSchema,
  type LanguageModelMiddleware,
  type LanguageModelUsage,
  type ModelMessage,
  type SystemModelMessage,
  type Tool,
  type ToolSet,
} from "ai";
import { loadEngine, type Engine } from "../engine.js";
import type { Fitted, WindowOptions } from "../window/options.js";
import type { MemoryTools } from "../window/tools.js";
import { cacheMarker, providerFields, SDK_SPELLING, type SdkMessage } from "./ai-sdk-messages.js";
import { checkedId, Conversations, type Seat } from "./conversations.js";
import {
  functionTool,
  neutralExchange,
  neutralMessages,
  Translation,
  type Fields,
  type NeutralRequest,
} from "./neutral.js";
import type { Adapter, AdapterOptions } from "./options.js";
import { Relay, type Sent } from "./relay.js";
import { tapped } from "./tap.js";

export type * from "./options.js";

type Wrapping = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
type Params = Wrapping["params"];
type Generated = Awaited<ReturnType<Wrapping["doGenerate"]>>;

export type MemoryToolSet = Record<string, Tool<Record<string, unknown>, string>>;

function toolSet(memory: MemoryTools): MemoryToolSet {
  return Object.fromEntries(
    memory.anthropic.map(({ name, description, input_schema }) => [
      name,
      {
        description,
        inputSchema: jsonSchema<Fields>(input_schema),
        execute: async (input: Fields) => (await memory.run(name, input))!,
      },
    ]),
  );
}

function translated(engine: Engine, params: Params, model: string): Translation<SdkMessage> {
  const { thinking } = providerFields(params, "anthropic");
  const format = params.responseFormat?.type === "json" ? params.responseFormat : undefined;
  const settings = {
    model,
    max_tokens: params.maxOutputTokens,
    thinking,
    response_format: format?.schema && {
      type: "json_schema",
      json_schema: { name: format.name, schema: format.schema },
    },
    ...cacheMarker(params),
  };
  const tools = params.tools?.map((tool) =>
    tool.type === "function"
      ? { ...functionTool(tool.name, tool.description, tool.inputSchema), ...cacheMarker(tool) }
      : { type: tool.id, name: tool.name },
  );
  return new Translation<SdkMessage>(engine, SDK_SPELLING, params.prompt, settings, tools);
}

function fittedParams(params: Params, translation: Translation<SdkMessage>, fitted: NeutralRequest): Params {
  const prompt = translation.messagesOf(fitted) as Params["prompt"];
  if (!params.tools?.length) return { ...params, prompt };
  const tools = translation.toolsOf(
    fitted,
    params.tools,
    (tool, { description, parameters }) => ({ ...tool, description, inputSchema: parameters }) as typeof tool,
  );
  return { ...params, prompt, tools };
}

/**
 * Middleware for `wrapLanguageModel`, which watches a model's calls, and can record them and keep them within a budget.
 * Name a conversation with `providerOptions: { ctxscope: { conversation: id } }`.
 */
export function ctxscopeMiddleware(
  options: AdapterOptions = {},
): LanguageModelMiddleware & Adapter<MemoryToolSet> {
  const relay = new Relay(options);

  async function send<Result>(
    { params, model }: Wrapping,
    call: (params: Params) => PromiseLike<Result>,
  ): Promise<Sent<Result>> {
    const { conversation } = providerFields(params, "ctxscope");
    let translation: Translation<SdkMessage>;
    return relay.send({
      read(engine) {
        translation = translated(engine, params, model.modelId);
        return [translation.request, { history: translation.request.messages }];
      },
      id: conversation === undefined ? undefined : checkedId(conversation),
      signal: params.abortSignal,
      send: (fitted) => call(fitted ? fittedParams(params, translation, fitted.request) : params),
    });
  }

  function end(
    sent: Sent<unknown>,
    { params, model }: Wrapping,
    content: object[],
    usage: Generated["usage"] | undefined,
    answeredBy: string | undefined,
  ): void {
    relay.end(sent, (engine) => {
      const request = (): NeutralRequest =>
        (sent.fit?.[0].request as NeutralRequest | undefined) ??
        translated(engine, params, model.modelId).request;
      const reply = (content as Fields[]).filter(({ type }) =>
        ["text", "tool-call"].includes(type as string),
      );
      const { inputTokens: input, outputTokens: output } = usage ?? {};
      const billed = {
        input: input?.total,
        read: input?.cacheRead,
        written: input?.cacheWrite,
        output: output?.total,
        reasoning: output?.reasoning,
      };
      const [neutral] = neutralMessages(engine, SDK_SPELLING, [{ role: "assistant", content: reply }]);
      return neutralExchange(request, answeredBy, neutral!.parts, billed);
    });
  }

  return {
    specificationVersion: "v4",
    async wrapGenerate(wrapping) {
      const sent = await send(wrapping, (params) => wrapping.model.doGenerate(params));
      end(sent, wrapping, sent.result.content, sent.result.usage, sent.result.response?.modelId);
      return sent.result;
    },
    async wrapStream(wrapping) {
      const sent = await send(wrapping, (params) => wrapping.model.doStream(params));
      const [text, calls]: [{ type: string; text: string }, object[]] = [{ type: "text", text: "" }, []];
      let [usage, answeredBy]: [Generated["usage"]?, string?] = [];
      const stream = tapped(
        sent.result.stream,
        (part) => {
          if (part.type === "text-delta") text.text += part.delta;
          else if (part.type === "tool-call") calls.push(part);
          else if (part.type === "response-metadata") answeredBy ??= part.modelId;
          else if (part.type === "finish") usage = part.usage;
        },
        () => end(sent, wrapping, [text, ...calls], usage, answeredBy),
      );
      return { ...sent.result, stream };
    },
    memory: (conversation) => toolSet(relay.conversations.memory(conversation)),
    flush: () => relay.flush(),
  };
}

export interface StepOptions extends Omit<WindowOptions, "state"> {
  /** The tools that the call has. A step is not shown them, and they take room too. */
  tools?: ToolSet | undefined;
}

/** What `fitSteps` reads of `prepareStep`'s argument. */
export interface Step {
  model: string | { modelId: string };
  instructions: string | SystemModelMessage | SystemModelMessage[] | undefined;
  messages: ModelMessage[];
  initialMessages: ModelMessage[];
  responseMessages: ModelMessage[];
  steps: { usage: LanguageModelUsage }[];
}

/**
 * A `prepareStep` that keeps each step within a budget. Unlike the middleware it only fits: it records nothing, offloads
 * nothing, and cannot send a request again.
 */
export function fitSteps({
  tools = {},
  ...options
}: StepOptions): (step: Step) => Promise<{ instructions?: SystemModelMessage[]; messages: ModelMessage[] }> {
  const conversations = new Conversations(options);
  /** By a run's first messages: its last fit. */
  const fits = new WeakMap<object, [Fitted<object>, Seat]>();
  const described = async ([name, tool]: [string, ToolSet[string]]): Promise<Fields> =>
    functionTool(
      name,
      typeof tool.description === "string" ? tool.description : undefined,
      await asSchema(tool.inputSchema).jsonSchema,
    );
  let definitions: Promise<Fields[]> | undefined;

  return async ({ model, instructions = [], messages, initialMessages, responseMessages, steps }) => {
    const engine = await loadEngine();
    const [last, usage] = [fits.get(initialMessages), steps.at(-1)?.usage];
    if (last && usage) await conversations.observe(last[1], last[0], usage);
    const system = [instructions]
      .flat()
      .map((part) => (typeof part === "string" ? { role: "system", content: part } : part));
    const settings = { model: typeof model === "string" ? model : model.modelId };
    definitions ??= Promise.all(Object.entries(tools).map(described));
    const translation = new Translation<SdkMessage>(
      engine,
      SDK_SPELLING,
      [...system, ...messages],
      settings,
      await definitions,
    );
    // What a step returns is carried forward, so the conversation is known by its history as it was.
    const history = new Translation<SdkMessage>(
      engine,
      SDK_SPELLING,
      [...initialMessages, ...responseMessages],
      {},
    ).request.messages;
    const fit = await conversations.fit(translation.request, { id: undefined, history });
    fits.set(initialMessages, fit);
    translation.toolsOf(fit[0].request, Object.keys(tools));
    const fitted = translation.messagesOf(fit[0].request) as ModelMessage[];
    const leading = fitted.splice(
      0,
      fitted.findIndex(({ role }) => role !== "system"),
    ) as SystemModelMessage[];
    return { ...(leading.length > 0 && { instructions: leading }), messages: fitted };
  };
}
