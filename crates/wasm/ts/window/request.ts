// A caller's request, taken apart into its history and the rest.
import type { Engine } from "../engine.js";
import { CtxscopeError } from "../errors.js";
import type { Where } from "./options.js";
import { patched, type Patch } from "./patch.js";

const HISTORY_KEYS = ["messages", "input", "contents"] as const;

type Fields = Record<string, unknown>;

export interface Parts {
  /** With a list of its own, which the caller cannot add to during a fit. */
  body: Fields;
  key: (typeof HISTORY_KEYS)[number];
  messages: unknown[];
}

/** A message's index, or null for the system prompt; and a block's, or null for the whole message. */
export type Mark = [message: number | null, block: number | null];

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    // The parser's message would quote the request.
    throw new CtxscopeError("badInput", "The request is not one whole JSON value.", { cause });
  }
}

function partsOf(request: unknown): Parts {
  if (Array.isArray(request)) {
    const some = (test: (item: Fields) => unknown): boolean => request.filter(isObject).some(test);
    const key = some((item) => item.parts)
      ? "contents"
      : some((item) => item.type && !item.role)
        ? "input"
        : "messages";
    return partsOf({ [key]: request });
  }
  const fields = isObject(request) ? request : {};
  // A chained Responses request may have no input at all.
  const key =
    HISTORY_KEYS.find((name) => fields[name] != null) ?? (fields.previous_response_id ? "input" : undefined);
  if (!key || (key === "messages" && !Array.isArray(fields[key])))
    throw new CtxscopeError("badInput", "The request has no list of messages, input or contents.");
  const history = fields[key] ?? [];
  const messages: unknown[] = Array.isArray(history) ? [...history] : [history];
  const body = Object.setPrototypeOf(
    { ...fields, [key]: Array.isArray(history) ? messages : history },
    Object.getPrototypeOf(fields) as object | null,
  ) as Fields;
  return { body, key, messages };
}

export function marked({ body, messages }: Parts, { where }: Where = {}): Mark[] {
  if (!where) return [];
  // A result is kept or cleared whole, so a mark on a block in it marks it all.
  const isMarked = (block: unknown): unknown =>
    isObject(block) && (where(block) || (Array.isArray(block.content) && block.content.some(isMarked)));
  const inBlocks = (index: number | null, holder: unknown): Mark[] => {
    const blocks = isObject(holder) && !Array.isArray(holder) ? (holder.content ?? holder.parts) : holder;
    if (!Array.isArray(blocks)) return [];
    return blocks.flatMap((block: unknown, place): Mark[] => (isMarked(block) ? [[index, place]] : []));
  };
  const holder = isObject(body.config) ? body.config : body;
  return messages
    .flatMap((message, index): Mark[] =>
      isObject(message) && where(message) ? [[index, null]] : inBlocks(index, message),
    )
    .concat(inBlocks(null, holder.system ?? holder.systemInstruction ?? holder.system_instruction));
}

/** A request in the form that it was given, which a fitted one is returned in. */
export class GivenRequest<Request> {
  readonly parts: Parts;
  readonly #json: string | undefined;
  readonly #isList: boolean;

  constructor(request: Request) {
    this.#json = typeof request === "string" ? request.trim() : undefined;
    const value = this.#json === undefined ? request : parsed(this.#json);
    [this.parts, this.#isList] = [partsOf(value), Array.isArray(value)];
  }

  patched(patch: Patch, engine: Engine): Request {
    const { body, key } = this.parts;
    const fields = "fields" in patch ? patch.fields : [];
    if (this.#isList && fields.some(([field]) => field !== key))
      throw new CtxscopeError(
        "badInput",
        "This policy changes more than the messages, so it needs a whole request.",
      );
    const own = this.#isList ? fields[0]?.[1] : patch;
    if (this.#json !== undefined)
      return (fields.length > 0 ? engine.patchJson(this.#json, JSON.stringify(own)) : this.#json) as Request;
    return (this.#isList ? (own ? patched(body[key], own) : body[key]) : patched(body, patch)) as Request;
  }
}
