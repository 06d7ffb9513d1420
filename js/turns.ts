/** Runs work of the same key one after another. */
export class Turns {
  readonly #last = new Map<string, Promise<void>>();

  take<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const leave = (): void => {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    };
    const turn = result.then(leave, leave);
    this.#last.set(key, turn);
    return result;
  }
}
