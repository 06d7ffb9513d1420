import type { ErrorCode, Obstacle } from "./generated/types.js";

/** Bad input, or something that could not be read. `code` says which. */
export class CtxscopeError extends Error {
  override readonly name: string = "CtxscopeError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A request that cannot be fitted. `code` is `cannotFit` or `serverHeld`. */
export class BudgetError extends CtxscopeError {
  override readonly name = "BudgetError";
  /** What is in the way, largest first. */
  readonly obstacles: Obstacle[];

  constructor(refusal: { code: ErrorCode; message: string; obstacles: Obstacle[] }) {
    super(refusal.code, refusal.message);
    this.obstacles = refusal.obstacles;
  }
}

/** Runs engine code, which throws plain errors with a `code`. */
export function guarded<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    const isTheEngines = error instanceof Error && error.name === "Error" && "code" in error;
    throw isTheEngines ? new CtxscopeError(error.code as ErrorCode, error.message) : error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
