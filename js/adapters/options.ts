import { CtxscopeError } from "../errors.js";
import type { Break, CacheUse, CallReport, FitReport, HitRateFall } from "../generated/types.js";
import type { WindowOptions } from "../window/options.js";

/** With a `budget` or a `policy`, each conversation gets a window. Without, calls are only watched. */
export interface AdapterOptions extends Omit<WindowOptions, "state"> {
  /** A file to add each call to, which the viewer opens; or a function that is given each line. */
  record?: string | ((line: string) => unknown) | undefined;
  /** Called after each call, with its figures. */
  onCall?: ((call: LiveCall) => unknown) | undefined;
  /** By default, the first alert with each title goes to `console.warn`. */
  onAlert?: ((alert: Alert) => unknown) | undefined;
}

export type LiveBreak = Omit<Break, "call" | "against">;

/** One model call. It holds no text of the conversation. */
export interface LiveCall extends Omit<CallReport, "thread" | "number" | "turn" | "cache"> {
  cache: (Omit<CacheUse, "break"> & { break: LiveBreak | null }) | null;
  /** The ID that the caller gave, if any. */
  conversation: string | undefined;
  /** What the window did, if there is one. */
  fit: FitReport | undefined;
  /** For a span or a metric. Billed figures have OpenTelemetry's `gen_ai` names; ours start with `ctxscope`. */
  attributes: Record<string, string | number>;
}

/** Something that wants attention. `notice` comes from the window, and `failure` from recording or watching. */
export type Alert = { title: string; message: string; conversation: string | undefined } & (
  | { kind: "cacheBreak"; break: LiveBreak }
  | { kind: "hitRate"; fall: HitRateFall }
  | { kind: "notice" }
  | { kind: "failure"; cause: unknown }
);

/** What every adapter has besides its framework's own interface. */
export interface Adapter<Tools> {
  /** `fetch_result`, and with a `store` also `keep_note`, for the conversation with this ID. */
  memory(conversation: string): Tools;
  /** Resolves once the calls that have ended are recorded and reported. Await it before a process is ended or frozen. */
  flush(): Promise<void>;
}

/** Whether each turns the window on. */
const OPTIONS: Record<keyof AdapterOptions, boolean> = {
  record: false,
  onCall: false,
  onAlert: false,
  model: false,
  tokenizer: false,
  config: false,
  budget: true,
  policy: true,
  contextWindow: true,
  outputTokens: true,
  keep: true,
  retrieved: true,
  repeatable: true,
  fetchTool: true,
  openLoop: true,
  summarize: true,
  store: true,
};

/** Refuses a mistyped option at once, and not on the first call. */
export function asksForWindow(options: AdapterOptions): boolean {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!Object.hasOwn(OPTIONS, name))
      throw new CtxscopeError("badInput", `There is no option ${name}.`, { path: name });
    const isCallback = ["record", "onCall", "onAlert", "summarize"].includes(name);
    if (isCallback && typeof value !== "function" && !(name === "record" && typeof value === "string"))
      throw new CtxscopeError(
        "badInput",
        `${name} must be ${name === "record" ? "a path or " : ""}a function.`,
        { path: name },
      );
  }
  return given.some(([name]) => OPTIONS[name as keyof AdapterOptions]);
}
