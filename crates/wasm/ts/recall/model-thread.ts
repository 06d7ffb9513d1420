// A model in a thread of its own, which takes one order at a time.
import { CtxscopeError, messageOf } from "../errors.js";
import { hasFileSystem, node } from "../platform.js";
import type { StoredFile } from "./model-files.js";

export type Order =
  | { describe: string; tokens: number }
  | { load: string; weights: StoredFile[]; onGpu: boolean }
  | { next: Uint32Array }
  | { logits: Uint32Array; chunk?: number | undefined };

export type Report = { result: unknown } | { failure: string } | { progress: number };

const NO_ENGINE =
  "This copy was built without the engine for local models, as an install from git is. Run `cargo xtask build` in a clone, or use an endpoint.";

export interface Description {
  /** What the weights and the cache of a prompt need. */
  bytes: number;
  positions: number;
  /** The position at which attending costs as much as the rest. */
  attentionParity: number;
  /** The most that the thread has held so far, outside the GPU. */
  heapBytes: number;
}

export class ModelThread {
  readonly #worker: { postMessage(order: Order): void; terminate(): unknown };
  #listener: ((report: Report) => void) | undefined;
  #failure: string | undefined;

  constructor() {
    const url = new URL("./model-worker.js", import.meta.url);
    const receive = (report: Report): void => {
      if ("failure" in report) this.#failure ??= report.failure;
      this.#listener?.(report);
    };
    const fail = (cause: unknown): void =>
      receive({ failure: `The model's engine stopped: ${messageOf(cause)}` });
    if (hasFileSystem) {
      if (!node("fs").existsSync(url)) throw new CtxscopeError("model", NO_ENGINE);
      this.#worker = new (node("worker_threads").Worker)(url, { execArgv: [] })
        .on("message", receive)
        .on("error", fail);
    } else {
      const worker = (this.#worker = new Worker(url, { type: "module" }));
      worker.addEventListener("message", (event: MessageEvent<Report>) => receive(event.data));
      worker.addEventListener(
        "error",
        (event) => (
          event.preventDefault(),
          event.message
            ? fail(event.message)
            : receive({
                failure: `The engine could not be loaded. ${NO_ENGINE.replace("was built", "may have been built")}`,
              })
        ),
      );
    }
  }

  #order<T>(order: Order, progress?: (share: number) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#listener = (report) => {
        if ("progress" in report) progress?.(report.progress);
        else if ("failure" in report) reject(new CtxscopeError("model", this.#failure!));
        else resolve(report.result as T);
      };
      if (this.#failure) this.#listener({ failure: this.#failure });
      else this.#worker.postMessage(order);
    });
  }

  describe(config: string, tokens: number): Promise<Description> {
    return this.#order({ describe: config, tokens });
  }

  load(
    config: string,
    weights: StoredFile[],
    onGpu: boolean,
    progress?: (share: number) => void,
  ): Promise<void> {
    return this.#order({ load: config, weights, onGpu }, progress);
  }

  next(tokens: ArrayLike<number>): Promise<number> {
    return this.#order({ next: Uint32Array.from(tokens) });
  }

  logits(tokens: ArrayLike<number>, chunk?: number): Promise<Float32Array> {
    return this.#order({ logits: Uint32Array.from(tokens), chunk });
  }

  close(): void {
    this.#worker.terminate();
    this.#listener?.({ failure: (this.#failure ??= "The run was stopped.") });
  }
}
