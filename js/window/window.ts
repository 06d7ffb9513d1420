import type { Counting } from "../counting.js";
import type { Engine } from "../engine.js";
import { checkedNumber, messageOf } from "../errors.js";
import type { Session, Settings, Task } from "../generated/engine.js";
import type { FitReport, Observation, Scope } from "../generated/types.js";
import { finish } from "../task.js";
import { Turns } from "../turns.js";
import {
  budgetOptions,
  type FitOptions,
  type Fitted,
  type SubagentOptions,
  type WindowOptions,
  type WindowState,
} from "./options.js";
import { GivenRequest } from "./request.js";
import { Sender } from "./sender.js";
import { SessionKeeper } from "./sessions.js";

type Sent = Pick<FitReport, "counted" | "model" | "unsizedBlocks">;

/** Keeps one conversation within its budget. */
export class ContextWindow {
  readonly #engine: Engine;
  readonly #counting: Counting;
  readonly #options: WindowOptions;
  readonly #settings: Settings;
  readonly #keeper: SessionKeeper;
  readonly #sender: Sender;
  readonly #turns = new Turns();

  private constructor(engine: Engine, counting: Counting, { state, ...options }: WindowOptions) {
    this.#settings = {
      options: JSON.stringify(budgetOptions(options)),
      policy: JSON.stringify(options.policy ?? null),
      summarizes: options.summarize !== undefined,
      isStoreVolatile: options.store ? !!options.store.isVolatile : undefined,
    };
    const saved = typeof state === "string" ? state : JSON.stringify(state ?? undefined);
    this.#engine = engine;
    this.#counting = counting;
    this.#options = options;
    this.#keeper = new SessionKeeper((json) => new engine.Session(this.#settings, counting, json), saved);
    this.#sender = new Sender(options);
  }

  /** @internal */
  static async open(engine: Engine, counting: Counting, options: WindowOptions): Promise<ContextWindow> {
    const window = new ContextWindow(engine, counting, options);
    // They are not in the state, and a session that is made again must have the same.
    window.#settings.durableNotes = await window.#run<string[]>((session) => session.durableNotes());
    return window;
  }

  /** All that a new window needs to go on from here. */
  get state(): WindowState {
    return this.#keeper.use((session) => session.state() as WindowState);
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
    const given = new GivenRequest(request, this.#engine);
    // Calls that overlap take turns, since each builds on the edits of the last.
    return this.#turns.take("fit", async () => {
      const [patch, report] = await this.#sender.send<FitReport>(given.parts, policy, (sent) =>
        this.#run((session) => session.fit(sent)),
      );
      return { request: given.patched(patch), ...report };
    });
  }

  /** Corrects later estimates by the usage of the one call that `fitted` was sent in, in any provider's shape. */
  observe(fitted: Sent, usage: unknown): Observation {
    const json = JSON.stringify(usage) ?? "null";
    return this.#keeper.use((session) => session.observe(fitted, json));
  }

  /** If `error` says that `fitted` was too long for the provider, lowers the budget and returns true: fit again. */
  recover(fitted: Sent, error: unknown): boolean {
    const isBody = typeof error === "object" && !(error instanceof Error);
    const message = isBody ? JSON.stringify(error) : messageOf(error);
    return this.#keeper.use((session) => session.recover(fitted, message));
  }

  /** The text that a stub points at; undefined for an ID that this window did not give out. */
  fetch(id: string): Promise<string | undefined> {
    return this.#run((session) => session.fetch(String(id)));
  }

  /** Keeps a line that every later summary carries, and that a `pin` stage without text shows on every call. */
  async note(text: string, scope: Scope = "run"): Promise<void> {
    const keep = (): Promise<string[]> => this.#run((session) => session.note(text, scope));
    // Each durable note reads what the one before it wrote.
    if (scope === "durable") this.#settings.durableNotes = await this.#turns.take("note", keep);
    else await keep();
  }

  /** Whether extracts stand in for the summariser, until `resetBreaker`. */
  get isBreakerOpen(): boolean {
    return this.#keeper.use((session) => session.isBreakerOpen());
  }

  /** @internal */
  get hasOffloaded(): boolean {
    return this.#keeper.use((session) => session.hasOffloaded());
  }

  /** Lets the summariser be called again after three failures in a row. */
  resetBreaker(): void {
    this.#keeper.use((session) => session.resetBreaker());
  }

  /** A sub-agent's first request, with the parent's system prompt and tools, and a window to fit it in. */
  async subagent<Request extends object | string>(
    request: Request,
    { task, fork = false, turns = 0 }: SubagentOptions,
  ): Promise<{ request: Request; window: ContextWindow }> {
    const given = new GivenRequest(request, this.#engine);
    const text = typeof task === "string" ? task : "";
    const latest = fork ? undefined : checkedNumber("turns", turns);
    // With a sender of its own it need not wait its turn, so a summariser can start one.
    const [patch, state] = await new Sender(this.#options).send<WindowState>(given.parts, undefined, (sent) =>
      this.#run((session) => session.subagent(sent, text, latest)),
    );
    const window = await ContextWindow.open(this.#engine, this.#counting, { ...this.#options, state });
    return { request: given.patched(patch), window };
  }

  #run<Result>(start: (session: Session) => Task): Promise<Result> {
    const { summarize, store } = this.#options;
    return this.#keeper.useAsync((session) =>
      finish(this.#engine, () => start(session), { summarize, store }),
    );
  }
}
