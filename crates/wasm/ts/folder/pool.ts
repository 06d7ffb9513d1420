// Spreads the runs of a folder over the machine's cores.
import { isInPlace, ownUrl } from "../assets.js";
import { messageOf } from "../errors.js";
import { hasFileSystem, node } from "../platform.js";
import type { ModelOptions } from "../run.js";
import { startThread, type Thread } from "../thread.js";
import { receive, type Job, type Outcome, type Work } from "./job.js";
import type { Located } from "./located.js";

/** Each thread keeps the memory of the largest run that it has read. */
const MAX_THREADS = 16;
/** Less than this does not pay for starting a thread. */
const BYTES_A_THREAD = 4e6;

/** A bundle has no file to start a thread from. */
function start(onReply: (outcome: Outcome) => void, onFailure: (message: string) => void): Thread<Job> {
  if (isInPlace()) return startThread(ownUrl("folder/job.js"), onReply, onFailure);
  return {
    postMessage: (job) => void receive(job, onReply).catch((error) => onFailure(messageOf(error))),
    terminate: () => undefined,
  };
}

/** `onOutcome` is called in any order. A run that fails, in whatever way, costs only itself. */
export async function readEach(
  runs: Located[][],
  work: Work,
  options: ModelOptions,
  onOutcome: (outcome: Outcome, index: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  const cores = hasFileSystem ? node("os").availableParallelism() : navigator.hardwareConcurrency;
  const bytes = runs.flat().reduce((sum, { size }) => sum + size, 0);
  let next = 0;
  const lane = async (): Promise<void> => {
    let thread: Thread<Job> | undefined;
    let settle: (outcome: Outcome) => void;
    const onFailure = (message: string): void => {
      thread?.terminate();
      thread = undefined;
      settle({ failure: `The engine stopped: ${message}` });
    };
    signal?.addEventListener("abort", () => onFailure("it was cancelled"));
    try {
      while (next < runs.length) {
        if (signal?.aborted) return;
        const [index, files] = [next, runs[next++]!];
        thread ??= start((reply) => settle(reply), onFailure);
        const outcome = await new Promise<Outcome>(
          (resolve) => ((settle = resolve), thread!.postMessage({ work, index, files, options })),
        );
        if (!signal?.aborted)
          onOutcome(
            "failure" in outcome ? { failure: named(files[0]!.name, outcome.failure) } : outcome,
            index,
          );
      }
    } catch (error) {
      next = runs.length;
      throw error;
    } finally {
      thread?.terminate();
    }
  };
  await Promise.all(
    Array.from(
      { length: Math.min(MAX_THREADS, cores, runs.length, 1 + Math.floor(bytes / BYTES_A_THREAD)) },
      lane,
    ),
  );
}

/** The engine knows a file by the last part of its name only. */
function named(name: string, message: string): string {
  const own = name.split("/").at(-1)!;
  return message.startsWith(own) ? name + message.slice(own.length) : `${name}: ${message}`;
}
