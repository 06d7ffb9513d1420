// Opens files in the engine that the options call for.
import {
  loadCounter,
  loadEngine,
  loadVocabularies,
  type Counter,
  type HostFile,
  type Reading,
  type Run,
} from "./engine.js";
import { CtxscopeError, guarded } from "./errors.js";
import type { CallRef, Config } from "./generated/types.js";
import { isLocation, loadOpenModel, type OpenModel, type TokenizerSource } from "./open-model.js";
import { unpacked } from "./unpack.js";

export interface ModelOptions {
  /** Count as this model, in place of the one that the input names. A folder or hub ID is taken as `tokenizer`. */
  model?: string | undefined;
  /** An open model's own tokenizer and chat template, for exact counts. */
  tokenizer?: TokenizerSource | undefined;
  /** Your own prices, windows and cache rules. */
  config?: Config | undefined;
}

/** Whether a name is a model that is not built in, but may have files of its own. */
export async function namesOpenModel(model: string): Promise<boolean> {
  if (!isLocation(model)) return false;
  const builtIn = new (await loadCounter()).BuiltInTokenizer(model);
  const { known } = builtIn;
  builtIn.free();
  return !known;
}

export async function openModelFor({ model, tokenizer }: ModelOptions): Promise<OpenModel | undefined> {
  if (tokenizer !== undefined) return loadOpenModel(tokenizer);
  if (model === undefined || !(await namesOpenModel(model))) return undefined;
  // Gateways spell hosted models the same way. If the hub lacks it, it is an unknown model, and the count says so.
  return loadOpenModel(model).catch((error: unknown) => {
    if (error instanceof CtxscopeError && error.code === "unreadable") return undefined;
    throw error;
  });
}

/** Imports the files, without tokenizing. The caller frees the run, or leaves it to the garbage collector. */
export async function importRun(
  files: HostFile[],
  options: ModelOptions,
  reading: Reading = "log",
): Promise<Run> {
  const open = await openModelFor(options);
  const plain: HostFile[] = [];
  for (const file of files) plain.push(await unpacked(file));
  const engine = open?.engine ?? (await loadEngine());
  const run = guarded(
    () => new engine.Run(plain, reading, options.model, JSON.stringify(options.config ?? {})),
  );
  open?.tokenizer().applyTo(run);
  return run;
}

/** Enough for totals, which need no tokenizer. */
export function importBills(files: HostFile[], { config }: ModelOptions): Promise<Run> {
  return importRun(files, { config }, "bills");
}

/** Enough for a diff, which needs no verdicts. */
export async function countTokens(run: Run): Promise<Run> {
  await loadVocabularies(run.missingVocabularies());
  guarded(() => run.count());
  return run;
}

export async function countRun(run: Run): Promise<Run> {
  await countTokens(run);
  guarded(() => run.explain());
  return run;
}

/** All that a report needs. */
export async function examineRun(run: Run): Promise<Run> {
  await countRun(run);
  guarded(() => run.find(true));
  return run;
}

/** One count for each request in a file, as JSON. */
export async function countRequests(file: HostFile, options: ModelOptions): Promise<string> {
  const [open, plain] = [await openModelFor(options), await unpacked(file)];
  const read = (engine: Counter): [Counter, InstanceType<Counter["Requests"]>] => [
    engine,
    guarded(() => new engine.Requests(plain, options.model)),
  ];
  // The smallest engine knows no other format, so the standard one says what is wrong with a file.
  const [engine, requests] = open
    ? read(open.engine)
    : await loadCounter()
        .then(read)
        .catch(async () => read(await loadEngine()));
  try {
    open?.tokenizer().applyToRequests(requests);
    await loadVocabularies(requests.missingVocabularies(), engine);
    return guarded(() => requests.count());
  } finally {
    requests.free();
  }
}

export function checkedNumber(name: string, value: number): number {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** 32) return value;
  throw new CtxscopeError("badInput", `${name} must be a whole number, not ${String(value)}.`, {
    path: name,
  });
}

/** How the engine takes a call. A number is a call of the main thread. */
export function callJson(call: number | CallRef): string {
  const { thread, number } = typeof call === "number" ? { thread: "main", number: call } : call;
  return JSON.stringify({ thread: String(thread), number: checkedNumber("number", number) });
}
