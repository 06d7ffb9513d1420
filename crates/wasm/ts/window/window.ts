import { count } from "../count.js";
import { CtxscopeError, guarded, messageOf } from "../errors.js";
import type { FitReport, Observation } from "../generated/types.js";
import { checkedNumber } from "../run.js";
import { Fitter, type Plan } from "./fitter.js";
import { Memory, type SavedMemory } from "./memory.js";
import type { FitOptions, Fitted, Scope, SubagentOptions, WindowOptions, WindowState } from "./options.js";
import { GivenRequest, marked, type Parts } from "./request.js";

const DEEPEST_SUBAGENT = 5;
/** How often a fit is repeated when a chat template turns out to add more than was estimated. */
const TEMPLATE_RETRIES = 3;

type Sent = Pick<FitReport, "counted" | "model" | "unsizedBlocks">;

interface Saved extends SavedMemory {
  calibration?: object;
  lineage?: { depth: number; isFork: boolean };
}

/** Keeps one conversation within its budget. */
export class ContextWindow {
  readonly #options: WindowOptions;
  readonly #fitter: Fitter;
  readonly #memory: Memory;
  readonly #lineage: Required<Saved>["lineage"];
  /** As JSON. */
  #edits: string;
  #calibration: object;
  #queue: Promise<unknown>;

