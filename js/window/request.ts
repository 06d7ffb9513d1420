// A caller's request, taken apart into its history and the rest.
import type { Engine } from "../engine.js";
import { CtxscopeError, guarded } from "../errors.js";
import type { HistoryKey, Mark } from "../generated/engine.js";
import type { Where } from "./options.js";
import { patched, type Patch } from "./patch.js";

type Fields = Record<string, unknown>;

export interface Parts {
  /** With a list of its own, which the caller cannot add to during a fit. */
  body: Fields;
  key: HistoryKey;
  messages: unknown[];
  /** Whether the caller gave only the messages. */
  isList: boolean;
}

function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

export function parsedRequest(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    // The parser's message would quote the request.
    throw new CtxscopeError("badInput", "The request is not one whole JSON value.", { cause });
  }
}

function partsOf(request: unknown, key: HistoryKey): Parts {
  const isList = Array.isArray(request);
  const fields = isList ? { [key]: request } : (request as Fields);
  const history = fields[key] ?? [];
  const messages: unknown[] = Array.isArray(history) ? [...history] : [history];
  const body = Object.setPrototypeOf(
    { ...fields, [key]: Array.isArray(history) ? messages : history },
    Object.getPrototypeOf(fields) as object | null,
  ) as Fields;
  return { body, key, messages, isList };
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
  readonly #engine: Engine;

  constructor(request: Request, engine: Engine) {
    this.#engine = engine;
    this.#json = typeof request === "string" ? request.trim() : undefined;
    const value = this.#json === undefined ? request : parsedRequest(this.#json);
    const key = guarded(() => engine.historyKey(value));
    this.parts = partsOf(value, key);
  }

  patched(patch: Patch): Request {
    const { body, key, isList } = this.parts;
    const json = this.#json;
    if (json !== undefined)
      return guarded(() => this.#engine.patchJson(json, JSON.stringify(patch))) as Request;
    const fitted = patched(body, patch) as Fields;
    return (isList ? fitted[key] : fitted) as Request;
  }
}
