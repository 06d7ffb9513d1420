import { countingFor } from "../counting.js";
import { loadEngine } from "../engine.js";
import { checkedNumber, CtxscopeError } from "../errors.js";
import type { Policy, PolicyName, Thresholds } from "../generated/types.js";
import type { WindowOptions } from "./options.js";
import { ContextWindow } from "./window.js";

/** A window keeps the requests of one conversation within a budget. */
export async function createWindow(options: WindowOptions = {}): Promise<ContextWindow> {
  if (options.summarize !== undefined && typeof options.summarize !== "function")
    throw new CtxscopeError("badInput", "summarize must be a function.", { path: "summarize" });
  return ContextWindow.open(await loadEngine(), await countingFor(options), options);
}

/** The built-in policies, to read or to start your own from. */
export async function policies(): Promise<Record<PolicyName, Policy>> {
  return (await loadEngine()).presetPolicies();
}

/** The sizes at which to warn, compact and stop, by Claude Code's rule. */
export async function thresholds(contextWindow: number, outputLimit?: number): Promise<Thresholds> {
  const output = outputLimit === undefined ? undefined : checkedNumber("outputLimit", outputLimit);
  return (await loadEngine()).thresholds(checkedNumber("contextWindow", contextWindow), output);
}
