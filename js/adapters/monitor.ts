// Judges each call beside the one before it in its conversation, as a report would.
import { countingFor, type ModelOptions } from "../counting.js";
import { loadEngine } from "../engine.js";
import { jsonBytes } from "../files.js";
import type { Judged } from "../generated/types.js";
import { finish } from "../task.js";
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
  /** What the engine needs to see a fall in the hit rate, over all conversations. */
  #watch: unknown = null;

  constructor({ model, tokenizer, config }: ModelOptions) {
    this.#options = { model, tokenizer, config };
  }

  /** Null if the line holds no call, as when it failed. */
  async judge(
    line: string,
    history: unknown[],
    id: string | undefined,
    isEdited: boolean,
  ): Promise<Judged | null> {
    const messages = spoken(history);
    const ending = (length: number): Promise<string> =>
      digest([id, ...messages.slice(Math.max(0, length - 2), length)]);
    let earlier: string | undefined;
    for (const length of earlierLengths(messages)) earlier ??= this.#lines.take(await ending(length));
    if (!messages.some(isReply)) {
      earlier = this.#opening;
      this.#opening = line;
    }
    this.#lines.set(await ending(messages.length), line, line.length + ENTRY_BYTES);

    const lines = earlier ? [earlier, line] : [line];
    const [engine, counting] = [await loadEngine(), await countingFor(this.#options)];
    const [judged, watch] = await finish<[Judged | null, unknown]>(engine, () =>
      engine.judgeLastCall(jsonBytes(lines.join("")), lines.length, isEdited, this.#watch, counting),
    );
    this.#watch = watch;
    return judged;
  }
}
