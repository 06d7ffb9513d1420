// Models on disk: a folder of the user's, or the cache of those from the hub.
import { cacheFolder, node } from "../platform.js";
import { fromFolder, fromHub, type FileCache, type ModelFiles } from "./model-files.js";

function diskCache(folder: string): FileCache {
  const [fs, { join }] = [node("fs"), node("path")];
  return {
    get: async (name) => (fs.existsSync(join(folder, name)) ? join(folder, name) : undefined),
    async put(name, body) {
      const draft = join(folder, `${name}.${process.pid}.part`);
      fs.mkdirSync(folder, { recursive: true });
      try {
        await fs.promises.writeFile(draft, body as unknown as AsyncIterable<Uint8Array>);
        fs.renameSync(draft, join(folder, name));
      } finally {
        fs.rmSync(draft, { force: true });
      }
    },
  };
}

export function modelAt(name: string): Promise<ModelFiles> {
  const [fs, path] = [node("fs"), node("path")];
  if (fs.statSync(name, { throwIfNoEntry: false })?.isDirectory()) {
    const files = fs.readdirSync(name).map((file) => [file, path.resolve(name, file)] as const);
    return fromFolder(path.basename(path.resolve(name)), new Map(files));
  }
  const hub = { url: process.env.HF_ENDPOINT || "https://huggingface.co", token: process.env.HF_TOKEN };
  return fromHub(name, hub, diskCache(cacheFolder("models", name)));
}
