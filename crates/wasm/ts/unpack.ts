// Gzip and UTF-16, undone before the engine sees a file.
import type { HostFile } from "./engine.js";
import { CtxscopeError } from "./errors.js";
import { chunksOf, memoryFile } from "./files.js";

const MAX_BYTES = 2e9;
/** Real logs shrink to a fiftieth at best. A small file is not held to that. */
const [MAX_RATIO, ALWAYS_ALLOWED_BYTES] = [200, 64e6];
/** Makes the engine report that the rest is missing. */
const CUT_OFF = new TextEncoder().encode("\n{");

type Bytes = ReadableStream<Uint8Array<ArrayBuffer>>;

const recoded = (encoding: string) => (bytes: Bytes) =>
  bytes.pipeThrough(new TextDecoderStream(encoding)).pipeThrough(new TextEncoderStream()) as Bytes;
const gunzipped = (bytes: Bytes): Bytes => bytes.pipeThrough(new DecompressionStream("gzip")) as Bytes;

/** By a file's first two bytes. */
const DECODERS = new Map([
  [0x1f8b, gunzipped],
  [0xfffe, recoded("utf-16le")],
  [0xfeff, recoded("utf-16be")],
]);

function decoderOf(file: HostFile): ((bytes: Bytes) => Bytes) | undefined {
  const start = new Uint8Array(Math.min(2, file.size));
  file.read(0, start);
  return DECODERS.get((start[0]! << 8) | start[1]!);
}

/** With `enough`, it may stop after that many bytes. Any other file is returned as it is. */
export async function unpacked(file: HostFile, enough = Infinity, layers = 2): Promise<HostFile> {
  const decode = layers > 0 ? decoderOf(file) : undefined;
  if (!decode) return file;
  const source = chunksOf(file, 1 << 16);
  const pull = (output: ReadableStreamDefaultController<Uint8Array<ArrayBuffer>>): void => {
    const { value } = source.next();
    if (value) output.enqueue(value);
    else output.close();
  };
  const reader = decode(new ReadableStream({ pull })).getReader();
  const limit = Math.min(MAX_BYTES, Math.max(ALWAYS_ALLOWED_BYTES, file.size * MAX_RATIO));
  const chunks: Uint8Array[] = [];
  try {
    for (let size = 0; size < enough;) {
      const { value } = await reader.read();
      if (!value) break;
      chunks.push(value);
      if ((size += value.length) > limit)
        throw new CtxscopeError(
          "tooLarge",
          `${file.name} unpacks to over ${Math.round(limit / 1e6)} MB. The limit is ${MAX_RATIO} times a file's size, and ${MAX_BYTES / 1e9} GB.`,
        );
    }
  } catch (cause) {
    if (cause instanceof CtxscopeError) throw cause;
    if (chunks.length === 0)
      throw new CtxscopeError("unreadable", `${file.name} is gzip, but damaged or cut off.`, { cause });
    chunks.push(CUT_OFF);
  } finally {
    reader.cancel().catch(() => undefined);
  }
  return unpacked(memoryFile(file.name, chunks), enough, layers - 1);
}
