/** A map that forgets what was set longest ago, once its values' sizes add up to more than a limit. */
export class Recent<Value> {
  readonly #entries = new Map<string, [value: Value, size: number]>();
  readonly #limit: number;
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.[0];
  }

  take(key: string): Value | undefined {
    const [value, size = 0] = this.#entries.get(key) ?? [];
    this.#entries.delete(key);
    this.#size -= size;
    return value;
  }

  set(key: string, value: Value, size: number): void {
    this.take(key);
    for (const oldest of this.#entries.keys()) {
      if (this.#size + size <= this.#limit) break;
      this.take(oldest);
    }
    this.#entries.set(key, [value, size]);
    this.#size += size;
  }
}
