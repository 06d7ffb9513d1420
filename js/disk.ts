// Node's file system, as the engine looks at it.
import { loadEngine, type HostFile } from "./engine.js";
import { CtxscopeError, guarded, messageOf } from "./errors.js";
import { streamedFile } from "./files.js";
import type { DiskEntry, HostDisk } from "./generated/engine.js";
import { node } from "./platform.js";

function attempted<T>(path: string, work: (fs: typeof import("node:fs")) => T): T {
  const fs = node("fs");
  try {
    return work(fs);
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === "ENOENT";
    const reason = isMissing ? "there is no such file." : messageOf(cause);
    throw new CtxscopeError("unreadable", `${path} cannot be read: ${reason}`, { cause, path });
  }
}

/** Read in place. Logs only grow, so the bytes up to the entry's size stay as they are. */
export function diskFile({ path, name, size }: DiskEntry): HostFile {
  const fs = node("fs");
  return {
    name,
    size,
    read(offset, into) {
      // Opened for each read, so that a transcript holds nothing that needs closing.
      const descriptor = fs.openSync(path, "r");
      try {
        if (fs.readSync(descriptor, into, 0, into.length, offset) < into.length)
          throw new Error("it has shrunk.");
      } finally {
        fs.closeSync(descriptor);
      }
    },
  };
}

export const disk: HostDisk = {
  lookAt(given) {
    const stats = attempted(given, (fs) => fs.statSync(given));
    const path = node("path").resolve(given);
    const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other";
    return { path, name: node("path").basename(path), kind, size: stats.size, modified: stats.mtimeMs };
  },
  list(folder) {
    const entries = attempted(folder, (fs) => fs.readdirSync(folder, { withFileTypes: true }));
    return entries.map((entry) => [entry.name, entry.isDirectory()]);
  },
  open: (entry, name) => diskFile({ ...entry, name }),
};

/** The files of the one run at a path. `bodies` is the folder where Claude Code saved its requests. */
export async function filesAt(path: string, withSubagents: boolean, bodies?: string): Promise<HostFile[]> {
  const entry = disk.lookAt(path);
  // A pipe, such as `<(zcat log.gz)`, can be read only once, so it is held in memory.
  if (entry.kind === "other") return [await streamedFile(path, node("fs").createReadStream(path))];
  if (entry.kind === "file" && !withSubagents) return [diskFile(entry)];
  const engine = await loadEngine();
  return guarded(() => engine.runAt(disk, path, bodies)).files.map(diskFile);
}
