// Finds the files that make up a run.
import { loadEngine, type HostFile } from "./engine.js";
import { CtxscopeError, messageOf } from "./errors.js";
import { diskFile, fileAt, memoryFile, SKIPPED_FOLDERS, statOf } from "./files.js";
import { inPlace, type Located } from "./folder/located.js";
import { node } from "./platform.js";
import { unpacked } from "./unpack.js";

export const LOG_NAME = /\.(jsonl?|ndjson|log|har|traj|ya?ml)(\.gz)?$/i;
/** Other JSON and YAML files lie beside logs as a matter of course, and so does an index of saved requests. */
const SURELY_A_LOG = /(?<!(^|\/)index)\.(jsonl|ndjson|har|traj)(\.gz)?$/i;
const SAVED_REQUEST = /\.request\.json$/;
const MAX_FILES = 200_000;
const RUNS_LISTED = 5;
/** Of a packed file, to find out what it is. */
const PEEK_BYTES = 1 << 20;

type Near = Parameters<typeof inPlace>[0];
export type OnDisk = Located & { path: string };

/** Our own errors name their file already. */
function problemWith(name: string, error: unknown): string {
  return error instanceof CtxscopeError ? error.message : `${name} cannot be read: ${messageOf(error)}`;
}

export interface Found<File extends Located = Located> {
  /** Each run's own log, then its other files; the latest run first. */
  runs: File[][];
  /** Why other files cannot be read. */
  problems: string[];
}

async function grouped<File extends Near>(
  files: File[],
  firstIsRoot: boolean,
): Promise<{ runs: File[][]; unreadable: [File, string][] }> {
  if (files.length > MAX_FILES)
    throw new CtxscopeError(
      "tooLarge",
      `There are over ${MAX_FILES.toLocaleString("en")} files. Open a folder further down.`,
    );
  const [peeks, failures, partial]: [HostFile[], Map<number, string>, Set<number>] = [
    [],
    new Map(),
    new Set(),
  ];
  for (const [index, file] of files.entries()) {
    try {
      const whole = { ...inPlace(file), name: file.name };
      peeks.push(await unpacked(whole, PEEK_BYTES));
      if (peeks[index] !== whole && peeks[index]!.size >= PEEK_BYTES) partial.add(index);
    } catch (error) {
      failures.set(index, problemWith(file.name, error));
      peeks.push(memoryFile(file.name, []));
    }
  }
  const { runs, unreadable } = JSON.parse((await loadEngine()).groupIntoRuns(peeks, firstIsRoot)) as {
    runs: number[][];
    unreadable: [number, string][];
  };
  // The start of one large JSON value tells nothing.
  const untold = unreadable.flatMap(([index]) => (partial.has(index) ? [[index]] : []));
  return {
    runs: [...runs, ...untold].map((run) => run.map((index) => files[index]!)),
    unreadable: unreadable.flatMap(([index, reason]) =>
      partial.has(index) ? [] : [[files[index]!, failures.get(index) ?? reason]],
    ),
  };
}

/** Saved requests have random names, and no time inside. */
function inOrder<File extends Located>(files: File[]): File[] {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const time = (file: File): number => (SAVED_REQUEST.test(file.name) ? file.modified : 0);
  return files.toSorted((a, b) => time(a) - time(b) || compare(a.name, b.name));
}

/** Throws if there is no run. */
export async function groupIntoRuns<File extends Near>(files: File[]): Promise<Found<File>> {
  const { runs, unreadable } = await grouped(inOrder(files), false);
  if (runs.length === 0) {
    const first = unreadable[0]?.[1] ?? "There is no .jsonl, .json, .har, .traj or .yaml file.";
    throw new CtxscopeError(
      "unknownFormat",
      files.length > 1 ? `None of the ${files.length} files can be read. ${first}` : first,
    );
  }
  const isLoss = ([file, reason]: [File, string]): boolean =>
    SURELY_A_LOG.test(file.name) || /cut off|cannot be read|limit/.test(reason.slice(file.name.length));
  return {
    runs: runs.sort((a, b) => b[0]!.modified - a[0]!.modified),
    problems: unreadable.filter(isLoss).map(([, reason]) => reason),
  };
}

