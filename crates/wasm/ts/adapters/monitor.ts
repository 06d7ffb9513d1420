// Judges each call beside the one before it in its conversation, as a report would.
import { loadEngine } from "../engine.js";
import { guarded } from "../errors.js";
import { textFile } from "../files.js";
import type { CallReport, HitRateFall } from "../generated/types.js";
import { countRun, importRun, type ModelOptions } from "../run.js";
import { digest, earlierLengths, isReply, spoken } from "./histories.js";
import { Recent } from "./recent.js";

const KEPT_BYTES = 32 << 20;
const ENTRY_BYTES = 1 << 10;

export class Monitor {
  readonly #options: ModelOptions;
  /** Each conversation's last line of the log, by how its history ended. That outlasts any trimming of its start. */
  readonly #lines = new Recent<string>(KEPT_BYTES);
  /** The last call that opened a conversation: such calls can share a system prompt and tools. */
  #opening = "";
  #hitRates = "null";

  constructor({ model, tokenizer, config }: ModelOptions) {
    this.#options = { model, tokenizer, config };
  }

  /** Null if the line holds no call, as when it failed. */
  async judge(line: string, history: unknown[], id: string | undefined): Promise<CallReport | null> {
    const messages = spoken(history);
    const ending = (length: number): Promise<string> =>
      digest([id, ...messages.slice(Math.max(0, length - 2), length)]);
    let earlier: string | undefined;
    for (const length of earlierLengths(messages)) earlier ??= this.#lines.take(await ending(length));
    if (!messages.some(isReply)) [earlier, this.#opening] = [this.#opening, line];
    this.#lines.set(await ending(messages.length), line, line.length + ENTRY_BYTES);

    const run = await importRun([textFile("The call", (earlier ?? "") + line)], this.#options);
    try {
      if (run.calls() < (earlier ? 2 : 1)) return null;
      await countRun(run);
      return JSON.parse(guarded(() => run.lastCall())) as CallReport;
    } finally {
      run.free();
    }
  }

  /** Over all conversations. A miss that could not be avoided does not count. */
  async fall({ usage, cache }: CallReport): Promise<HitRateFall | null> {
    if (!usage || ["start", "compaction", "underMinimum"].includes(cache?.cause ?? "")) return null;
    const engine = await loadEngine();
    const json = guarded(() => engine.watchHitRate(this.#hitRates, usage.cacheReadTokens, usage.inputTokens));
    const [fall, calls] = JSON.parse(json) as [HitRateFall | null, object];
    this.#hitRates = JSON.stringify(calls);
    return fall;
  }
}
