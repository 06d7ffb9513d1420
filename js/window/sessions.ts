// A window lives in the engine's memory, as a session. Garbage collection does not feel that memory and would let it
// grow, so the sessions that were used longest ago are freed. Each is made again from a copy of its state.
import { crashCount, guarded, onCrash } from "../errors.js";
import type { Session } from "../generated/engine.js";

const MAX_BYTES = 64 << 20;
const LEAST_BYTES = 700;

const idle = new Map<Session, number>();
let idleBytes = 0;

onCrash(() => {
  idle.clear();
  idleBytes = 0;
});

/** Returns false if the session has been freed. */
function wake(session: Session): boolean {
  idleBytes -= idle.get(session) ?? 0;
  return idle.delete(session);
}

function rest(session: Session): void {
  const bytes = LEAST_BYTES + session.bytes();
  for (const oldest of idle.keys()) {
    if (idleBytes + bytes <= MAX_BYTES) break;
    wake(oldest);
    oldest.free();
  }
  idle.set(session, bytes);
  idleBytes += bytes;
}

interface State {
  stored: Record<string, string>;
}

/** `saved` is the JSON of a state. */
type Open = (saved: string | undefined) => Session;

/** One window's session, which is there whenever it is used. */
export class SessionKeeper {
  readonly #open: Open;
  readonly #state: State;
  #session: Session;
  #madeAfterCrashes = crashCount();
  /** A summariser may use the window while a fit waits for it. */
  #users = 0;

  constructor(open: Open, saved: string | undefined) {
    this.#open = open;
    this.#session = guarded(() => open(saved));
    this.#state = this.#session.state() as State;
    rest(this.#session);
  }

  use<T>(work: (session: Session) => T): T {
    const session = this.#acquire();
    try {
      return guarded(() => work(session));
    } finally {
      this.#release(session);
    }
  }

  async useAsync<T>(work: (session: Session) => Promise<T>): Promise<T> {
    const session = this.#acquire();
    try {
      return await work(session);
    } finally {
      this.#release(session);
    }
  }

  #acquire(): Session {
    const isAlive = this.#madeAfterCrashes === crashCount() && (this.#users > 0 || wake(this.#session));
    if (!isAlive) {
      this.#session = guarded(() => this.#open(JSON.stringify(this.#state)));
      this.#madeAfterCrashes = crashCount();
      this.#users = 0;
    }
    this.#users++;
    return this.#session;
  }

  #release(session: Session): void {
    if (session !== this.#session || this.#madeAfterCrashes !== crashCount()) return;
    const { stored, ...fields } = session.changes() as State;
    Object.assign(this.#state, fields);
    Object.assign(this.#state.stored, stored);
    this.#users--;
    if (this.#users === 0) rest(session);
  }
}
