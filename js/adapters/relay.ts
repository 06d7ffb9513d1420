// What all adapters do: fit a request, send it, and afterwards learn from it, record it and report on it.
import { loadEngine, type Engine } from "../engine.js";
import { BudgetError, guarded, messageOf } from "../errors.js";
import type { Fitted } from "../window/options.js";
import { attributesOf } from "./attributes.js";
import { Conversations, type Caller, type Seat } from "./conversations.js";
import { historyOf } from "./histories.js";
import { Monitor } from "./monitor.js";
import { asksForWindow, type AdapterOptions, type Alert } from "./options.js";
import { fileRecorder } from "./recorder.js";

/** How often a request that the provider finds too long is trimmed further and sent again. */
const RETRIES = 3;
const MOST_WARNINGS = 100;

export interface Call<Request, Result> {
  /** Undefined for a request that must not be changed. */
  read(engine: Engine): [request: Request, caller: Omit<Caller, "id">] | undefined;
  id: string | undefined;
  signal: AbortSignal | null | undefined;
  /** It is given nothing if the request goes as it is. */
  send(fitted: Fitted<Request> | undefined): PromiseLike<Result>;
  /** For a result that may be an error: its text, if it is one. */
  refusalOf?: (result: Result) => Promise<string | undefined>;
}

export interface Sent<Result> {
  result: Result;
  id: string | undefined;
  time: Date;
  answered: Date;
  fit: [Fitted<object>, Seat] | undefined;
}

/** A call that has ended. */
export interface Exchange {
  /** Without its query and credentials. */
  url?: string;
  /** Gives JSON. That can be slow, so it is asked for only once the caller has had the reply. */
  request: () => string;
  status?: number;
  /** A body's JSON, or a stream of events. */
  response: string;
}

function warnOnce(): (alert: Alert) => void {
  const told = new Set<string>();
  return ({ title, message }) => {
    if (told.size >= MOST_WARNINGS || told.has(title)) return;
    told.add(title);
    console.warn(`ctxscope: ${message}`);
  };
}

function without<Holder extends object, Key extends keyof Holder>(
  holder: Holder,
  ...keys: Key[]
): Omit<Holder, Key> {
  const rest = { ...holder };
  for (const key of keys) delete rest[key];
  return rest;
}

