import type { ErrorCode, Obstacle } from "./generated/types.js";

const FIXES: Record<ErrorCode, string> = {
  unknownFormat: "Pass a file in one of the formats that docs/formats.md lists.",
  badInput: "Correct the value that the message names.",
  tooLarge: "Split the input, or pass less of it.",
  unreadable: "Check that the path or address exists, and that this process may read it.",
  tokenizer:
    "Check the model's tokenizer.json and chat template, or leave out the tokenizer for an estimate.",
  cannotFit: "Raise the budget, pin less, or give the agent a tool to fetch offloaded results.",
  serverHeld: "Send the whole history with each request.",
  model: "Try another model, or check the endpoint and its key.",
  internal: "Try again, with less input if it was large. If it fails again, please report it.",
};

/** Bad input, or something that could not be read. `code` says which. */
export class CtxscopeError extends Error {
  override readonly name: string = "CtxscopeError";
  readonly code: ErrorCode;
  /** The file, option or part of the request that is at fault, such as `messages[3]`, where there is one. */
  readonly path: string | undefined;
  /** What to do about it. */
  readonly fix: string;

  constructor(
    code: ErrorCode,
    message: string,
    options?: { cause?: unknown; path?: string | undefined; fix?: string },
  ) {
    super(message, options);
    this.code = code;
    this.path = options?.path ?? undefined;
    this.fix = options?.fix ?? FIXES[code];
  }
}

/** A request that cannot be fitted. `code` is `cannotFit` or `serverHeld`. */
export class BudgetError extends CtxscopeError {
  override readonly name = "BudgetError";
  /** What is in the way, largest first. */
  readonly obstacles: Obstacle[];

  /** @internal `history` is the request's field that holds its messages. */
  constructor(refusal: { code: ErrorCode; message: string; obstacles: Obstacle[] }, history: string) {
    const message = refusal.obstacles[0]?.message;
    super(refusal.code, refusal.message, {
      path: typeof message === "number" ? `${history}[${message}]` : undefined,
    });
    this.obstacles = refusal.obstacles;
  }
}

const repairs: (() => void)[] = [];
let crashes = 0;

/** A panic leaves an engine's memory in any state, so all are started afresh. Repairs run in the order given. */
export function onCrash(repair: () => void): void {
  repairs.push(repair);
}

export function crashCount(): number {
  return crashes;
}

/** An engine's object that is made again after a crash. */
export function renewed<T>(make: () => T): () => T {
  let object = make();
  let madeAfter = crashes;
  return () => {
    if (madeAfter !== crashes) {
      object = make();
      madeAfter = crashes;
    }
    return object;
  };
}

/** What the engine threw, as one of our errors. It throws plain ones with a `code`, or else has crashed. */
export function translated(cause: unknown): unknown {
  if (cause instanceof WebAssembly.RuntimeError || cause instanceof RangeError) {
    crashes++;
    for (const repair of repairs) repair();
    return new CtxscopeError("internal", "The engine stopped, for lack of memory or by a fault of its own.", {
      cause,
    });
  }
  if (!(cause instanceof Error) || cause.name !== "Error") return cause;
  if (cause.message.startsWith("Invalid stale object"))
    return new CtxscopeError("internal", "The engine has been started afresh since this was read.", {
      fix: "Read it again.",
    });
  const { code, path } = cause as Partial<CtxscopeError>;
  return code ? new CtxscopeError(code, cause.message, { path }) : cause;
}

export function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw translated(error);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** WebAssembly would wrap any other number around. */
export function checkedNumber(name: string, value: number): number {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** 32) return value;
  throw new CtxscopeError("badInput", `${name} must be a whole number, not ${String(value)}.`, {
    path: name,
  });
}
