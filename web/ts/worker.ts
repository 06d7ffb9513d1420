// Runs the engine off the page's thread. `src/engine.rs` is the other side of these messages.
import type { Dropped } from "./browser.js";
import { droppedRuns, exampleRun, sampleRun, servedRuns, type Candidate } from "./candidates.js";
import { loadEngine, type HostFile, type Run } from "./lib/engine.js";
import { messageOf } from "./lib/errors.js";
import { bytesOf } from "./lib/files.js";
import type { CallDetail, CallRef, Config } from "./lib/generated/types.js";
import type { TokenizerFiles } from "./lib/open-model.js";
import type { ReplayOptions } from "./lib/replay.js";
import { countRun, importRun } from "./lib/run.js";
import * as tokenizers from "./tokenizers.js";

export type Command =
  | { type: "start" | "served" | "sample" | "example" | "files" | "forgetTokenizers" }
  | { type: "open"; files: Dropped[] }
  | { type: "run"; index: number }
  | { type: "detail"; call: CallRef }
  | { type: "compare"; before: CallRef | null; after: CallRef }
  | { type: "text"; block: number; maxChars: number }
  | { type: "replay"; settings: ReplayOptions; row: number | null }
  | { type: "limit"; tokens: number | null }
  | { type: "tokenizer"; name: string | null };

interface Session {
  candidates: Candidate[];
  index: number;
  files: HostFile[];
  run: Run;
}

/** A pass over the files, and the part of the progress bar that it fills. */
interface Phase {
  label: string;
  from: number;
  to: number;
  over?: boolean;
}

const PROGRESS_INTERVAL_MS = 80;
const PREVIEW_BYTES = 8 << 20;

let session: Session | undefined;
let tokenizer: { name: string; files: TokenizerFiles } | undefined;
let config: Config | undefined;
let queue = Promise.resolve();

/** Commands take turns, so each sees what the one before it opened. */
export function receive(command: Command): void {
  queue = queue
    .then(() => handle(command))
    .catch((error: unknown) => emit("idle", JSON.stringify(messageOf(error))));
}

function emit(name: string, json: string): void {
  postMessage(`{"${name}":${json}}`);
}

function emitProgress(label: string, share: number): void {
  emit("progress", JSON.stringify({ label, share }));
}

async function handle(command: Command): Promise<void> {
  switch (command.type) {
    case "start":
      await Promise.all([loadEngine(), emitTokenizers()]);
      return;
    case "served":
      return show(await servedRuns(), 0);
    case "sample":
      return show([sampleRun()], 0);
    case "example":
      return show([await exampleRun()], 0);
    case "files":
      // The lab has the example itself.
      return postMessage(
        session!.candidates[session!.index]!.replay
          ? []
          : session!.files.map((file) => new File([bytesOf(file)], file.name)),
      );
    case "replay": {
      const { replayRun } = await import("./lib/replay.js");
      return emit(
        "replay",
        JSON.stringify([command.settings, command.row, await replayRun(session!.run, command.settings)]),
      );
    }
    case "open":
      return open(command.files);
    case "run":
      return show(session!.candidates, command.index);
    case "detail":
      return emit("detail", session!.run.detail(command.call.thread, command.call.number, true));
    case "compare":
      return compare(command.before, command.after);
    case "text":
      return emit("text", `[${command.block},${session!.run.text(command.block, command.maxChars)}]`);
    case "limit":
      return emit("overview", session!.run.overview(command.tokens));
    case "tokenizer":
      tokenizer =
        command.name === null
          ? undefined
          : { name: command.name, files: await tokenizers.load(command.name) };
      return recount();
    case "forgetTokenizers":
      await tokenizers.forgetAll();
      tokenizer = undefined;
      return recount();
  }
}

