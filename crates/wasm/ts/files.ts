// Bytes in memory or on disk, as the files that the engine reads.
import type { HostFile } from "./engine.js";
import { CtxscopeError, messageOf } from "./errors.js";
import { node } from "./platform.js";

export const SKIPPED_FOLDERS = ["node_modules", ".git"];

export function memoryFile(name: string, chunks: readonly Uint8Array[]): HostFile {
  let size = 0;
  const starts = chunks.map((chunk) => (size += chunk.length) - chunk.length);
  return {
    name,
    size,
    read(offset, into) {
      let [index, end] = [0, starts.length];
      while (end - index > 1) {
        const middle = (index + end) >> 1;
        [index, end] = starts[middle]! <= offset ? [middle, end] : [index, middle];
      }
      for (let filled = 0; filled < into.length; index++) {
        const from = offset + filled - starts[index]!;
        const part = chunks[index]!.subarray(from, from + into.length - filled);
        into.set(part, filled);
        filled += part.length;
      }
    },
  };
}

export function textFile(name: string, text: string): HostFile {
  return memoryFile(name, [new TextEncoder().encode(text)]);
}

export function requestFile(name: string, request: object | string): HostFile {
  return textFile(name, typeof request === "string" ? request : JSON.stringify(request));
}

export function bytesOf(file: HostFile): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(file.size);
  file.read(0, bytes);
  return bytes;
}

export function* chunksOf(file: HostFile, size: number): Generator<Uint8Array<ArrayBuffer>, undefined> {
  for (let offset = 0; offset < file.size; offset += size) {
    const chunk = new Uint8Array(Math.min(size, file.size - offset));
    file.read(offset, chunk);
    yield chunk;
  }
}

export function textOf(file: HostFile): string {
  return new TextDecoder().decode(bytesOf(file));
}

/** Readable by its owner only, and never left half written. */
export function writePrivately(path: string, text: string): void {
  const [fs, draft] = [node("fs"), `${path}.${process.pid}.tmp`];
  fs.writeFileSync(draft, text, { mode: 0o600, flush: true });
  fs.renameSync(draft, path);
}

/** Small files, one after another on lines of their own. */
export function joinedFile(name: string, files: HostFile[]): HostFile {
  const chunks = files.map((file) => {
    const bytes = new Uint8Array(file.size + 1).fill("\n".charCodeAt(0), file.size);
    file.read(0, bytes.subarray(0, file.size));
    return bytes;
  });
  return memoryFile(name, chunks);
}

export async function streamedFile(
  name: string,
  stream: AsyncIterable<Uint8Array | string>,
): Promise<HostFile> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of stream)
    chunks.push(typeof chunk === "string" ? new TextEncoder().encode(chunk) : chunk);
  return memoryFile(name, chunks);
}

const BLOB_CHUNK_BYTES = 16 << 20;

/** A copy, since a browser refuses to read a dropped file once it has changed. */
export async function blobFile(name: string, blob: Blob): Promise<HostFile> {
  const reads: Promise<ArrayBuffer>[] = [];
  for (let start = 0; start < blob.size; start += BLOB_CHUNK_BYTES) {
    reads.push(blob.slice(start, start + BLOB_CHUNK_BYTES).arrayBuffer());
  }
  return memoryFile(
    name,
    (await Promise.all(reads)).map((buffer) => new Uint8Array(buffer)),
  );
}

/** Read in place. Logs only grow, so the bytes up to today's size stay as they are. */
export function diskFile(path: string): HostFile {
  const fs = node("fs");
  const whole = node("path").resolve(path);
  return {
    name: node("path").basename(path),
    size: statOf(path).size,
    read(offset, into) {
      // Opened for each read, so that a transcript holds nothing that needs closing.
      const descriptor = fs.openSync(whole, "r");
      try {
        if (fs.readSync(descriptor, into, 0, into.length, offset) < into.length)
          throw new Error("it has shrunk.");
      } finally {
        fs.closeSync(descriptor);
      }
    },
  };
}

/** A pipe, such as `<(zcat log.gz)`, can be read only once, so it is held in memory. */
export async function fileAt(path: string): Promise<HostFile> {
  const stats = statOf(path);
  if (stats.isDirectory())
    throw new CtxscopeError("unreadable", `${path} is a folder, and a file was expected.`, { path });
  return stats.isFile() ? diskFile(path) : streamedFile(path, node("fs").createReadStream(path));
}

export function statOf(path: string): import("node:fs").Stats {
  const fs = node("fs");
  try {
    return fs.statSync(path);
  } catch (cause) {
    const reason =
      (cause as NodeJS.ErrnoException).code === "ENOENT" ? "there is no such file." : messageOf(cause);
    throw new CtxscopeError("unreadable", `${path} cannot be read: ${reason}`, { cause, path });
  }
}