export function onDisk(path: string, name = node("path").basename(path)): OnDisk {
  const { size, mtimeMs } = statOf(path);
  return { name, size, modified: mtimeMs, path: node("path").resolve(path) };
}

/** Links to folders are not followed. What cannot be looked into goes to `problems`. */
function logsIn(
  folder: string,
  wanted: RegExp,
  depth: number,
  problems: string[] = [],
  within = "",
): OnDisk[] {
  const [fs, { join }] = [node("fs"), node("path")];
  const tried = (name: string, look: () => OnDisk[]): OnDisk[] => {
    try {
      return look();
    } catch (error) {
      problems.push(problemWith(name, error));
      return [];
    }
  };
  const logsOf = (entry: import("node:fs").Dirent): OnDisk[] => {
    const [path, name] = [join(folder, entry.name), within + entry.name];
    if (entry.isDirectory())
      return depth > 0 && !SKIPPED_FOLDERS.includes(entry.name)
        ? logsIn(path, wanted, depth - 1, problems, `${name}/`)
        : [];
    return wanted.test(entry.name)
      ? tried(name, () => (entry.isFile() || statOf(path).isFile() ? [onDisk(path, name)] : []))
      : [];
  };
  return tried(within, () => fs.readdirSync(folder, { withFileTypes: true }).flatMap(logsOf));
}

/** The runs in a folder, or the one that a file holds. `bodies` is the folder where Claude Code saved its requests. */
export async function runsAt(path: string, bodies?: string): Promise<Found<OnDisk>> {
  const problems: string[] = [];
  if (bodies !== undefined && !statOf(bodies).isDirectory())
    throw new CtxscopeError("badInput", `${bodies} is not a folder.`);
  const requests = bodies === undefined ? [] : inOrder(logsIn(bodies, SAVED_REQUEST, 0));
  if (statOf(path).isDirectory()) {
    const files = new Map(
      [...logsIn(path, LOG_NAME, Infinity, problems), ...requests].map((file) => [file.path, file]),
    );
    const found = await groupIntoRuns([...files.values()]);
    return { ...found, problems: [...problems, ...found.problems] };
  }
  const named = onDisk(path);
  const { dir, name } = node("path").parse(named.path.replace(/\.gz$/, ""));
  // Where agents keep their sub-agents' logs. The files' own records say whose they are.
  const nested = logsIn(node("path").join(dir, name, "subagents"), /\.jsonl(\.gz)?$/, Infinity);
  const beside = logsIn(dir, /^(agent|rollout)-.*\.jsonl$/, 0).filter((file) => file.path !== named.path);
  const files = [named, ...inOrder(nested), ...inOrder(beside), ...requests];
  const run = (files.length > 1 && (await grouped(files, true)).runs.find(([first]) => first === named)) || [
    named,
  ];
  if (bodies !== undefined && !run.some((file) => requests.includes(file)))
    throw new CtxscopeError("badInput", `${bodies} holds no .request.json file of this session.`);
  return { runs: [run], problems: [] };
}

/** Undefined for a pipe, or for a file that is wanted without its sub-agents. */
export function foundAt(
  path: string,
  withSubagents: boolean,
  bodies?: string,
): Promise<Found<OnDisk>> | undefined {
  const stats = statOf(path);
  return stats.isDirectory() || (stats.isFile() && withSubagents) ? runsAt(path, bodies) : undefined;
}

/** The one run at a path. */
export async function runAt(path: string, withSubagents: boolean, bodies?: string): Promise<HostFile[]> {
  const found = await foundAt(path, withSubagents, bodies);
  return found ? onlyRun(path, found) : [await fileAt(path)];
}

export function onlyRun(path: string, { runs }: Found<OnDisk>): HostFile[] {
  if (runs.length === 1) return runs[0]!.map((file) => diskFile(file.path));
  const latest = runs
    .slice(0, RUNS_LISTED)
    .map((run) => `\n  ${run[0]!.path}`)
    .join("");
  throw new CtxscopeError(
    "badInput",
    `${path} holds ${runs.length} runs. Name one; the latest are:${latest}`,
  );
}
