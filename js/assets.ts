// The package's WebAssembly modules and vocabularies. They are read where they lie, unless a bundler has moved this
// file: then they come from JavaScript modules that hold them, which every bundler can follow.
import { CtxscopeError } from "./errors.js";
import { hasFileSystem, node, readAsset } from "./platform.js";

/** Held in a variable, so that bundlers do not take the URLs below for assets of theirs. */
const here: { url?: string } = { url: import.meta.url };

/** For a path from the library's own folder. */
export function ownUrl(path: string): URL {
  return new URL(path, here.url);
}

export function isInPlace(): boolean {
  if (!here.url?.endsWith("/lib/assets.js")) return false;
  // Some bundlers write in the path that a file had when it was built.
  return !here.url.startsWith("file:") || (hasFileSystem && node("fs").existsSync(ownUrl("generated")));
}

async function embedded(name: string): Promise<Uint8Array<ArrayBuffer> | WebAssembly.Module> {
  const load = (await import("#embedded")).assets[name];
  if (!load)
    throw new CtxscopeError("unreadable", "Open models' tokenizers are not available in this runtime.");
  const { default: content } = await load();
  if (typeof content !== "string") return content;
  const binary = atob(content);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

export async function vocabularyFile(name: string): Promise<Uint8Array> {
  return isInPlace() ? readAsset(ownUrl(`generated/${name}`)) : (embedded(name) as Promise<Uint8Array>);
}

/** The bindings' own loader is not used: merely naming `Response` makes Node load its whole HTTP client. */
export async function compiled(name: string): Promise<WebAssembly.Module> {
  if (isInPlace()) {
    const url = ownUrl(`generated/${name}_bg.wasm`);
    const bytes = await readAsset(url);
    return url.protocol === "file:" ? new WebAssembly.Module(bytes) : WebAssembly.compile(bytes);
  }
  const packed = await embedded(`${name}_bg.wasm`);
  if (packed instanceof WebAssembly.Module) return packed;
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(unpacked).arrayBuffer());
}
