// Loads the WebAssembly modules and the vocabularies, each when it is first needed.
import { guarded } from "./errors.js";
import * as standard from "./generated/engine.js";
import { loadOnce, readAsset } from "./platform.js";

export type Engine = typeof standard;
/** The same engine with support for `tokenizer.json` and chat templates, at more than twice the size. */
export type OpenEngine = typeof import("./generated/open.js");
export type { HostFile, Run } from "./generated/engine.js";

const engines = new Map<string, Promise<unknown>>();
const vocabularies = new Map<string, Promise<void>>();

/** The bindings' own loader is not used: merely naming `Response` makes Node load its whole HTTP client. */
export async function compile(url: URL): Promise<WebAssembly.Module> {
  const bytes = await readAsset(url);
  return url.protocol === "file:" ? new WebAssembly.Module(bytes) : WebAssembly.compile(bytes);
}

export function loadEngine(): Promise<Engine> {
  return loadOnce(engines, "standard", async () => {
    standard.initSync({ module: await compile(new URL("./generated/engine_bg.wasm", import.meta.url)) });
    return standard;
  }) as Promise<Engine>;
}

export function loadOpenEngine(): Promise<OpenEngine> {
  return loadOnce(engines, "open", async () => {
    const open = await import("./generated/open.js");
    open.initSync({ module: await compile(new URL("./generated/open_bg.wasm", import.meta.url)) });
    return open;
  }) as Promise<OpenEngine>;
}

/** For the standard engine: an open model brings its own vocabulary. */
export async function loadVocabularies(names: string[]): Promise<void> {
  const load = async (name: string): Promise<void> => {
    const file = await readAsset(new URL(`./generated/${name}`, import.meta.url));
    guarded(() => standard.loadVocabulary(name, file));
  };
  await Promise.all(names.map((name) => loadOnce(vocabularies, name, () => load(name))));
}
