// Where an adapter keeps what outlasts a request: the caller's store, or else memory.
import { CtxscopeError, messageOf } from "../errors.js";
import type { Store } from "../window/store.js";
import { Recent } from "./recent.js";

const MEMORY_BYTES = 64 << 20;

/** An SDK would take the store's own error for a broken connection. */
async function attempted<T>(key: string, work: () => T): Promise<Awaited<T>> {
  try {
    return await work();
  } catch (cause) {
    throw new CtxscopeError("unreadable", `The store failed on ${key}: ${messageOf(cause)}`, {
      cause,
      path: "store",
      fix: "Check the store, and send the request again.",
    });
  }
}

export function shelfOf(store: Store | undefined): Store {
  if (store)
    return {
      get: (key) => attempted(key, () => store.get(key)),
      set: (key, text) => attempted(key, () => store.set(key, text)),
      delete: (key) => attempted(key, () => store.delete?.(key)),
    };
  const entries = new Recent<string>(MEMORY_BYTES);
  return {
    get: (key) => entries.get(key),
    set: (key, text) => entries.set(key, text, text.length),
    delete: (key) => entries.take(key),
  };
}

export function parsedEntry<T>(key: string, text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch (cause) {
    throw new CtxscopeError("unreadable", `The store's entry ${key} is damaged.`, {
      cause,
      path: "store",
      fix: "Restore that entry, or delete it to start the conversation's window afresh.",
    });
  }
}