  /** Use `createWindow`. */
  constructor(fitter: Fitter, options: WindowOptions) {
    const json =
      typeof options.state === "string" ? options.state : JSON.stringify(options.state ?? undefined);
    this.#edits = fitter.start(json);
    const saved = JSON.parse(json ?? "{}") as Saved;
    [this.#options, this.#fitter] = [{ ...options, state: undefined }, fitter];
    this.#memory = new Memory(options.store, saved);
    this.#calibration = saved.calibration ?? {};
    this.#lineage = saved.lineage ?? { depth: 0, isFork: false };
    this.#queue = Promise.resolve();
  }

  /** All that a new window needs to go on from here. */
  get state(): WindowState {
    const own: Saved = { ...this.#memory.saved, calibration: this.#calibration, lineage: this.#lineage };
    return { ...(JSON.parse(this.#edits) as WindowState), ...structuredClone(own) };
  }

  /**
   * Returns the request within the budget, or rejects with a `BudgetError`.
   *
   * @param request A body for the Anthropic Messages, OpenAI Chat, OpenAI Responses or Gemini API, or an array of
   * messages; or the JSON of either. Its history may be the original one, or a fitted one with more added.
   */
  async fit<Request extends object | string>(
    request: Request,
    { policy }: FitOptions = {},
  ): Promise<Fitted<Request>> {
    const source = new GivenRequest(request);
    return this.#inTurn(async () => {
      const attempt = async (
        unseen: number,
        retries: number,
        made: FitReport["edits"],
      ): Promise<Fitted<Request>> => {
        const plan = await this.#plan(this.#fitter, source.parts, { policy, unseen });
        const fitted = { request: source.patched(plan.patch, this.#fitter.engine), ...plan.report };
        if (plan.offloads.length > 0) await this.#memory.offload(plan.offloads);
        this.#edits = plan.state ?? this.#edits;
        if (fitted.edits.some(({ action, isNew }) => isNew && action === "handoff")) this.#memory.endWindow();
        if (!this.#fitter.open) return fitted;

        const { model, tokenizer } = this.#options;
        const [before, after] = await Promise.all(
          [request, fitted.request].map((body) => count(body, { model, tokenizer })),
        );
        const edits = fitted.edits.map((edit, index) => made[index] ?? edit);
        if (after!.total <= fitted.budget)
          return { ...fitted, edits, before: before!.total, after: after!.total, basis: after!.basis };
        // With no retries left, this much makes the engine refuse.
        return attempt(
          retries > 0 ? unseen + after!.total - fitted.after : fitted.budget,
          retries - 1,
          edits,
        );
      };
      return attempt(0, TEMPLATE_RETRIES, []);
    });
  }

  /** Corrects later estimates by the usage of the one call that `fitted` was sent in, in any provider's shape. */
  observe(fitted: Sent, usage: unknown): Observation {
    const json = guarded(() =>
      this.#fitter.engine.observe(
        ...this.#sample(fitted),
        JSON.stringify(usage) ?? "null",
        fitted.unsizedBlocks,
      ),
    );
    const [observation, calibration] = JSON.parse(json) as [Observation, object];
    this.#calibration = calibration;
    return observation;
  }

  /** If `error` says that `fitted` was too long for the provider, lowers the budget and returns true: fit again. */
  recover(fitted: Sent, error: unknown): boolean {
    const message =
      typeof error === "object" && !(error instanceof Error) ? JSON.stringify(error) : messageOf(error);
    const json = guarded(() => this.#fitter.engine.recover(...this.#sample(fitted), message));
    if (json !== undefined) this.#calibration = JSON.parse(json) as object;
    return json !== undefined;
  }

  /** The text that a stub points at; undefined for an ID that this window did not give out. */
  fetch(id: string): Promise<string | undefined> {
    return this.#memory.fetch(id);
  }

  /** Keeps a line that every later summary carries, and that a `pin` stage without text shows on every call. */
  note(text: string, scope: Scope = "run"): Promise<void> {
    return this.#memory.note(text, scope);
  }

  /** Whether extracts stand in for the summariser, until `resetBreaker`. */
  get isBreakerOpen(): boolean {
    return !!this.#options.summarize && this.#fitter.engine.isBreakerOpen(this.#edits);
  }

  /** @internal */
  get hasOffloaded(): boolean {
    return this.#memory.hasOffloaded;
  }

  /** Lets the summariser be called again after three failures in a row. */
  resetBreaker(): void {
    this.#edits = JSON.stringify({ ...(JSON.parse(this.#edits) as object), strikes: 0 });
  }

  /** A sub-agent's first request, with the parent's system prompt and tools, and a window to fit it in. */
  async subagent<Request extends object | string>(
    request: Request,
    { task, fork = false, turns = 0 }: SubagentOptions,
  ): Promise<{ request: Request; window: ContextWindow }> {
    const [source, { depth, isFork }] = [new GivenRequest(request), this.#lineage];
    if (typeof task !== "string" || !task.trim())
      throw new CtxscopeError("badInput", "A sub-agent needs a task.");
    if (depth >= DEEPEST_SUBAGENT || (fork && isFork))
      throw new CtxscopeError(
        "badInput",
        `A fork cannot fork again, and sub-agents nest at most ${DEEPEST_SUBAGENT} deep.`,
      );
    // With a fitter of its own it need not wait its turn, so a summariser can start one.
    const fitter = new Fitter(this.#fitter.engine, this.#fitter.open, this.#options);
    const plan = await this.#plan(fitter, source.parts, {
      branch: { task, turns: fork ? null : checkedNumber("turns", turns) },
    });
    const { notes, stored } = this.#memory.saved;
    const own = {
      stored,
      notes: fork ? notes : { run: notes?.run },
      calibration: this.#calibration,
      lineage: { depth: depth + 1, isFork: fork },
    };
    const window = new ContextWindow(fitter, {
      ...this.#options,
      state: { ...(JSON.parse(plan.state!) as WindowState), ...own },
    });
    return { request: source.patched(plan.patch, fitter.engine), window: await ContextWindow.ready(window) };
  }

  /** @internal */
  static async ready(window: ContextWindow): Promise<ContextWindow> {
    await window.#memory.loadDurableNotes();
    return window;
  }

  #sample({ counted, model }: Sent): [calibration: string, model: string, counted: number] {
    if (typeof counted !== "number")
      throw new CtxscopeError("badInput", "The first argument must be what fit returned.");
    return [JSON.stringify(this.#calibration), model ?? "", counted];
  }

  #plan(fitter: Fitter, parts: Parts, own: object): Promise<Plan> {
    const { keep, retrieved, summarize } = this.#options;
    const marks = {
      pinned: typeof keep === "object" ? marked(parts, keep) : [],
      retrieved: marked(parts, retrieved),
    };
    const input = {
      ...own,
      ...marks,
      notes: this.#memory.notes,
      calibration: this.#calibration,
      now: Date.now() / 1000,
    };
    return fitter.plan(parts, this.#edits, input, summarize);
  }

  /** Calls that overlap take turns, since each builds on the edits of the last. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}
