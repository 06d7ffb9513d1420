// The engine's memory of each window's last request. It only saves time, so it is bounded, and the least recently
// used goes first. Garbage collection does not feel the engine's memory, and would let it grow.
import { onCrash } from "../errors.js";
import type { Session } from "../generated/engine.js";

const MAX_BYTES = 64 << 20;

const idle = new Map<Session, number>();
let held = 0;

onCrash(() => (idle.clear(), (held = 0)));

/** Returns false if the session has been freed. */
export function takeSession(session: Session): boolean {
  held -= idle.get(session) ?? 0;
  return idle.delete(session);
}

export function keepSession(session: Session, bytes: number): void {
  for (const oldest of idle.keys()) {
    if (held + bytes <= MAX_BYTES) break;
    takeSession(oldest);
    oldest.free();
  }
  idle.set(session, bytes);
  held += bytes;
}
