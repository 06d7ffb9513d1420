// What the worker tells the page. `src/engine.rs` reads it.
export function emit(name: string, json: string): void {
  postMessage(`{"${name}":${json}}`);
}

export function emitProgress(label: string, share: number): void {
  emit("progress", JSON.stringify({ label, share }));
}
