// Node's modules are asked for at run time, so that the same files load in a browser.
import { CtxscopeError } from "./errors.js";

export interface NodeModules {
  fs: typeof import("node:fs");
  os: typeof import("node:os");
  path: typeof import("node:path");
  url: typeof import("node:url");
  worker_threads: typeof import("node:worker_threads");
}

export const hasFileSystem = typeof process === "object" && typeof process.getBuiltinModule === "function";

export function node<Name extends keyof NodeModules>(name: Name): NodeModules[Name] {
  if (!hasFileSystem) {
    throw new CtxscopeError(
      "unreadable",
      "Paths need Node 20.16 or later. Pass the file's contents instead.",
    );
  }
  return process.getBuiltinModule(name) as NodeModules[Name];
}

export function pathOf(path: string | URL): string {
  return path instanceof URL ? node("url").fileURLToPath(path) : path;
}

/** One of the package's own files. */
export async function readAsset(url: URL): Promise<Uint8Array<ArrayBuffer>> {
  if (url.protocol === "file:") return node("fs").readFileSync(url);
  const response = await fetch(url);
  if (!response.ok) throw new CtxscopeError("unreadable", `${url.href} answered ${response.status}.`);
  return new Uint8Array(await response.arrayBuffer());
}

/** Shares one load among all who ask for the same key, and forgets a load that failed. */
export function loadOnce<Key, T>(loads: Map<Key, Promise<T>>, key: Key, load: () => Promise<T>): Promise<T> {
  let loading = loads.get(key);
  if (!loading) {
    loading = load();
    loads.set(key, loading);
    loading.catch(() => loads.delete(key));
  }
  return loading;
}

export function cacheFolder(...path: string[]): string {
  const { join } = node("path");
  return join(process.env.XDG_CACHE_HOME || join(node("os").homedir(), ".cache"), "ctxscope", ...path);
}
