// Loads the WebAssembly modules and the vocabularies, each when it is first needed.
import { compiled, vocabularyFile } from "./assets.js";
import { guarded, onCrash } from "./errors.js";
import { loadOnce } from "./platform.js";

/** It only counts, at under half the size. */
export type CountEngine = typeof import("./generated/count.js");
export type Engine = typeof import("./generated/engine.js");
/** With support for `tokenizer.json` and chat templates too, at twice the size. */
export type OpenEngine = typeof import("./generated/open.js");
export type { HostFile, Reading, Run } from "./generated/engine.js";

/** What every engine has. */
export type Counter = Pick<CountEngine, "BuiltInTokenizer" | "Requests" | "loadVocabulary" | "textBuffer">;
type Bindings = Counter & {
  initSync(options: { module: WebAssembly.Module }): unknown;
  __wbg_reset_state(): void;
};

const engines = new Map<string, Promise<Bindings>>();
const vocabularies = new Map<Counter, Map<string, Promise<void>>>();

function load(name: string, bindings: () => Promise<Bindings>): Promise<unknown> {
  return loadOnce(engines, name, async () => {
    const [engine, module] = await Promise.all([bindings(), compiled(name)]);
    engine.initSync({ module });
    vocabularies.set(engine, new Map());
    onCrash(engine["__wbg_reset_state"]);
    return engine;
  });
}

export function loadEngine(): Promise<Engine> {
  return load("engine", () => import("./generated/engine.js")) as Promise<Engine>;
}

export function loadOpenEngine(): Promise<OpenEngine> {
  return load("open", () => import("./generated/open.js")) as Promise<OpenEngine>;
}

/** The smallest engine, unless the standard one is there anyway, as it always is in a bundle for workerd. */
export function loadCounter(): Promise<Counter> {
  const hasStandard = engines.has("engine") || globalThis.navigator?.userAgent === "Cloudflare-Workers";
  return hasStandard
    ? loadEngine()
    : (load("count", () => import("./generated/count.js")) as Promise<Counter>);
}

/** An open model brings its own vocabulary, and so asks for none. */
export async function loadVocabularies(names: string[], counter?: Counter): Promise<void> {
  if (names.length === 0) return;
  const engine = counter ?? (await loadEngine());
  const add = async (name: string): Promise<void> => {
    const file = await vocabularyFile(name);
    guarded(() => engine.loadVocabulary(name, file));
    onCrash(() => engine.loadVocabulary(name, file));
  };
  await Promise.all(names.map((name) => loadOnce(vocabularies.get(engine)!, name, () => add(name))));
}