/** Without `before`, against the call whose prefix was lost, or else the call before. */
function compare(before: CallRef | null, after: CallRef): void {
  const { call, previous } = JSON.parse(session!.run.detail(after.thread, after.number, false)) as CallDetail;
  const against = before ?? call.cache?.break?.against ?? previous ?? after;
  const diff = session!.run.diff(JSON.stringify(against), JSON.stringify(after), true);
  emit("comparison", `{"before":${JSON.stringify(against)},"after":${JSON.stringify(call)},"diff":${diff}}`);
}

async function emitTokenizers(): Promise<void> {
  const saved = new Set([...(await tokenizers.savedNames()), ...(tokenizer ? [tokenizer.name] : [])]);
  emit("tokenizers", JSON.stringify({ saved: [...saved], active: tokenizer?.name ?? null }));
}

async function recount(): Promise<void> {
  await emitTokenizers();
  if (session) await show(session.candidates, session.index, session.files);
  else emit("idle", "null");
}

async function readConfig(file: File): Promise<Config> {
  const json = await file.text();
  (await loadEngine()).checkConfig(json);
  return JSON.parse(json) as Config;
}

async function open(files: Dropped[]): Promise<void> {
  emitProgress("Looking at the files", 0);
  const configFile = files.find(({ file }) => file.name === "ctxscope.json")?.file;
  if (configFile) config = await readConfig(configFile);
  const dropped = await tokenizers.adopt(files);
  if (!dropped && !configFile) return show(await droppedRuns(files), 0);
  tokenizer = dropped ?? tokenizer;
  // A model's folder holds other JSON files, which are no logs and no mistake.
  const others = files.filter(({ file }) => file !== configFile && !/^(tokenizer|vocab)/.test(file.name));
  const runs = await droppedRuns(others).catch(() => undefined);
  if (!runs) return recount();
  await emitTokenizers();
  return show(runs, 0);
}

/** Reports each pass over the files by how far its reads have come. */
function watched(files: HostFile[], phase: Phase): HostFile[] {
  const total = files.reduce((sum, file) => sum + file.size, 0);
  let [before, reported] = [0, performance.now()];
  return files.map((file) => {
    const start = (before += file.size) - file.size;
    const read = (offset: number, into: Uint8Array): void => {
      if (!phase.over && performance.now() - reported > PROGRESS_INTERVAL_MS) {
        reported = performance.now();
        emitProgress(phase.label, phase.from + ((phase.to - phase.from) * (start + offset)) / total);
      }
      file.read(offset, into);
    };
    return { name: file.name, size: file.size, read };
  });
}

/** A long log's first calls are drawn while the rest is read. */
async function previewStart(file: HostFile): Promise<void> {
  if (file.size < 4 * PREVIEW_BYTES) return;
  // A file that is one JSON value has no readable start, and the full import reports any real fault.
  const start = await importRun([{ ...file, size: PREVIEW_BYTES }], {}).catch(() => undefined);
  if (start) emit("preview", start.preview());
  start?.free();
}

/** The run that is open stays so unless the new one can be shown. */
async function show(candidates: Candidate[], index: number, loaded?: HostFile[]): Promise<void> {
  const phase: Phase = { label: "Reading the log", from: 0, to: 0.5 };
  emitProgress(phase.label, 0);
  const files = loaded ?? (await candidates[index]!.load());
  await previewStart(files[0]!);
  const run = await importRun(watched(files, phase), { tokenizer: tokenizer?.files, config });
  try {
    emit("preview", run.preview());
    Object.assign(phase, { label: "Counting tokens", from: 0.5, to: 1 });
    emitProgress(phase.label, phase.from);
    await countRun(run);
    phase.over = true;
    const overview = run.overview(null);
    const runs = candidates.map((candidate) => candidate.label);
    const { synthetic = false, problems = [], replay } = candidates[index]!;
    emit(
      "opened",
      JSON.stringify({ runs, index, synthetic, problems, replay, configured: config !== undefined }),
    );
    emit("overview", overview);
  } catch (error) {
    run.free();
    throw error;
  }
  session?.run.free();
  session = { candidates, index, files, run };
  if (candidates[index]!.pair) compare({ thread: "main", number: 1 }, { thread: "main", number: 2 });
}
