import { loadEngine } from "../engine.js";
import { CtxscopeError } from "../errors.js";
import type { Policy, PolicyName, Thresholds } from "../generated/types.js";
import { checkedNumber, openModelFor } from "../run.js";
import { Fitter } from "./fitter.js";
import type { WindowOptions } from "./options.js";
import { ContextWindow } from "./window.js";

/** A window keeps the requests of one conversation within a budget. */
export async function createWindow(options: WindowOptions = {}): Promise<ContextWindow> {
  if (options.summarize !== undefined && typeof options.summarize !== "function")
    throw new CtxscopeError("badInput", "summarize must be a function.", { path: "summarize" });
  const open = await openModelFor(options);
  return ContextWindow.ready(
    new ContextWindow(new Fitter(open?.engine ?? (await loadEngine()), open, options), options),
  );
}

/** The built-in policies, to read or to start your own from. */
export async function policies(): Promise<Record<PolicyName, Policy>> {
  const presets = JSON.parse((await loadEngine()).presetPolicies()) as Policy[];
  return Object.fromEntries(presets.map((preset) => [preset.name, preset])) as Record<PolicyName, Policy>;
}

/** The sizes at which to warn, compact and stop, by Claude Code's rule. */
export async function thresholds(contextWindow: number, outputLimit?: number): Promise<Thresholds> {
  const output = outputLimit === undefined ? undefined : checkedNumber("outputLimit", outputLimit);
  return JSON.parse(
    (await loadEngine()).thresholds(checkedNumber("contextWindow", contextWindow), output),
  ) as Thresholds;
}
