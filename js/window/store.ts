import { node } from "../platform.js";

/** Holds offloaded results, durable notes and the adapters' states. Keys are made of letters, digits and dashes. */
export interface Store {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, text: string): unknown;
  /** Used only by the adapters, for a state that a newer one replaces. */
  delete?(key: string): unknown;
  /** It does not outlive the process, so a window keeps what it offloads in its own state instead. */
  readonly isVolatile?: boolean;
}

export function memoryStore(): Store {
  return Object.assign(new Map<string, string>(), { isVolatile: true });
}

/** One file for each key, readable by its owner only. */
export function diskStore(folder: string): Store {
  const [fs, path] = [node("fs"), node("path")];
  const home = path.resolve(folder, "v1");
  const pathOf = (key: string): string => path.join(home, `${encodeURIComponent(key)}.txt`);
  return {
    get: (key) => (fs.existsSync(pathOf(key)) ? fs.readFileSync(pathOf(key), "utf8") : undefined),
    delete: (key) => fs.rmSync(pathOf(key), { force: true }),
    set(key, text) {
      fs.mkdirSync(home, { recursive: true, mode: 0o700 });
      // So that an entry is never left half written.
      const draft = `${pathOf(key)}.${process.pid}.tmp`;
      fs.writeFileSync(draft, text, { mode: 0o600, flush: true });
      fs.renameSync(draft, pathOf(key));
    },
  };
}
