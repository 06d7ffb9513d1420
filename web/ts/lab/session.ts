// One run, from its model to its last trial, with the means to pause or stop it.
import { CtxscopeError } from "../lib/errors.js";
import type { RecallRun } from "../lib/generated/types.js";
import type { Answerer, Progress } from "../lib/recall/answerer.js";
import { Endpoint, type EndpointOptions } from "../lib/recall/endpoint.js";
import { planOf, type Choice } from "../lib/recall/experiments.js";
import { duration, forecastText, megabytes } from "../lib/recall/forecast.js";
import { LocalModel } from "../lib/recall/local.js";
import { fromFolder, fromHub, type ModelFiles } from "../lib/recall/model-files.js";
import { newRun, remaining, runTrials } from "../lib/recall/runner.js";
import { modelCache, saveRun } from "./storage.js";

export type Source =
  | { hub: { id: string; url: string } }
  | { folder: { name: string; files: File[] } }
  | { endpoint: EndpointOptions };

export interface Order {
  source: Source;
  choice: Choice;
  /** The GPU's name, to run on it. */
  gpu: string | undefined;
  isPrimed: boolean;
  /** A stopped run to go on with. */
  resume: RecallRun | null;
}

/** A longer run waits for a yes. */
const LONG_SECONDS = 120;
const PROGRESS_INTERVAL_MS = 100;
const MAX_WORKERS = 8;
/** For all copies of a model together: this, or half of the machine's memory where the browser says. */
const MEMORY_BYTES = 4e9;

export function emit(name: string, value: unknown): void {
  postMessage(JSON.stringify({ [name]: value }));
}

export class Session {
  readonly #stopping = new AbortController();
  #answerer: Answerer | undefined;
  #gate = Promise.resolve();
  #release: (() => void) | undefined;
  #reported = { label: "", time: 0 };

  get isStopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  pause(): void {
    if (!this.#release) this.#gate = new Promise((resolve) => (this.#release = resolve));
  }

  proceed(): void {
    this.#release?.();
    this.#release = undefined;
  }

  stop(): void {
    this.#stopping.abort();
    this.#answerer?.close();
    this.proceed();
  }

  readonly #pass = async (): Promise<void> => {
    await this.#gate;
    this.#stopping.signal.throwIfAborted();
  };

  #confirm(question: string, button: string): Promise<void> {
    this.#stopping.signal.throwIfAborted();
    this.pause();
    emit("ask", [question, button]);
    return this.#pass();
  }

  readonly #progress: Progress = (label, share) => {
    if (label === this.#reported.label && performance.now() - this.#reported.time < PROGRESS_INTERVAL_MS)
      return;
    this.#reported = { label, time: performance.now() };
    emit("progress", { label, share });
  };

  async #open({ source, gpu }: Order): Promise<Answerer> {
    if ("endpoint" in source) return (this.#answerer = await Endpoint.open(source.endpoint));
    const files: ModelFiles =
      "hub" in source
        ? await fromHub(
            source.hub.id,
            { url: source.hub.url, signal: this.#stopping.signal },
            modelCache(source.hub.id),
          )
        : await fromFolder(source.folder.name, new Map(source.folder.files.map((file) => [file.name, file])));
    const { hardwareConcurrency, deviceMemory = Infinity } = navigator as Navigator & {
      deviceMemory?: number;
    };
    const [workers, memoryBytes] = [
      Math.min(MAX_WORKERS, hardwareConcurrency),
      Math.min(MEMORY_BYTES, (deviceMemory * 2 ** 30) / 2),
    ];
    const model = (this.#answerer = new LocalModel(files, {
      gpu,
      workers,
      memoryBytes,
      progress: this.#progress,
    }));
    const { bytes } = await model.check();
    if (files.missingBytes > 0)
      await this.#confirm(
        `${files.id} is a download of ${megabytes(files.missingBytes)}, which this browser then keeps. It needs up to ${megabytes(bytes)} of memory.`,
        "Download",
      );
    await model.load();
    return model;
  }

  async run(order: Order): Promise<void> {
    const { choice, resume } = order;
    this.#progress("Looking for the model", null);
    try {
      const answerer = await this.#open(order);
      const { info } = answerer;
      if (
        resume &&
        (resume.model.id !== info.id ||
          resume.model.device !== info.device ||
          (answerer.canPrime && resume.model.revision !== info.revision))
      )
        throw new CtxscopeError(
          "badInput",
          `That run was made with ${resume.model.id} on ${resume.model.device}. Choose the same model, revision and device to go on with it.`,
        );
      this.#progress("Preparing the prompts", null);
      const plan = await planOf(choice, answerer, this.#progress);
      const run =
        resume ?? newRun(plan, answerer, order.isPrimed, "directory" in choice ? choice.directory : null);
      const forecast = await answerer.prepare(remaining(plan, run), run.isPrimed);
      if (forecast.calls || forecast.seconds! > LONG_SECONDS)
        await this.#confirm(forecastText(forecast, info.device), forecast.calls ? "Send" : "Start");
      emit("started", run);

      const [earlier, left] = [run.results.length, run.planned - run.results.length];
      let saving = Promise.resolve();
      const tell = (): void => {
        const done = run.results.slice(earlier);
        const spent = done.reduce((sum, { seconds }) => sum + seconds, 0) / forecast.lanes;
        // The forecast gives way to the pace so far.
        const whole = done.length > 0 ? (spent * left) / done.length : 0;
        const trust = forecast.seconds === undefined ? 1 : Math.min(1, (3 * done.length) / left);
        const seconds = (trust * whole + (1 - trust) * (forecast.seconds ?? 0)) * (1 - done.length / left);
        emit("progress", {
          label: `${run.results.length} of ${run.planned} trials${seconds > 0 ? `, about ${duration(seconds)} left` : ""}`,
          share: run.results.length / run.planned,
        });
      };
      const onResult = (result: RecallRun["results"][number]): Promise<void> => {
        emit("result", [result, run.model.revision]);
        tell();
        return (saving = saving.then(() => saveRun(run)).catch(() => emit("unsaved", null)));
      };
      tell();
      await runTrials(plan, run, answerer, { lanes: forecast.lanes, gate: this.#pass, onResult });
    } finally {
      this.#answerer?.close();
    }
  }
}
