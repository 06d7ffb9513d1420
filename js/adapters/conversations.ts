// One window for each conversation that an adapter serves.
import { CtxscopeError } from "../errors.js";
import type { Summarize } from "../task.js";
import { Turns } from "../turns.js";
import { createWindow } from "../window/create.js";
import type { Fitted, WindowOptions, WindowState } from "../window/options.js";
import type { Store } from "../window/store.js";
import { FETCH_TOOL, memoryTools, type MemoryTools } from "../window/tools.js";
import type { ContextWindow } from "../window/window.js";
import { digest, earlierLengths, isReply, spoken } from "./histories.js";
import { Recent } from "./recent.js";
import { parsedEntry, shelfOf } from "./shelf.js";

/** Whose request it is. */
export interface Caller {
  /** The conversation's ID. Without one, it is known by its history. */
  id: string | undefined;
  history: unknown[];
  /** For a request that does not name it. */
  model?: string | undefined;
}

/** A conversation, as of one request. */
export interface Seat extends Omit<Caller, "history"> {
  key: string;
}

interface Held {
  window: ContextWindow;
  model: string | undefined;
  /** Its state as it was last saved or loaded. It is not saved until it has something to lose. */
  saved: string | undefined;
  /** About what it keeps in memory of its last request. */
  bytes: number;
  breakerOpened: number | undefined;
}

/** What the windows of one ID share. */
interface Shared {
  version: 1;
  notes: string[];
  /** The keys of those that have offloaded something. */
  windows: string[];
}

const LIVE_BYTES = 64 << 20;
const [SUMMARY_MS, BREAKER_MS] = [5 * 60_000, 10 * 60_000];
const [WINDOW_BYTES, BYTES_A_TOKEN] = [16 << 10, 6];

export function checkedId(id: unknown): string {
  if ((typeof id === "string" && id !== "") || Number.isFinite(id)) return String(id);
  throw new CtxscopeError("badInput", "A conversation's ID must be a string that is not empty.", {
    path: "conversation",
  });
}

async function sharedKey(id: string): Promise<string> {
  return `shared-${await digest({ id })}`;
}

/** A summariser that never answers would hold up its conversation for good. */
function withDeadline(summarize: Summarize): Summarize {
  return (request) => {
    let timer: ReturnType<typeof setTimeout>;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error("it took over five minutes.")), SUMMARY_MS);
    });
    return Promise.race([(async () => summarize(request))(), late]).finally(() => clearTimeout(timer));
  };
}

/** Nobody else can reach an adapter's window to reset its breaker. */
function restBreaker(held: Held): void {
  if (!held.window.isBreakerOpen) {
    held.breakerOpened = undefined;
    return;
  }
  held.breakerOpened ??= Date.now();
  if (Date.now() - held.breakerOpened >= BREAKER_MS) held.window.resetBreaker();
}

/**
 * A conversation without an ID is filed under a hash of its history, so that only a request which already holds that
 * history can reach its state. The last message is left out: callers add reminders to it that they do not keep.
 *
 * Sub-agents and side calls often carry their parent's ID, so an ID has a window for each first reply.
 */
export class Conversations {
  readonly #options: WindowOptions;
  readonly #states: Store;
  readonly #live = new Recent<Held>(LIVE_BYTES);
  readonly #turns = new Turns();

  constructor(options: WindowOptions) {
    this.#options = options;
    this.#states = shelfOf(options.store);
  }

