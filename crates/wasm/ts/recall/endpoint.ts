// A model behind an OpenAI-compatible or an Anthropic API.
import { tokenizerFor, type Tokenizer } from "../count.js";
import { loadOpenEngine, type OpenEngine } from "../engine.js";
import { CtxscopeError, messageOf } from "../errors.js";
import type { RecallModel, RecallPlan } from "../generated/types.js";
import type { Answerer, Forecast, Question, Reply } from "./answerer.js";

export interface EndpointOptions {
  api: "openai" | "anthropic";
  /** Such as `https://api.openai.com/v1`. */
  url: string;
  model: string;
  key: string;
}

/** Both providers' SDKs retry these, and any 5xx, after half a second and then twice as long each time. */
const RETRIED = [408, 409, 429];
const [RETRIES, FIRST_WAIT_MS, LONGEST_WAIT_MS, TIMEOUT_MS] = [5, 500, 60_000, 600_000];
const LANES = 2;
/** A hosted model may reason before it answers. */
const [HOSTED_OUTPUT_TOKENS, OUTPUT_TOKENS, LIKELY_OUTPUT_TOKENS] = [1_024, 64, 20];
const TOKENS_A_MESSAGE = 5;
const TOO_LONG = /too long|context.(length|window|size|limit)/i;

interface Body {
  model?: string;
  choices?: { message?: { content?: string | null }; finish_reason?: string }[];
  content?: { text?: string }[];
  stop_reason?: string;
  usage?: Record<string, number | undefined>;
}

function waitOf(response: Response | undefined, attempt: number): number {
  const [ms, after] = ["retry-after-ms", "retry-after"].map((name) => response?.headers.get(name) ?? "");
  const asked = parseFloat(ms!) || Number(after || NaN) * 1000 || Date.parse(after!) - Date.now();
  return asked > 0
    ? Math.min(asked, LONGEST_WAIT_MS)
    : FIRST_WAIT_MS * 2 ** attempt * (1 - Math.random() / 4);
}

export class Endpoint implements Answerer {
  /** Claude refuses a begun reply from 4.6 on, and the Chat API has none. */
  readonly canPrime = false;
  readonly info: RecallModel;
  readonly #options: EndpointOptions;
  readonly #url: URL;
  readonly #tokenizer: Tokenizer;
  readonly #engine: OpenEngine;
  readonly #closing = new AbortController();

  /** Sends nothing. */
  static async open(options: EndpointOptions): Promise<Endpoint> {
    const url = URL.canParse(options.url) ? new URL(options.url) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || !options.model)
      throw new CtxscopeError(
        "badInput",
        "An endpoint needs a model's name and an http or https address, without a password in it.",
      );
    if (!/^[\x21-\x7e]*$/.test(options.key))
      throw new CtxscopeError("badInput", "The key holds a space, or a character that a header cannot.");
    const path = url.pathname.replace(/(\/chat\/completions|\/messages)?\/*$/, "") || "/v1";
    url.pathname = path + (options.api === "anthropic" ? "/messages" : "/chat/completions");
    // Without its publisher, so that a name is never looked up on the hub.
    return new Endpoint(
      options,
      url,
      await tokenizerFor(options.model.split("/").at(-1)!),
      await loadOpenEngine(),
    );
  }

  private constructor(options: EndpointOptions, url: URL, tokenizer: Tokenizer, engine: OpenEngine) {
    [this.#options, this.#url, this.#tokenizer, this.#engine] = [options, url, tokenizer, engine];
    this.info = { id: options.model, revision: null, device: `endpoint ${url.host}`, precision: null };
  }

  count(text: string): number {
    return this.#tokenizer.count(text);
  }

  /** The providers' own newer models refuse a temperature. */
  get #isHosted(): boolean {
    return (
      this.#options.api === "anthropic" || this.#engine.priceOfCall(this.#options.model, 0, 0) !== undefined
    );
  }

