// A framework's messages and tools as a request that the engine reads, and its edits applied back to the originals.
// The request is a Chat body with Anthropic's parts, as gateways take it, which has room for every provider's content.
import type { Engine } from "../engine.js";
import { CtxscopeError, guarded } from "../errors.js";
import { jsonBytes } from "../files.js";
import { base64, isBytes } from "../window/snapshot.js";
import type { Exchange } from "./relay.js";

export type Fields = Record<string, unknown>;

/** By a part's place in its message: the text to put there, or null to drop it. */
export type Edits = Map<number, string | null>;

export interface Spelling<Message> {
  framework: "aiSdk" | "langChain";
  /** The fields that the engine reads. */
  plain(message: Message): object;
  edited(message: Message, edits: Edits): Message;
  create(role: "system" | "user", text: string): Message;
}

export interface NeutralRequest extends Fields {
  messages: Fields[];
  tools?: Fields[];
}

export interface Billed {
  input: number | undefined;
  output: number | undefined;
  read?: number | undefined;
  written?: number | undefined;
  reasoning?: number | undefined;
}

/** JSON leaves symbols out, and a fit copies them. */
const PLACE = Symbol("place");
type Placed = Fields & { [PLACE]?: number };

/** A history holds the same images on every call. */
const encoded = new WeakMap<object, string>();

function withBase64(this: Fields, key: string, value: unknown): unknown {
  const own = this[key];
  if (!isBytes(own)) return value;
  if (!encoded.has(own)) encoded.set(own, base64(own));
  return encoded.get(own);
}

/** A part that the model does not see is null. */
export function neutralMessages<Message>(
  engine: Engine,
  spelling: Spelling<Message>,
  messages: readonly Message[],
): { role: string; parts: (Fields | null)[] }[] {
  const json = jsonBytes(JSON.stringify(messages.map(spelling.plain), withBase64));
  return JSON.parse(guarded(() => engine.neutralMessages(spelling.framework, json)));
}

export function functionTool(name: string, description: string | undefined, parameters: unknown): Fields {
  return { type: "function", function: { name, description, parameters } };
}

export class Translation<Message> {
  readonly request: NeutralRequest;
  readonly #spelling: Spelling<Message>;
  /** By neutral message: its original, and those after it that the model does not see, which stay or go with it. */
  readonly #sources: Message[][] = [];
  readonly #leading: Message[] = [];

  constructor(
    engine: Engine,
    spelling: Spelling<Message>,
    messages: readonly Message[],
    settings: Fields,
    tools: Fields[] = [],
  ) {
    this.#spelling = spelling;
    const neutral: Placed[] = [];
    for (const [index, { role, parts }] of neutralMessages(engine, spelling, messages).entries()) {
      const message = messages[index]!;
      const content = parts.flatMap((part, place) => (part ? [{ ...part, [PLACE]: place }] : []));
      if (content.length === 0) {
        (this.#sources.at(-1) ?? this.#leading).push(message);
        continue;
      }
      neutral.push({ role, content, [PLACE]: this.#sources.length });
      this.#sources.push([message]);
    }
    const placed = tools.map((tool, place) => ({ ...tool, [PLACE]: place }));
    this.request = { ...settings, ...(tools.length > 0 && { tools: placed }), messages: neutral };
  }

  /** Those that were not edited are the caller's own objects. */
  messagesOf({ system, ...fitted }: NeutralRequest): Message[] {
    if (Object.keys(fitted).some((key) => !(key in this.request)))
      throw unsupported("sets a provider's own options");
    const restored = (message: Placed): Message[] => {
      const place = message[PLACE];
      if (place === undefined)
        return [this.#spelling.create(message.role as "system" | "user", message.content as string)];
      const [before, [source, ...unseen]] = [this.request.messages[place]!, this.#sources[place]!];
      if (message === before) return this.#sources[place]!;
      return [
        this.#spelling.edited(source!, editsOf(before.content as Placed[], message.content as Placed[])),
        ...unseen,
      ];
    };
    // For Claude, a pin goes into a field of its own if there is no system message to hold it.
    const pins = ([system ?? []].flat() as (string | Fields)[]).map((block) =>
      this.#spelling.create("system", typeof block === "string" ? block : (block.text as string)),
    );
    return [...this.#leading, ...pins, ...fitted.messages.flatMap(restored)];
  }

  /** Without `rewrite`, tools can only be put in another order. */
  toolsOf<Tool>(
    fitted: NeutralRequest,
    tools: readonly Tool[],
    rewrite?: (tool: Tool, definition: Fields) => Tool,
  ): Tool[] {
    return (fitted.tools ?? []).map((tool: Placed) => {
      const place = tool[PLACE]!;
      if (tool.function === this.request.tools![place]!.function) return tools[place]!;
      if (!rewrite) throw unsupported("rewrites tools");
      return rewrite(tools[place]!, tool.function as Fields);
    });
  }
}

function unsupported(what: string): CtxscopeError {
  return new CtxscopeError("badInput", `The policy ${what}, which this adapter cannot do.`, {
    path: "policy",
    fix: "Leave that stage out, or use ctxscope/fetch.",
  });
}

function editsOf(before: Placed[], after: Placed[]): Edits {
  // Text in place of an image or a document is a new object, so it takes the place of the first that is gone.
  const [kept, added] = [
    new Map(after.map((part) => [part[PLACE], part])),
    after.filter((part) => !(PLACE in part)),
  ];
  const edits: Edits = new Map();
  for (const part of before) {
    const now = kept.get(part[PLACE]) ?? added.shift();
    if (now !== part) edits.set(part[PLACE]!, now ? ((now.text ?? now.content) as string) : null);
  }
  return edits;
}

export function editedParts<Part>(
  parts: readonly Part[],
  edits: Edits,
  withText: (part: Part, text: string) => Part,
): Part[] {
  return parts.flatMap((part, place) => {
    const text = edits.get(place);
    return text === undefined ? [part] : text === null ? [] : [withText(part, text)];
  });
}

export function neutralExchange(
  requestOf: () => NeutralRequest,
  model: unknown,
  reply: (Fields | null)[],
  billed: Billed,
): Exchange {
  const usage =
    billed.input === undefined
      ? undefined
      : {
          prompt_tokens: billed.input,
          completion_tokens: billed.output,
          cache_read_input_tokens: billed.read,
          cache_creation_input_tokens: billed.written,
          completion_tokens_details: { reasoning_tokens: billed.reasoning },
        };
  return {
    request() {
      const request = requestOf();
      const json = JSON.stringify(request);
      // Something nearer the wire may set the cache markers, which only the bill shows.
      const isMarkedLater =
        String(request.model).includes("claude") &&
        (billed.read || billed.written) &&
        !json.includes('"cache_control"');
      return isMarkedLater ? JSON.stringify({ ...request, cache_control: { type: "ephemeral" } }) : json;
    },
    response: JSON.stringify({ model, content: reply.filter(Boolean), usage }),
  };
}