/** The work goes on, so that a summary that is being paid for serves the next request. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal | null | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

function wholeBody(engine: Engine, response: string): unknown {
  try {
    return JSON.parse(
      /^\s*\{/.test(response) ? response : (guarded(() => engine.wholeResponse(response)) ?? "{}"),
    );
  } catch {
    // It was cut off.
    return {};
  }
}

export class Relay {
  readonly conversations: Conversations;
  readonly #fits: boolean;
  readonly #monitor: Monitor;
  readonly #record: ((line: string) => unknown) | undefined;
  readonly #onCall: AdapterOptions["onCall"];
  readonly #onAlert: (alert: Alert) => unknown;
  #reporting: Promise<void> = Promise.resolve();

  constructor(options: AdapterOptions) {
    const { record, onCall, onAlert = warnOnce(), ...window } = options;
    this.conversations = new Conversations(window);
    this.#fits = asksForWindow(options);
    this.#monitor = new Monitor(window);
    this.#record = typeof record === "string" ? fileRecorder(record) : record;
    this.#onCall = onCall;
    this.#onAlert = onAlert;
  }

  async send<Request extends object, Result>({
    read,
    id,
    signal,
    send,
    refusalOf,
  }: Call<Request, Result>): Promise<Sent<Result>> {
    const given = this.#fits ? read(await loadEngine()) : undefined;
    // The provider holds the history, so there is nothing here to trim, and no reason to fail the call.
    const passOn = (error: unknown): undefined => {
      if (!(error instanceof BudgetError && error.code === "serverHeld")) throw error;
      this.notice(
        `A request was sent without a budget. ${error.message} With OpenAI's Responses API, set store to false.`,
        id,
      );
    };
    for (let retries = RETRIES; ; retries--) {
      const fit =
        given &&
        (await untilAborted(this.conversations.fit(given[0], { ...given[1], id }), signal).catch(passOn));
      for (const message of fit?.[0].notices ?? []) this.notice(message, id);
      const mayRetry = async (error: unknown): Promise<boolean> =>
        !!fit && retries > 0 && error !== undefined && this.conversations.recover(fit[1], fit[0], error);
      const time = new Date();
      let result: Result;
      try {
        result = await send(fit?.[0]);
      } catch (error) {
        if (await mayRetry(error)) continue;
        throw error;
      }
      const answered = new Date();
      if (!fit || !(await mayRetry(await refusalOf?.(result)))) return { result, id, time, answered, fit };
    }
  }

  notice(message: string, conversation: string | undefined): void {
    this.#alert({ kind: "notice", title: message.replace(/\d[\d,]*/g, "N"), message, conversation });
  }

  /** Returns at once, and never throws. */
  end(sent: Sent<unknown>, exchange: (engine: Engine) => Exchange): void {
    const fail = (cause: unknown): void =>
      this.#alert({
        kind: "failure",
        title: "A call was not recorded or reported",
        message: `A call was not recorded or reported: ${messageOf(cause)}`,
        cause,
        conversation: sent.id,
      });
    // The bill must reach the window before the next request does. All else waits until the caller has had the reply.
    const learned = (async (): Promise<[Exchange, string, unknown]> => {
      const engine = await loadEngine();
      const ended = exchange(engine);
      const body = wholeBody(engine, ended.response);
      if (sent.fit) await this.conversations.observe(sent.fit[1], sent.fit[0], body).catch(fail);
      await new Promise((resolve) => setTimeout(resolve));
      return [ended, ended.request(), body];
    })().catch(fail);
    this.#reporting = this.#reporting.then(async () => {
      const [ended, request, body] = (await learned) ?? [];
      if (!ended || !request) return;
      const line = lineOf(sent, ended, request, body);
      await this.#write(line).catch(fail);
      if ((ended.status ?? 200) < 400) await this.#report(sent, request, line).catch(fail);
    });
  }

  flush(): Promise<void> {
    return this.#reporting;
  }

  async #write(line: string): Promise<void> {
    const engine = await loadEngine();
    await this.#record?.(`${guarded(() => engine.maskJson(line))}\n`);
  }

  async #report(
    { id: conversation, fit: fitting }: Sent<unknown>,
    json: string,
    line: string,
  ): Promise<void> {
    const request = JSON.parse(json) as { model?: unknown };
    const fit = fitting && without(fitting[0], "request");
    const isEdited = fit?.edits.some((edit) => edit.isNew) ?? false;
    const judged = await this.#monitor.judge(line, historyOf(request), conversation, isEdited);
    if (!judged) return;
    const { call: report, breakMessage, fall } = judged;
    const broke = report.cache?.break ? without(report.cache.break, "call", "against") : null;
    const cache = report.cache && { ...report.cache, break: broke };
    const call = { ...without(report, "thread", "number", "turn"), cache, conversation, fit };
    if (broke && breakMessage)
      this.#alert({
        kind: "cacheBreak",
        title: broke.title,
        message: breakMessage,
        break: broke,
        conversation,
      });
    if (fall)
      this.#alert({
        kind: "hitRate",
        title: "The cache hit rate fell",
        message: fall.message,
        fall,
        conversation: undefined,
      });
    await this.#onCall?.({ ...call, attributes: attributesOf(call, request.model) });
  }

  #alert(alert: Alert): void {
    (async () => this.#onAlert(alert))().catch((error: unknown) =>
      console.warn("ctxscope: onAlert threw.", error),
    );
  }
}

/** The request goes in as it was sent, but for its line breaks, which JSON has only between values. */
function lineOf(
  { time, answered }: Sent<unknown>,
  { url, status = 200 }: Exchange,
  request: string,
  body: unknown,
): string {
  const response = JSON.stringify({ status_code: status, timestamp: answered, body });
  const start = JSON.stringify({ version: 1, timestamp: time, url }).slice(0, -1);
  return `${start},"request":{"body":${request.replace(/[\r\n]/g, "")}},"response":${response}}\n`;
}
