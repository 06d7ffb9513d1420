// Bytes in memory, as the files that the engine reads.
import type { HostFile } from "./engine.js";

const BLOB_CHUNK_BYTES = 16 << 20;

export function memoryFile(name: string, chunks: readonly Uint8Array[]): HostFile {
  const starts: number[] = [];
  let size = 0;
  for (const chunk of chunks) {
    starts.push(size);
    size += chunk.length;
  }
  return {
    name,
    size,
    read(offset, into) {
      let index = lastAtOrBefore(starts, offset);
      let filled = 0;
      while (filled < into.length) {
        const from = offset + filled - starts[index]!;
        const part = chunks[index]!.subarray(from, from + into.length - filled);
        into.set(part, filled);
        filled += part.length;
        index++;
      }
    },
  };
}

function lastAtOrBefore(sorted: number[], value: number): number {
  let [low, high] = [0, sorted.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (sorted[middle]! <= value) low = middle;
    else high = middle;
  }
  return low;
}

/** A string is taken to be JSON already. */
export function jsonBytes(value: unknown): Uint8Array {
  return new TextEncoder().encode(typeof value === "string" ? value : JSON.stringify(value));
}

export function jsonFile(name: string, value: unknown): HostFile {
  return memoryFile(name, [jsonBytes(value)]);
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

/** A copy, since a browser refuses to read a dropped file once it has changed. */
export async function blobFile(name: string, blob: Blob): Promise<HostFile> {
  const reads: Promise<ArrayBuffer>[] = [];
  for (let start = 0; start < blob.size; start += BLOB_CHUNK_BYTES)
    reads.push(blob.slice(start, start + BLOB_CHUNK_BYTES).arrayBuffer());
  const chunks = (await Promise.all(reads)).map((buffer) => new Uint8Array(buffer));
  return memoryFile(name, chunks);
}
