// A file by where it is, which can be sent to another thread.
import type { HostFile } from "../engine.js";
import { CtxscopeError } from "../errors.js";
import { blobFile, diskFile, memoryFile } from "../files.js";
import { readAsset } from "../platform.js";

export type Located = {
  /** Within the folder. */
  name: string;
  size: number;
  modified: number;
} & ({ path: string } | { blob: Blob } | { url: string });

/** Only workers have it. */
declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** For a quick look, without a copy. */
export function inPlace(file: Located & ({ path: string } | { blob: Blob })): HostFile {
  if ("path" in file) return diskFile(file.path);
  const read = (offset: number, into: Uint8Array): void =>
    into.set(
      new Uint8Array(new FileReaderSync().readAsArrayBuffer(file.blob.slice(offset, offset + into.length))),
    );
  return { name: file.name, size: file.size, read };
}

/** It stays readable if the file then grows. */
export async function opened(file: Located): Promise<HostFile> {
  const name = file.name.split("/").at(-1)!;
  if ("path" in file) return diskFile(file.path);
  if ("url" in file) return memoryFile(name, [await readAsset(new URL(file.url))]);
  return blobFile(name, file.blob).catch((cause: unknown) => {
    throw new CtxscopeError("unreadable", `${name} has changed or gone since it was chosen. Open it again.`, {
      cause,
    });
  });
}
