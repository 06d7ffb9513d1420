import { countingFor, type ModelOptions } from "./counting.js";
import { loadEngine } from "./engine.js";
import { jsonBytes, jsonFile } from "./files.js";
import type { Diff, Finding } from "./generated/types.js";
import { finish } from "./task.js";

/** A body for any supported API, or an array of messages; or the JSON of either. */
export type RequestInput = object | string;

export interface DiffOptions extends ModelOptions {
  /** Include the text around the change, with credentials masked. */
  text?: boolean | undefined;
}

interface UnstablePrefix {
  index: number;
  diff: Diff;
  message: string;
}

/** Thrown by `assertStablePrefix`. */
export class UnstablePrefixError extends Error {
  override readonly name = "UnstablePrefixError";
  /** Of the request that broke the prefix of the one before it. */
  readonly index: number;
  readonly diff: Diff;

  /** @internal */
  constructor(found: UnstablePrefix) {
    super(found.message);
    this.index = found.index;
    this.diff = found.diff;
  }
}

/** Says whether `after` starts with all of `before` as the provider's cache sees them, and if not, where they part. */
export async function diff(
  before: RequestInput,
  after: RequestInput,
  options: DiffOptions = {},
): Promise<Diff> {
  const files = [jsonFile("The first request", before), jsonFile("The second request", after)];
  const [engine, counting] = [await loadEngine(), await countingFor(options)];
  const [found] = await finish<[Diff]>(engine, () =>
    engine.diffRequests(files, counting, options.text === true),
  );
  return found;
}

/**
 * For tests: rejects with an `UnstablePrefixError` if a request would miss what the one before it cached. A change
 * after the last breakpoint is allowed.
 */
export function assertStablePrefix(requests: RequestInput[], options?: ModelOptions): Promise<void>;
export function assertStablePrefix(
  before: RequestInput,
  after: RequestInput,
  options?: ModelOptions,
): Promise<void>;
export async function assertStablePrefix(
  first: RequestInput,
  second?: RequestInput,
  third?: ModelOptions,
): Promise<void> {
  const isList =
    Array.isArray(first) &&
    !Array.isArray(second) &&
    typeof second !== "string" &&
    !["messages", "input", "contents"].some((key) => key in (second ?? {}));
  const [requests, options] = isList
    ? [first as RequestInput[], second as ModelOptions | undefined]
    : [[first, second!], third];
  const files = requests.map((request, index) => jsonFile(`Request ${index + 1}`, request));
  const [engine, counting] = [await loadEngine(), await countingFor(options ?? {})];
  const found = await finish<UnstablePrefix | null>(engine, () =>
    engine.firstUnstablePrefix(files, counting),
  );
  if (found) throw new UnstablePrefixError(found);
}

/** Finds what in a request will waste the cache, or be refused, before it is sent. */
export async function lint(
  request: RequestInput,
  options: ModelOptions = {},
): Promise<{ findings: Finding[] }> {
  const json = jsonBytes(request);
  const [engine, counting] = [await loadEngine(), await countingFor(options)];
  return { findings: await finish(engine, () => engine.lint(json, counting)) };
}
