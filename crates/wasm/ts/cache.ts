import type { HostFile, Run } from "./engine.js";
import { CtxscopeError, guarded } from "./errors.js";
import { joinedFile, requestFile } from "./files.js";
import type { Diff, Finding } from "./generated/types.js";
import { callJson, countRun, countTokens, importRun, type ModelOptions } from "./run.js";

/** A body for any supported API, or an array of messages; or the JSON of either. */
export type RequestInput = object | string;

export interface DiffOptions extends ModelOptions {
  /** Include the text around the change, with credentials masked. */
  text?: boolean | undefined;
}

/** Thrown by `assertStablePrefix`. */
export class UnstablePrefixError extends Error {
  override readonly name = "UnstablePrefixError";
  /** Of the request that broke the prefix of the one before it. */
  readonly index: number;
  readonly diff: Diff;

  constructor(index: number, found: Diff) {
    super(
      `Request ${index + 1} breaks the cache of the one before it, losing about ${found.lostTokens} tokens. ${found.reason} ${found.fix ?? ""}`,
    );
    this.index = index;
    this.diff = found;
  }
}

async function withRun<T>(run: Run, prepare: (run: Run) => Promise<Run>, ask: () => T): Promise<T> {
  try {
    await prepare(run);
    return guarded(ask);
  } finally {
    run.free();
  }
}

export async function requestsIn(file: HostFile): Promise<number> {
  const run = await importRun([file], {}, "requests");
  const calls = run.calls();
  run.free();
  return calls;
}

/** Each request against the one before it. */
export async function diffFiles(files: HostFile[], options: DiffOptions): Promise<Diff[]> {
  for (const [index, requests] of (await Promise.all(files.map(requestsIn))).entries()) {
    if (requests !== 1)
      throw new CtxscopeError("badInput", `${files[index]!.name} holds ${requests} requests, not one.`);
  }
  const run = await importRun([joinedFile("The requests", files)], options, "requests");
  const against = (_: HostFile, index: number): Diff =>
    JSON.parse(run.diff(callJson(index + 1), callJson(index + 2), options.text === true)) as Diff;
  return withRun(run, countTokens, () => files.slice(1).map(against));
}

/** Says whether `after` starts with all of `before` as the provider's cache sees them, and if not, where they part. */
export async function diff(
  before: RequestInput,
  after: RequestInput,
  options: DiffOptions = {},
): Promise<Diff> {
  return (
    await diffFiles(
      [requestFile("The first request", before), requestFile("The second request", after)],
      options,
    )
  )[0]!;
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
  if (requests.length < 2)
    throw new CtxscopeError("badInput", `Expected two or more requests, but got ${requests.length}.`);
  const diffs = await diffFiles(
    requests.map((request, index) => requestFile(`Request ${index + 1}`, request)),
    options ?? {},
  );
  const index = diffs.findIndex((each) => each.breaksCache);
  if (index >= 0) throw new UnstablePrefixError(index + 1, diffs[index]!);
}

export function lintRun(run: Run): Promise<{ findings: Finding[] }> {
  return withRun(run, countRun, () => ({ findings: JSON.parse(run.lint()) as Finding[] }));
}

/** Finds what in a request will waste the cache, or be refused, before it is sent. */
export async function lint(
  request: RequestInput,
  options: ModelOptions = {},
): Promise<{ findings: Finding[] }> {
  return lintRun(await importRun([requestFile("The request", request)], options, "requests"));
}
