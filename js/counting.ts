// The options that say how to count, as the engine takes them.
import { loadCounter } from "./engine.js";
import { CtxscopeError } from "./errors.js";
import type { Config } from "./generated/types.js";
import { isLocation, loadOpenModel, type OpenModel, type TokenizerSource } from "./open-model.js";

export interface ModelOptions {
  /** Count as this model, in place of the one that the input names. A folder or hub ID is taken as `tokenizer`. */
  model?: string | undefined;
  /** An open model's own tokenizer and chat template, for exact counts. */
  tokenizer?: TokenizerSource | undefined;
  /** Your own prices, windows and cache rules. */
  config?: Config | undefined;
}

export interface Counting {
  model: string | undefined;
  tokenizer: object | undefined;
  /** As JSON. */
  config: string;
}

/** Whether a name is a model that is not built in, but may have files of its own. */
export async function namesOpenModel(model: string): Promise<boolean> {
  if (!isLocation(model)) return false;
  const builtIn = new (await loadCounter()).BuiltInTokenizer(model);
  const { known } = builtIn;
  builtIn.free();
  return !known;
}

async function openModelFor({ model, tokenizer }: ModelOptions): Promise<OpenModel | undefined> {
  if (tokenizer !== undefined) return loadOpenModel(tokenizer);
  if (model === undefined || !(await namesOpenModel(model))) return undefined;
  // Gateways spell hosted models the same way. If the hub lacks it, it is an unknown model, and the count says so.
  return loadOpenModel(model).catch((error: unknown) => {
    if (error instanceof CtxscopeError && error.code === "unreadable") return undefined;
    throw error;
  });
}

export async function countingFor(options: ModelOptions): Promise<Counting> {
  const open = await openModelFor(options);
  return {
    model: options.model,
    config: JSON.stringify(options.config ?? {}),
    get tokenizer() {
      return open?.();
    },
  };
}
