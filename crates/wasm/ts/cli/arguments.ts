import { readFileSync } from "node:fs";
import { runAt } from "../discover.js";
import { loadEngine, type HostFile } from "../engine.js";
import { CtxscopeError, messageOf } from "../errors.js";
import { fileAt, streamedFile } from "../files.js";
import type { Config } from "../generated/types.js";
import type { ModelOptions } from "../run.js";
import { unpacked } from "../unpack.js";

export const COUNTING_OPTIONS = {
  json: { type: "boolean" },
  model: { type: "string" },
  tokenizer: { type: "string" },
  config: { type: "string" },
  cache: { type: "string" },
} as const;

export function modelOptions(
  values: Partial<Record<"model" | "tokenizer" | "config" | "cache", string>>,
): ModelOptions {
  const config: Config = values.config === undefined ? {} : { ...(readJson(values.config) as Config) };
  const changes = typeof config.cache === "object" ? config.cache : {};
  const cache = values.cache === undefined ? {} : { cache: { ...changes, like: values.cache } };
  return { model: values.model, tokenizer: values.tokenizer, config: { ...config, ...cache } };
}

export function readJson(path: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (cause) {
    // A parser's message quotes the file, which may be the wrong one and hold anything.
    throw new CtxscopeError(
      "badInput",
      cause instanceof SyntaxError ? `${path} is not valid JSON.` : messageOf(cause),
      { cause },
    );
  }
}

export async function inputAt(path: string): Promise<HostFile> {
  return unpacked(await (path === "-" ? streamedFile("standard input", process.stdin) : fileAt(path)));
}

export async function runInput(path: string, withSubagents: boolean, bodies?: string): Promise<HostFile[]> {
  return path === "-" ? [await inputAt(path)] : runAt(path, withSubagents, bodies);
}

export function failOn<Gate extends string>(value: string | undefined, gates: Gate[]): Gate | undefined {
  if (value === undefined || gates.includes(value as Gate)) return value as Gate | undefined;
  throw new CtxscopeError("badInput", `--fail-on takes ${gates.join(" or ")}, not "${value}".`);
}

export function tripGate(reason: string): void {
  console.error(`ctxscope: failed: ${reason}.`);
  process.exitCode = 1;
}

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
