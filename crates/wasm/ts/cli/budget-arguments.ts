// The options that fit and replay share.
import { existsSync } from "node:fs";
import { CtxscopeError } from "../errors.js";
import type { BudgetOptions } from "../generated/types.js";
import type { PolicyInput } from "../window/options.js";
import { COUNTING_OPTIONS, readJson, wholeNumber } from "./arguments.js";

export const BUDGET_OPTIONS = {
  ...COUNTING_OPTIONS,
  budget: { type: "string" },
  policy: { type: "string", multiple: true },
  pin: { type: "string", multiple: true },
  "keep-steps": { type: "string" },
  repeatable: { type: "string", multiple: true },
  "fetch-tool": { type: "string" },
} as const;

type Values = Partial<
  Record<"budget" | "keep-steps" | "fetch-tool", string> & Record<"pin" | "repeatable", string[]>
>;

/** JSON, a file of it, or else a name for the engine to look up. */
function valueOf(option: string, text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return /\.json$|[/\\]/.test(text) && existsSync(text) ? readJson(text) : text;
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new CtxscopeError("badInput", `--${option} is not valid JSON.`, { cause });
  }
}

/** Names may also be listed with commas. */
export function policiesOf(texts: string[] | undefined): PolicyInput[] | undefined {
  const listed = texts?.flatMap((text) => (/^[\w,-]+$/.test(text) ? text.split(",") : [text]));
  return listed?.map((text) => valueOf("policy", text) as PolicyInput);
}

/** Holds only the options that were given. */
export async function budgetOf(values: Values): Promise<BudgetOptions> {
  const options = {
    budget: values.budget === undefined ? undefined : valueOf("budget", values.budget),
    keep: { steps: await wholeNumber("keep-steps", values["keep-steps"]), containing: values.pin },
    repeatable: values.repeatable?.flatMap((names) => names.split(",")),
    fetchTool: values["fetch-tool"],
  };
  return JSON.parse(JSON.stringify(options)) as BudgetOptions;
}
