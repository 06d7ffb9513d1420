import { loadEngine } from "../engine.js";
import { CtxscopeError } from "../errors.js";

export const COUNTING_OPTIONS = {
  json: { type: "boolean" },
  model: { type: "string" },
  tokenizer: { type: "string" },
} as const;

export const STANDARD_INPUT = "standard input";

export function onePath(positionals: string[]): string {
  if (positionals.length === 1) return positionals[0]!;
  throw new CtxscopeError(
    "badInput",
    `Expected one path, or - for standard input, but got ${positionals.length}.`,
  );
}

export async function wholeNumber(option: string, text: string | undefined): Promise<number | undefined> {
  if (text === undefined) return undefined;
  const number = (await loadEngine()).parseTokens(text);
  if (number === undefined)
    throw new CtxscopeError("badInput", `--${option} must be a whole number, not "${text}".`);
  return number;
}