  async fit<Request extends object>(
    request: Request,
    { id, history, model }: Caller,
  ): Promise<[Fitted<Request>, Seat]> {
    const messages = spoken(history);
    const keyAt = (length: number): Promise<string> => digest(messages.slice(0, Math.max(1, length - 1)));
    const reply = messages.find(isReply);
    const key = await (id === undefined
      ? keyAt(messages.length)
      : digest({ id, opening: reply ?? messages[0] }));
    const seat = { id, model, key };
    const shared = id === undefined ? undefined : await this.#shared(await sharedKey(id));
    const earlier = id === undefined ? earlierLengths(messages).map((length) => () => keyAt(length)) : [];
    const fitted = await this.#use(seat, earlier, async (held) => {
      for (const note of shared?.notes ?? []) await held.window.note(note);
      restBreaker(held);
      const result = await held.window.fit(request);
      restBreaker(held);
      held.bytes = result.before * BYTES_A_TOKEN;
      if (result.edits.length > 0 || (shared && reply)) held.saved ??= "";
      if (id !== undefined && !shared!.windows.includes(key) && held.window.hasOffloaded)
        await this.#share(id, "windows", key);
      return result;
    });
    return [fitted, seat];
  }

  observe(seat: Seat, fitted: Fitted<object>, usage: unknown): Promise<unknown> {
    return this.#use(seat, [], ({ window }) => window.observe(fitted, usage));
  }

  recover(seat: Seat, fitted: Fitted<object>, error: unknown): Promise<boolean> {
    return this.#use(seat, [], ({ window }) => window.recover(fitted, error));
  }

  /** Notes need a store: without one, the states of idle conversations are forgotten. */
  memory(conversation: string): MemoryTools {
    const id = checkedId(conversation);
    const fetch = async (stored: string): Promise<string | undefined> => {
      for (const key of (await this.#shared(await sharedKey(id))).windows.toReversed()) {
        const text = await this.#use({ id, key }, [], ({ window }) => window.fetch(stored));
        if (text !== undefined) return text;
      }
      return undefined;
    };
    return memoryTools(
      { fetch, note: (text) => this.#share(id, "notes", text) },
      { notes: this.#options.store !== undefined },
    );
  }

  async #shared(key: string): Promise<Shared> {
    const text = await this.#states.get(key);
    return text ? parsedEntry<Shared>(key, text) : { version: 1, notes: [], windows: [] };
  }

  async #share(id: string, list: "notes" | "windows", item: string): Promise<void> {
    const key = await sharedKey(id);
    await this.#turns.take(key, async () => {
      const shared = await this.#shared(key);
      await this.#states.set(
        key,
        JSON.stringify({ ...shared, [list]: [...new Set([...shared[list], item])] }),
      );
    });
  }

  /** Works on the window that is filed under the seat's key, or else under an earlier one, and files it under the seat's. */
  #use<T>(seat: Seat, earlier: (() => Promise<string>)[], work: (held: Held) => T | Promise<T>): Promise<T> {
    return this.#turns.take(seat.key, async () => {
      let [from, found] = [seat.key, await this.#take(seat.key, seat)];
      for (const next of earlier) {
        if (found) break;
        const key = await next();
        from = key;
        if (key !== seat.key) found = await this.#turns.take(key, () => this.#take(key, seat));
      }
      const held = found ?? (await this.#open(seat, undefined));
      const hasMoved = from !== seat.key && !!found?.saved;
      const result = await work(held);
      if (held.saved !== undefined) {
        const state = JSON.stringify({ ...held.window.state, breakerOpened: held.breakerOpened });
        if (hasMoved || state !== held.saved) {
          held.saved = state;
          await this.#states.set(`state-${seat.key}`, state);
        }
        if (hasMoved) await this.#states.delete?.(`state-${from}`);
      }
      this.#live.set(seat.key, held, WINDOW_BYTES + held.bytes + (held.saved?.length ?? 0));
      return result;
    });
  }

  /** Another process may have served the conversation since, so the store has the last word. */
  async #take(key: string, seat: Seat): Promise<Held | undefined> {
    const saved = (await this.#states.get(`state-${key}`)) ?? undefined;
    const held = this.#live.take(key);
    if (held && (saved === undefined || saved === held.saved) && (seat.model ?? held.model) === held.model)
      return held;
    return saved === undefined ? undefined : this.#open(seat, saved);
  }

  async #open({ id, key, model }: Seat, saved: string | undefined): Promise<Held> {
    const { store, summarize, fetchTool = FETCH_TOOL, ...options } = this.#options;
    const state =
      saved === undefined
        ? undefined
        : parsedEntry<WindowState & Pick<Held, "breakerOpened">>(`state-${key}`, saved);
    const own: Store | undefined = store && {
      get: (name) => this.#states.get(`${key}-${name}`),
      set: (name, text) => this.#states.set(`${key}-${name}`, text),
      isVolatile: store.isVolatile ?? false,
    };
    // Without an ID no tool could find the conversation, so nothing is offloaded.
    const memory = id === undefined ? {} : { store: own, fetchTool };
    const window = await createWindow({
      ...options,
      ...memory,
      model: options.model ?? model,
      summarize: summarize && withDeadline(summarize),
      state,
    });
    return { window, model, saved, bytes: 0, breakerOpened: state?.breakerOpened };
  }
}
