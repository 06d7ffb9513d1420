// Loads the WebAssembly modules and the vocabularies, each when it is first needed.
import { compiled, vocabularyFile } from "./assets.js";
import { guarded, onCrash } from "./errors.js";
import { loadOnce } from "./platform.js";

export type Engine = typeof import("./generated/engine.js");
/** What the engine shares with the module that only counts, which is under half its size. */
export type Counter = Pick<Engine, "BuiltInTokenizer" | "countRequest" | "installVocabulary" | "textBuffer">;
type TokenizerModule = typeof import("./generated/tokenizer.js");
export type { HostFile } from "./generated/engine.js";

interface Bindings {
  initSync(options: { module: WebAssembly.Module }): unknown;
  __wbg_reset_state(): void;
}

const modules = new Map<string, Promise<Bindings>>();
const vocabularies = new Map<Counter, Map<string, Promise<void>>>();

function load<Module extends Bindings>(name: string, bindings: () => Promise<Module>): Promise<Module> {
  return loadOnce(modules, name, async () => {
    const [exports, module] = await Promise.all([bindings(), compiled(name)]);
    exports.initSync({ module });
    onCrash(exports["__wbg_reset_state"]);
    return exports;
  }) as Promise<Module>;
}

export function loadEngine(): Promise<Engine> {
  return load("engine", () => import("./generated/engine.js"));
}

export function loadTokenizerModule(): Promise<TokenizerModule> {
  return load("tokenizer", () => import("./generated/tokenizer.js"));
}

/** The small module, unless the engine is there anyway, as it always is in a bundle for workerd. */
export function loadCounter(): Promise<Counter> {
  const hasEngine = modules.has("engine") || globalThis.navigator?.userAgent === "Cloudflare-Workers";
  return hasEngine ? loadEngine() : load("count", () => import("./generated/count.js"));
}

export function loadVocabulary(counter: Counter, name: string): Promise<void> {
  if (!vocabularies.has(counter)) vocabularies.set(counter, new Map());
  return loadOnce(vocabularies.get(counter)!, name, async () => {
    const file = await vocabularyFile(name);
    guarded(() => counter.installVocabulary(name, file));
    onCrash(() => counter.installVocabulary(name, file));
  });
}
