// What a window keeps outside the request: notes, and the texts that its stubs point at.
import { CtxscopeError } from "../errors.js";
import type { Scope } from "./options.js";
import type { Store } from "./store.js";

const NOTES_KEY = "notes";

/** The fields of a saved state that are not the engine's. */
export interface SavedMemory {
  notes?: Partial<Record<Scope, string[]>>;
  stored?: Record<string, string>;
  offloaded?: string[];
}

export class Memory {
  readonly #store: Store | undefined;
  readonly #notes: Record<Scope, string[]>;
  readonly #held: Map<string, string>;
  /** A store may serve many conversations, so only this window's own texts can be fetched. */
  readonly #ids: Set<string>;
  #writing: Promise<void> = Promise.resolve();

  constructor(store: Store | undefined, { notes, stored, offloaded }: SavedMemory) {
    this.#store = store;
    this.#notes = { window: [...(notes?.window ?? [])], run: [...(notes?.run ?? [])], durable: [] };
    this.#held = new Map(Object.entries(stored ?? {}));
    this.#ids = new Set(offloaded);
    if (this.#ids.size > this.#held.size && (!store || store.isVolatile))
      throw new CtxscopeError(
        "badInput",
        "The state points at texts in a store. Give the window that same store.",
      );
  }

  get saved(): SavedMemory {
    return {
      notes: { window: [...this.#notes.window], run: [...this.#notes.run] },
      stored: Object.fromEntries(this.#held),
    };
  }

  get notes(): string[] {
    return [...this.#notes.durable, ...this.#notes.run, ...this.#notes.window];
  }

  get hasOffloaded(): boolean {
    return this.#ids.size > 0;
  }

  async loadDurableNotes(): Promise<void> {
    this.#notes.durable = JSON.parse((await this.#store?.get(NOTES_KEY)) ?? "[]") as string[];
  }

  async note(text: string, scope: Scope): Promise<void> {
    if (typeof text !== "string" || !Object.hasOwn(this.#notes, scope))
      throw new CtxscopeError("badInput", "A note is a string, and its scope is window, run or durable.");
    if (scope !== "durable") return void (this.#notes[scope] = [...new Set([...this.#notes[scope], text])]);
    if (!this.#store) throw new CtxscopeError("badInput", "A durable note needs a store.");
    // Each reads what the one before it wrote.
    const written = this.#writing.then(async () => {
      await this.loadDurableNotes();
      const notes = [...new Set([...this.#notes.durable, text])];
      await this.#store!.set(NOTES_KEY, JSON.stringify(notes));
      this.#notes.durable = notes;
    });
    this.#writing = written.catch(() => undefined);
    return written;
  }

  endWindow(): void {
    this.#notes.window = [];
  }

  async offload(texts: [id: string, text: string][]): Promise<void> {
    const store = this.#store?.isVolatile ? undefined : this.#store;
    await Promise.all(
      texts.map(([id, text]) => (store ? store.set(`text-${id}`, text) : this.#held.set(id, text))),
    );
    for (const [id] of texts) this.#ids.add(id);
  }

  async fetch(id: string): Promise<string | undefined> {
    return this.#ids.has(id)
      ? (this.#held.get(id) ?? (await this.#store?.get(`text-${id}`)) ?? undefined)
      : undefined;
  }
}
