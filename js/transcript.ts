import { countingFor, type ModelOptions } from "./counting.js";
import { filesAt } from "./disk.js";
import { loadEngine, type HostFile } from "./engine.js";
import { checkedNumber, guarded } from "./errors.js";
import { blobFile, jsonFile, memoryFile, streamedFile } from "./files.js";
import type { Run } from "./generated/engine.js";
import type { BlockText, CallDetail, CallRef, Diff, Report, Search } from "./generated/types.js";
import { pathOf } from "./platform.js";
import { finish } from "./task.js";

/** A path or `file:` URL; a log's text, bytes or stream; or its parsed records or messages. */
export type TranscriptInput =
  string | URL | Uint8Array | ArrayBuffer | Blob | AsyncIterable<Uint8Array | string> | object;

export interface TranscriptOptions extends ModelOptions {
  /** The context window in tokens, in place of the logged, inferred or assumed one. */
  limit?: number | undefined;
  /** Include excerpts of the transcript's text, with credentials masked. */
  text?: boolean | undefined;
  /** Sub-agents' logs. Those beside a path are found without this. */
  subagents?: TranscriptInput[] | undefined;
  /** For the path of a Claude Code transcript: the folder where it saved its requests. */
  bodies?: string | undefined;
}

/** A report, as plain data, with methods that look deeper. */
export interface Transcript extends Report {
  /** One call's window, down to its blocks. Calls are numbered from 1; `thread` defaults to the main one. */
  call(number: number, thread?: string): CallDetail;
  /** Where one call's prompt parts from another's. A number is a call of the main thread. */
  diff(before: number | CallRef, after: number | CallRef): Diff;
  /** A block's text, with credentials masked. */
  blockText(block: number, maxChars?: number): BlockText;
  /** In which calls a text was in the window, how deep, and what removed it. */
  search(text: string): Search;
  /** The report as one HTML file, without transcript text unless `text` was set. */
  html(): string;
}

const DEFAULT_MAX_CHARS = 100_000;

/** So that a transcript can be replayed without being read again. */
export const runs = new WeakMap<object, Run>();

/** Reads an agent's transcript or an API log, and counts what each call had in its window. */
export async function readTranscript(
  input: TranscriptInput,
  options: TranscriptOptions = {},
): Promise<Transcript> {
  const limit = options.limit === undefined ? undefined : checkedNumber("limit", options.limit);
  const withText = options.text === true;
  const inputs = [input, ...(options.subagents ?? [])];
  const files = await Promise.all(
    inputs.map((each) => filesOf(each, options.subagents === undefined, options.bodies)),
  );
  const run = await openRun(files.flat(), options);
  const methods: Omit<Transcript, keyof Report> = {
    call: (number, thread) => guarded(() => run.detail(thread, checkedNumber("number", number), withText)),
    diff: (before, after) => guarded(() => run.diff(checkedCall(before), checkedCall(after), withText)),
    search: (text) => guarded(() => run.search(String(text), withText)),
    html: () => guarded(() => run.html(withText)),
    blockText: (block, maxChars = DEFAULT_MAX_CHARS) =>
      guarded(() => run.blockText(checkedNumber("block", block), checkedNumber("maxChars", maxChars))),
  };
  const report = guarded(() => run.report(limit, withText));
  runs.set(report, run);
  // Not enumerable, so the result still compares, clones and serialises as data.
  return Object.defineProperties(
    report,
    Object.fromEntries(Object.entries(methods).map(([name, value]) => [name, { value }])),
  ) as Transcript;
}

function checkedCall(call: number | CallRef): number | CallRef {
  if (typeof call === "number") return checkedNumber("number", call);
  return { thread: String(call.thread), number: checkedNumber("number", call.number) };
}

/** The caller frees the run, or leaves it to the garbage collector. */
export async function openRun(files: HostFile[], options: ModelOptions): Promise<Run> {
  const [engine, counting] = [await loadEngine(), await countingFor(options)];
  return finish(engine, () => engine.openRun(files, counting));
}

export async function filesOf(
  input: TranscriptInput,
  findSubagents: boolean,
  bodies?: string,
): Promise<HostFile[]> {
  const name = "The transcript";
  if (typeof input === "string") {
    const isContent = /^\s*(\{|\[\s*\{|$)|\n/.test(input);
    return isContent ? [jsonFile(name, input)] : filesAt(input, findSubagents, bodies);
  }
  if (input instanceof URL) return filesAt(pathOf(input), findSubagents, bodies);
  // Copied, since text is read from it later and the caller may reuse it.
  if (input instanceof Uint8Array) return [memoryFile(name, [new Uint8Array(input)])];
  if (input instanceof ArrayBuffer) return [memoryFile(name, [new Uint8Array(input.slice(0))])];
  if (input instanceof Blob) return [await blobFile("name" in input ? String(input.name) : name, input)];
  if (Symbol.asyncIterator in Object(input))
    return [await streamedFile(name, input as AsyncIterable<Uint8Array>)];
  return [jsonFile(name, input)];
}
