// Runs the engine off the page's thread. `src/engine.rs` is the other side of these messages.
import type { Dropped } from "./browser.js";
import { droppedRuns, exampleRun, sampleRun, servedRuns, type Candidate, type Offer } from "./candidates.js";
import { emit, emitProgress } from "./events.js";
import { loadEngine, type HostFile, type Run } from "./lib/engine.js";
import { messageOf, translated } from "./lib/errors.js";
import { bytesOf } from "./lib/files.js";
import type { CallDetail, CallRef, Config } from "./lib/generated/types.js";
import type { TokenizerFiles } from "./lib/open-model.js";
import type { ReplayOptions } from "./lib/replay.js";
import type { ModelOptions } from "./lib/run.js";
import { readFolder, readRun } from "./reading.js";
import * as tokenizers from "./tokenizers.js";

export type Command =
  | { type: "start" | "follow" | "sample" | "example" | "files" | "forgetTokenizers" }
  | { type: "served"; run: number | null }
  | { type: "open"; files: Dropped[] }
  | { type: "search"; text: string }
  | { type: "html"; withText: boolean }
  | { type: "image"; thread: number }
  | { type: "run"; index: number }
  | { type: "detail"; call: CallRef }
  | { type: "compare"; before: CallRef | null; after: CallRef }
  | { type: "text"; block: number; maxChars: number }
  | { type: "replay"; settings: ReplayOptions; row: number | null }
  | { type: "limit"; tokens: number | null }
  | { type: "tokenizer"; name: string | null };

/** Besides events, which are JSON: the open run's files for the lab, or something to save. */
export type Reply = string | { files: File[] } | { download: [name: string, text: string] };

interface Session {
  candidate: Candidate;
  index: number;
  files: HostFile[];
  run: Run;
  limit: number | null;
}

/** A growing log is looked at again after this, or after four times as long as reading it took. */
const FOLLOW_INTERVAL_MS = 1_000;

/** Of one kind of block in a call. More than this would slow the page. */
const MOST_ROWS = 500;

let offer: Offer | undefined;
let session: Session | undefined;
let surveying: AbortController | undefined;
let following: ReturnType<typeof setTimeout> | undefined;
let tokenizer: { name: string; files: TokenizerFiles } | undefined;
let config: Config | undefined;
let queue = Promise.resolve();

/** Commands take turns, so each sees what the one before it opened. */
export function receive(command: Command): void {
  queue = queue
    .then(() => handle(command))
    .catch((error: unknown) => emit("idle", JSON.stringify(messageOf(translated(error)))));
}

const reply = (message: Reply): void => postMessage(message);
const options = (): ModelOptions => ({ tokenizer: tokenizer?.files, config });

async function handle(command: Command): Promise<void> {
  switch (command.type) {
    case "start":
      await Promise.all([loadEngine(), emitTokenizers()]);
      return;
    case "served":
      return present(await servedRuns(), command.run);
    case "follow":
      return follow();
    case "search":
      return emit("search", `[${JSON.stringify(command.text)},${session!.run.search(command.text, true)}]`);
    case "html":
      return reply({ download: ["ctxscope-report.html", session!.run.html(command.withText)] });
    case "image":
      return reply({ download: ["ctxscope-chart.svg", session!.run.chart(command.thread)] });
    case "sample":
      return present(sampleRun());
    case "example":
      return present(await exampleRun());
    case "files":
      // The lab has the example itself.
      return reply({
        files: session!.candidate.replay
          ? []
          : session!.files.map((file) => new File([bytesOf(file)], file.name)),
      });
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
      return show(offer!, command.index);
    case "detail":
      return emit("detail", session!.run.detail(command.call.thread, command.call.number, true, MOST_ROWS));
    case "compare":
      return compare(command.before, command.after);
    case "text":
      return emit("text", `[${command.block},${session!.run.text(command.block, command.maxChars)}]`);
    case "limit":
      return emit("overview", session!.run.overview((session!.limit = command.tokens)));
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
  const { call, previous } = JSON.parse(
    session!.run.detail(after.thread, after.number, false, 0),
  ) as CallDetail;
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
  if (offer && offer.candidates.length > 1) survey(offer);
  if (session) await show(offer!, session.index, session.files);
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
  if (!dropped && !configFile) return present(await droppedRuns(files));
  tokenizer = dropped ?? tokenizer;
  // A model's folder holds other JSON files, which are no logs and no mistake.
  const others = files.filter(({ file }) => file !== configFile && !/^(tokenizer|vocab)/.test(file.name));
  const runs = await droppedRuns(others).catch(() => undefined);
  if (!runs) return recount();
  await emitTokenizers();
  return present(runs);
}

/** Several runs are listed, and one is opened. */
async function present(found: Offer, run: number | null = null): Promise<void> {
  if (found.candidates.length === 1) return show(found, 0);
  session?.run.free();
  [offer, session] = [found, undefined];
  emit("listing", String(found.candidates.length));
  survey(found);
  if (run !== null && found.candidates[run]) await show(found, run);
}

/** It goes on beside later commands. */
function survey(found: Offer): void {
  surveying?.abort();
  const { signal } = (surveying = new AbortController());
  readFolder(found, options(), signal).catch(
    (error: unknown) => signal.aborted || emit("idle", JSON.stringify(messageOf(error))),
  );
}

/** The run that is open stays so unless the new one can be shown. */
async function show(found: Offer, index: number, loaded?: HostFile[]): Promise<void> {
  emitProgress("Reading the log", 0);
  const [candidate, isListed] = [found.candidates[index]!, found.candidates.length > 1];
  const files = loaded ?? (await candidate.load());
  const run = await readRun(files, options());
  if (!isListed) surveying?.abort();
  session?.run.free();
  [offer, session] = [found, { candidate, index, files, run, limit: null }];
  const { label, synthetic = false, replay, pair, refresh } = candidate;
  const problems = isListed ? [] : found.problems;
  emit(
    "opened",
    JSON.stringify({
      label,
      index: isListed ? index : null,
      synthetic,
      problems,
      replay,
      configured: config !== undefined,
      followed: !!refresh,
    }),
  );
  emit("overview", run.overview(null));
  if (pair) compare({ thread: "main", number: 1 }, { thread: "main", number: 2 });
  followIn(FOLLOW_INTERVAL_MS);
}

function followIn(milliseconds: number): void {
  clearTimeout(following);
  if (session?.candidate.refresh) following = setTimeout(() => receive({ type: "follow" }), milliseconds);
}

async function follow(): Promise<void> {
  const start = performance.now();
  // The server may have stopped, or a file be half written. What is shown then stays.
  const files = await session?.candidate.refresh?.().catch(() => undefined);
  const run = files && (await readRun(files, options(), true).catch(() => undefined));
  if (session && files && run) {
    session.run.free();
    Object.assign(session, { files, run });
    emit("grown", run.overview(session.limit));
  }
  followIn(Math.max(FOLLOW_INTERVAL_MS, 4 * (performance.now() - start)));
}
