// A model that runs on this machine, with plain greedy decoding.
import { CtxscopeError, guarded } from "../errors.js";
import type { RecallModel, RecallPlan } from "../generated/types.js";
import { loadOpenModel, TOKENIZER_FILES, type OpenModel, type TokenizerFiles } from "../open-model.js";
import type { Answerer, Forecast, Progress, Question, Reply } from "./answerer.js";
import { blobOf, isWeights, type ModelFiles, type StoredFile } from "./model-files.js";
import { ModelThread, type Description } from "./model-thread.js";

/** A longer prompt is not run. */
const MAX_TOKENS = 16_384;
/** Of WebAssembly's 4 GiB, less room for the work. */
const MAX_CPU_BYTES = 3.6e9;
/** What a copy needs beside its weights and its cache. */
const WORKING_BYTES = 250e6;
/** The time of a run is forecast from a prompt of this size, and for answers of this size. */
const [TIMED_TOKENS, ANSWER_TOKENS] = [192, 6];

export interface LocalOptions {
  /** The GPU's name, to run on it. */
  gpu?: string | undefined;
  /** The most copies of the model to run at once on the CPU, and the most memory for them together. */
  workers: number;
  memoryBytes: number;
  progress: Progress;
}

interface Loaded {
  tokenizer: OpenModel["tokenizer"];
  weights: StoredFile[];
  stops: unknown[];
  description: Description;
}

export class LocalModel implements Answerer {
  readonly canPrime = true;
  readonly info: RecallModel;
  readonly #files: ModelFiles;
  readonly #options: LocalOptions;
  readonly #threads = [new ModelThread()];
  #loaded!: Loaded;

  constructor(files: ModelFiles, options: LocalOptions) {
    this.info = {
      id: files.id,
      revision: files.revision,
      device: options.gpu ? `WebGPU (${options.gpu})` : "CPU",
      precision: "f32",
    };
    [this.#files, this.#options] = [files, options];
  }

  /** Rejects a model that cannot be run, before anything large is downloaded. */
  async check(): Promise<Description> {
    const description = await this.#threads[0]!.describe(this.#files.config, MAX_TOKENS);
    if (this.#options.gpu || description.bytes <= MAX_CPU_BYTES) return description;
    const size = (description.bytes / 1e9).toFixed(1);
    throw new CtxscopeError(
      "tooLarge",
      `${this.info.id} needs ${size} GB in full precision, and on the CPU at most ${MAX_CPU_BYTES / 1e9} fit.`,
    );
  }

  async load(): Promise<void> {
    const [description, files] = [await this.check(), await this.#files.load(this.#options.progress)];
    const text = async (name: string): Promise<string | undefined> =>
      files.has(name) ? (await blobOf(files.get(name)!)).text() : undefined;
    const texts = Object.fromEntries(
      await Promise.all(TOKENIZER_FILES.map(async (name) => [name, await text(name)])),
    ) as TokenizerFiles;
    const weights = [...files].flatMap(([name, file]) => (isWeights(name) ? [file] : []));
    const [{ tokenizer }] = await Promise.all([loadOpenModel(texts), this.#fill(this.#threads[0]!, weights)]);
    const configs = [
      this.#files.config,
      await text("generation_config.json"),
      texts["tokenizer_config.json"],
    ];
    const stops = configs.flatMap((json) => {
      const { eos_token_id: ids, eos_token: token } = JSON.parse(json ?? "{}") as {
        eos_token_id?: unknown;
        eos_token?: string | { content: string };
      };
      return [ids, token && tokenizer().token(typeof token === "string" ? token : token.content)].flat();
    });
    this.#loaded = { tokenizer, weights, stops, description };
  }

  #fill(thread: ModelThread, weights: StoredFile[]): Promise<void> {
    return thread.load(this.#files.config, weights, !!this.#options.gpu, (share) =>
      this.#options.progress("Loading the weights", share),
    );
  }

  count(text: string): number {
    return this.#loaded.tokenizer().count(text);
  }

  /** Undefined if it is too long. */
  #encode(messages: Question["messages"], prefix: string): [size: number, tokens: Uint32Array | undefined] {
    const tokens = guarded(() => this.#loaded.tokenizer().encode(JSON.stringify(messages), prefix));
    return [
      tokens.length,
      tokens.length <= Math.min(MAX_TOKENS, this.#loaded.description.positions) ? tokens : undefined,
    ];
  }

  async prepare(groups: RecallPlan["groups"], isPrimed: boolean): Promise<Forecast> {
    const { attentionParity } = this.#loaded.description;
    const work = (tokens: number): number => tokens + (tokens * tokens) / (2 * attentionParity);
    let [last, longest, units, trials]: [Uint32Array, Uint32Array, number, number] = [
      new Uint32Array(),
      new Uint32Array(),
      0,
      0,
    ];
    for (const trial of groups.flat()) {
      const tokens = this.#encode(trial.messages, isPrimed ? trial.answerPrefix : "")[1];
      if (!tokens) continue;
      const differs = tokens.findIndex((token, place) => token !== last[place]);
      units += work(tokens.length) - work(differs < 0 ? tokens.length : differs);
      [last, longest, trials] = [tokens, tokens.length > longest.length ? tokens : longest, trials + 1];
    }
    if (trials === 0) return { lanes: 1, seconds: 0 };

    const { bytes } = await this.#threads[0]!.describe(this.#files.config, longest.length);
    const fitting = Math.floor(this.#options.memoryBytes / (bytes + WORKING_BYTES));
    const lanes = this.#options.gpu
      ? 1
      : Math.max(1, Math.min(this.#options.workers, groups.length, fitting));
    const added = Array.from({ length: lanes - this.#threads.length }, () => new ModelThread());
    this.#threads.push(...added);
    await Promise.all(added.map((thread) => this.#fill(thread, this.#loaded.weights)));

    this.#options.progress("Timing the model", null);
    const timed = async (tokens: Uint32Array): Promise<number> => {
      const start = performance.now();
      await Promise.all(this.#threads.map((thread) => thread.next(tokens)));
      return (performance.now() - start) / 1000;
    };
    // The first pass compiles the kernels.
    await timed(longest.subarray(0, 24).toReversed());
    const sample = longest.subarray(0, TIMED_TOKENS);
    const [prefill, step] = [await timed(sample), await timed(sample)];
    return {
      lanes,
      seconds: ((units * prefill) / work(sample.length) + trials * ANSWER_TOKENS * step) / lanes,
    };
  }

  async answer({ messages, prefix, maxTokens, isEnough }: Question, lane: number): Promise<Reply> {
    const { tokenizer, stops } = this.#loaded;
    const [promptTokens, prompt] = this.#encode(messages, prefix);
    const reply: Reply = { promptTokens, tokens: [], text: null, isCutOff: false };
    if (!prompt) return reply;
    const isDone = (): boolean => stops.includes(reply.tokens.at(-1) ?? -1) || !!isEnough?.(reply.text ?? "");
    while (!isDone()) {
      if (reply.tokens.length >= maxTokens) return { ...reply, isCutOff: true };
      reply.tokens.push(await this.#threads[lane]!.next([...prompt, ...reply.tokens]));
      reply.text = guarded(() => tokenizer().decode(Uint32Array.from(reply.tokens)));
    }
    return reply;
  }

  close(): void {
    for (const thread of this.#threads) thread.close();
  }
}
