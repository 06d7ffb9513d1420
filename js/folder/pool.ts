// Spreads the runs of a folder over the machine's cores.
import type { Worker } from "node:worker_threads";
import { isInPlace, ownUrl } from "../assets.js";
import { messageOf } from "../errors.js";
import { node } from "../platform.js";
import { work, type Job, type Outcome } from "./job.js";

/** Each thread keeps the memory of the largest run that it has read. */
const MAX_THREADS = 16;
/** Less than this does not pay for starting a thread. */
const BYTES_A_THREAD = 4e6;

/** One thread, which is started again if it fails. */
class Lane {
  #thread: Worker | undefined;
  #settle: (outcome: Outcome) => void = () => undefined;

  run(job: Job): Promise<Outcome> {
    // A bundle has no file to start a thread from.
    if (!isInPlace()) return work(job);
    this.#thread ??= new (node("worker_threads").Worker)(ownUrl("folder/thread.js"), { execArgv: [] })
      .on("message", (outcome: Outcome) => this.#settle(outcome))
      .on("error", (error) => this.stop(messageOf(error)));
    return new Promise((resolve) => {
      this.#settle = resolve;
      this.#thread!.postMessage(job);
    });
  }

  stop(cause: string): void {
    void this.#thread?.terminate();
    this.#thread = undefined;
    this.#settle({ failure: `The engine stopped: ${cause}` });
  }
}

function laneCount(jobs: Job[]): number {
  const bytes = jobs.flatMap(({ run }) => run.files).reduce((sum, { size }) => sum + size, 0);
  const worthStarting = 1 + Math.floor(bytes / BYTES_A_THREAD);
  return Math.min(MAX_THREADS, node("os").availableParallelism(), jobs.length, worthStarting);
}

/** `onOutcome` is called in any order. A run that fails, in whatever way, costs only itself. */
export async function runAll(
  jobs: Job[],
  onOutcome: (job: Job, outcome: Outcome) => void,
  signal: AbortSignal | undefined,
): Promise<void> {
  const lanes = Array.from({ length: laneCount(jobs) }, () => new Lane());
  const waiting = jobs.toReversed();
  let isStopped = false;
  const stop = (): void => {
    isStopped = true;
    for (const lane of lanes) lane.stop("it was cancelled");
  };
  const drain = async (lane: Lane): Promise<void> => {
    while (waiting.length > 0) {
      const job = waiting.pop()!;
      const outcome = await lane.run(job);
      if (isStopped) return;
      onOutcome(job, outcome);
    }
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", stop);
  try {
    await Promise.all(lanes.map(drain));
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}