  get #outputTokens(): number {
    return this.#isHosted ? HOSTED_OUTPUT_TOKENS : OUTPUT_TOKENS;
  }

  async prepare(groups: RecallPlan["groups"]): Promise<Forecast> {
    const sizes = groups
      .flat()
      .map(({ messages }) =>
        messages.reduce((sum, { content }) => sum + this.count(content) + TOKENS_A_MESSAGE, 0),
      );
    const cost = (output: number): number =>
      sizes.reduce(
        (sum, size) => sum + (this.#engine.priceOfCall(this.#options.model, size, output) ?? NaN),
        0,
      );
    const costUsd: [number, number] = [cost(LIKELY_OUTPUT_TOKENS), cost(this.#outputTokens)];
    const inputTokens = sizes.reduce((sum, size) => sum + size, 0);
    return {
      lanes: LANES,
      calls: { count: sizes.length, inputTokens, costUsd: Number.isNaN(costUsd[0]) ? null : costUsd },
    };
  }

  #request({ messages }: Question): RequestInit {
    const { api, model, key } = this.#options;
    const system = messages[0]?.role === "system" ? messages[0].content : undefined;
    const limit = this.#isHosted
      ? { max_completion_tokens: this.#outputTokens }
      : { max_tokens: this.#outputTokens, temperature: 0 };
    const body =
      api === "anthropic"
        ? {
            model,
            max_tokens: this.#outputTokens,
            system,
            messages: messages.slice(system === undefined ? 0 : 1),
          }
        : { model, messages, ...limit };
    const own = {
      "x-api-key": key,
      "anthropic-version": "2023-06-01",
      "anthropic-dangerous-direct-browser-access": "true",
    };
    const headers = {
      "content-type": "application/json",
      ...(api === "anthropic" ? own : key && { authorization: `Bearer ${key}` }),
    };
    // A redirect could take the key elsewhere.
    return { method: "POST", headers, body: JSON.stringify(body), redirect: "error" };
  }

  async answer(question: Question): Promise<Reply> {
    const closing = this.#closing.signal;
    for (let attempt = 0; ; attempt++) {
      let [response, text]: [Response | undefined, string] = [undefined, ""];
      try {
        const got = await fetch(this.#url, {
          ...this.#request(question),
          signal: AbortSignal.any([closing, AbortSignal.timeout(TIMEOUT_MS)]),
        });
        [text, response] = [await got.text(), got];
      } catch (error) {
        text = messageOf(error);
      }
      if (response?.ok) return this.#reply(text);
      if (response && [400, 413].includes(response.status) && TOO_LONG.test(text))
        return { promptTokens: null, tokens: [], text: null, isCutOff: false };
      const advice = response?.headers.get("x-should-retry");
      const isPassing = advice
        ? advice === "true"
        : !response ||
          response.status >= 500 ||
          (RETRIED.includes(response.status) && !text.includes("insufficient_quota"));
      if (!isPassing || attempt >= RETRIES || closing.aborted) throw this.#failure(response, text);
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, waitOf(response, attempt));
        closing.addEventListener("abort", () => resolve(clearTimeout(timer)), { once: true });
      });
    }
  }

  #reply(json: string): Reply {
    let body: Body | undefined;
    try {
      body = (JSON.parse(json) as Body | null) ?? undefined;
    } catch {
      // Reported below.
    }
    const [choice, usage] = [body?.choices?.[0], body?.usage ?? {}];
    if (!choice && !Array.isArray(body?.content))
      throw new CtxscopeError(
        "model",
        `${this.#url.host} did not answer as this API does. Check the address.`,
      );
    this.info.revision ??= body?.model ? this.#withoutKey(body.model) : null;
    const input =
      usage.prompt_tokens ??
      (usage.input_tokens ?? 0) +
        (usage.cache_read_input_tokens ?? 0) +
        (usage.cache_creation_input_tokens ?? 0);
    const text = choice
      ? (choice.message?.content ?? "")
      : body!.content!.map((block) => block.text ?? "").join("");
    return {
      promptTokens: input || null,
      tokens: [],
      text: this.#withoutKey(text),
      isCutOff: choice?.finish_reason === "length" || body!.stop_reason === "max_tokens",
    };
  }

  /** A stand-in of a few letters, as local servers take, would match answers. */
  #withoutKey(text: string): string {
    return this.#options.key.length < 8 ? text : text.replaceAll(this.#options.key, "[masked]");
  }

  #failure(response: Response | undefined, text: string): CtxscopeError {
    const said = this.#withoutKey(/"message"\s*:\s*"((?:[^"\\]|\\.)*)"/.exec(text)?.[1] ?? text).slice(
      0,
      300,
    );
    const what = response
      ? `answered ${response.status}: ${said}`
      : `cannot be reached (${said}). From a browser, it must also allow this page's origin.`;
    return new CtxscopeError("model", `${this.#url.host} ${what}`);
  }

  close(): void {
    this.#closing.abort();
  }
}
