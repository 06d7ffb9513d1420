// A window's side of the engine: sends what has changed in a request, and gets a patch back.
import { loadVocabularies, type Engine } from "../engine.js";
import { BudgetError, guarded } from "../errors.js";
import type { Session } from "../generated/engine.js";
import type { FitReport } from "../generated/types.js";
import type { OpenModel } from "../open-model.js";
import { finish } from "../task.js";
import type { Summarize, WindowOptions } from "./options.js";
import type { Item, Patch } from "./patch.js";
import type { Parts } from "./request.js";
import { keepSession, takeSession } from "./sessions.js";
import { jsonOf, matches, snapshot, type Snapshot } from "./snapshot.js";

export interface Plan {
  patch: Patch;
  repeated: number;
  report: FitReport;
  /** The JSON of the new edits, if they have changed. */
  state: string | null;
  offloads: [id: string, text: string][];
}

type Fit = { done: Plan } | { refused: Pick<BudgetError, "code" | "message" | "obstacles"> };

/** About what the engine holds for a message, and for each character of the rest. */
const [MESSAGE_BYTES, FRAME_BYTES] = [700, 8];
const encoder = new TextEncoder();

/** The options that the engine takes. */
export function budgetOptions(options: WindowOptions): object {
  const {
    model: _,
    tokenizer: _1,
    config: _2,
    policy: _3,
    summarize: _4,
    store: _5,
    state: _6,
    ...rest
  } = options;
  // Its JSON would be null, as if no budget were given.
  if (typeof rest.budget === "number" && !Number.isFinite(rest.budget))
    return { budget: String(rest.budget) };
  // Functions have no JSON, so `where` stays behind.
  return typeof rest.keep === "number" ? { ...rest, keep: { steps: rest.keep } } : rest;
}

export class Fitter {
  readonly engine: Engine;
  readonly open: OpenModel | undefined;
  readonly #settings: [options: string, policy: string, config: string, model: string | undefined];
  #session: Session | undefined;
  #frame: Snapshot | undefined;
  #frameBytes = 0;
  #messages: Snapshot[] = [];
  /** Of the last patch to the history, which the engine does not send again. */
  #items: Item[] = [];
  /** The JSON of the edits that the session has. */
  #state = "";

  constructor(engine: Engine, open: OpenModel | undefined, options: WindowOptions) {
    const json = [budgetOptions(options), options.policy ?? null, options.config ?? {}].map((value) =>
      JSON.stringify(value),
    );
    [this.engine, this.open, this.#settings] = [engine, open, [json[0]!, json[1]!, json[2]!, options.model]];
  }

  /** Checks the options and a saved state. Returns the JSON of the edits in it. */
  start(saved: string | undefined): string {
    const session = this.#open(saved);
    this.#state = session.state();
    keepSession(session, FRAME_BYTES * this.#state.length + MESSAGE_BYTES);
    return this.#state;
  }

  #open(state: string | undefined): Session {
    const session = guarded(() => new this.engine.Session(...this.#settings, state));
    this.open?.tokenizer().applyToSession(session);
    [this.#session, this.#frame, this.#messages, this.#state] = [session, undefined, [], state ?? ""];
    return session;
  }

  async plan(parts: Parts, state: string, input: object, summarize: Summarize | undefined): Promise<Plan> {
    let session = this.#session && takeSession(this.#session) ? this.#session : undefined;
    if (!session || state !== this.#state) {
      session?.free();
      session = this.#open(state);
    }
    const fit = await this.#fit(session, parts, input, summarize).catch((error: unknown) => {
      // It may have read only part of what the snapshots now stand for.
      session.free();
      throw error;
    });
    keepSession(session, MESSAGE_BYTES * parts.messages.length + this.#frameBytes + 4 * state.length);
    if ("refused" in fit) throw new BudgetError(fit.refused, parts.key);
    const { patch, repeated } = fit.done;
    const history = "fields" in patch && patch.fields.find(([key]) => key === parts.key)?.[1];
    if (history && "items" in history)
      this.#items = history.items = [...this.#items.slice(0, repeated), ...history.items];
    this.#state = fit.done.state ?? state;
    return fit.done;
  }

  async #fit(
    session: Session,
    { body, key, messages }: Parts,
    input: object,
    summarize: Summarize | undefined,
  ): Promise<Fit> {
    const frame = { ...body, [key]: [] };
    if (!matches(frame, this.#frame)) {
      this.#frame = snapshot(frame);
      const json = jsonOf(frame, this.#frame);
      this.#frameBytes = FRAME_BYTES * json.length;
      await loadVocabularies(guarded(() => session.setFrame(json, key)));
    }
    const [snapshots, changed]: [Snapshot[], number[]] = [this.#messages, []];
    snapshots.length = messages.length;
    for (let index = 0; index < messages.length; index++) {
      if (matches(messages[index], snapshots[index])) continue;
      snapshots[index] = snapshot(messages[index]);
      changed.push(index);
    }
    // The engine reads a message again to edit it.
    const read: Uint8Array[] = [];
    const request = {
      message: (index: number) =>
        (read[index] ??= encoder.encode(jsonOf(messages[index], snapshots[index]!))),
    };
    const text = typeof body[key] === "string" ? body[key] : null;
    const json = JSON.stringify({
      ...input,
      length: messages.length,
      changed,
      text,
      summarizes: !!summarize,
    });
    return finish(
      guarded(() => session.fit(request, json)),
      { summarize },
    );
  }
}
