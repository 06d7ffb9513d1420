// Shows the engine only what has changed in a window's request, and makes its patch whole again.
import { BudgetError } from "../errors.js";
import type { HostRequest } from "../generated/engine.js";
import type { PolicyInput, WindowOptions } from "./options.js";
import type { Item, Patch } from "./patch.js";
import { marked, type Parts } from "./request.js";
import { jsonOf, matches, snapshot, type Snapshot } from "./snapshot.js";

export type Outcome<Value> =
  | { done: { patch: string; repeated: number; value: Value } }
  | { refused: Pick<BudgetError, "code" | "message" | "obstacles"> };

const encoder = new TextEncoder();

export class Sender {
  readonly #options: WindowOptions;
  #frame: Snapshot | undefined;
  #messages: Snapshot[] = [];
  /** Of the last patch to the history, which the engine does not send again. */
  #items: Item[] = [];

  constructor(options: WindowOptions) {
    this.#options = options;
  }

  async send<Value>(
    parts: Parts,
    policy: PolicyInput | undefined,
    plan: (request: HostRequest) => Promise<Outcome<Value>>,
  ): Promise<[Patch, Value]> {
    let outcome: Outcome<Value>;
    try {
      outcome = await plan(this.#request(parts, policy));
    } catch (error) {
      // The engine may not have read all that the snapshots now stand for.
      this.#frame = undefined;
      this.#messages = [];
      throw error;
    }
    if ("refused" in outcome) throw new BudgetError(outcome.refused, parts.key);
    const patch = JSON.parse(outcome.done.patch) as Patch;
    const history = "fields" in patch && patch.fields.find(([key]) => key === parts.key)?.[1];
    if (history && "items" in history) {
      history.items = [...this.#items.slice(0, outcome.done.repeated), ...history.items];
      this.#items = history.items;
    }
    return [patch, outcome.done.value];
  }

  #request(parts: Parts, policy: PolicyInput | undefined): HostRequest {
    const { body, key, messages, isList } = parts;
    const { keep, retrieved } = this.#options;
    const frame = { ...body, [key]: [] };
    const isFrameChanged = !matches(frame, this.#frame);
    if (isFrameChanged) this.#frame = snapshot(frame);
    // The engine reads a message again to edit it.
    const read: Uint8Array[] = [];
    return {
      history: key,
      length: messages.length,
      bareText: typeof body[key] === "string" ? body[key] : undefined,
      isList,
      isFrameChanged,
      changed: this.#changed(messages),
      pinned: typeof keep === "object" ? marked(parts, keep) : [],
      retrieved: marked(parts, retrieved),
      policy: policy == null ? undefined : JSON.stringify(policy),
      body: () => jsonOf(body),
      frame: () => jsonOf(frame, this.#frame),
      message: (index) => (read[index] ??= encoder.encode(jsonOf(messages[index], this.#messages[index]))),
    };
  }

  #changed(messages: unknown[]): number[] {
    const changed: number[] = [];
    this.#messages.length = messages.length;
    for (let index = 0; index < messages.length; index++) {
      if (matches(messages[index], this.#messages[index])) continue;
      this.#messages[index] = snapshot(messages[index]);
      changed.push(index);
    }
    return changed;
  }
}
