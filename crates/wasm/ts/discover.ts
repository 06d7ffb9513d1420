// Finds the files that make up a run.
import { loadEngine, type HostFile } from "./engine.js";
import { CtxscopeError } from "./errors.js";
import { diskFile, fileAt, statOf, type DiskFile } from "./files.js";
import { node } from "./platform.js";

export const LOG_NAME = /\.(jsonl?|ndjson|log)$/i;
const RUNS_LISTED = 5;

interface Grouping {
  runs: number[][];
  unreadable: [file: number, reason: string][];
}

/** Each run's own log, then its sub-agents'; the latest run first. Throws if there is none. */
export async function groupIntoRuns<File extends HostFile & { modified: number }>(
  files: File[],
): Promise<{ runs: File[][]; problems: string[] }> {
  const { runs, unreadable } = JSON.parse((await loadEngine()).groupIntoRuns(files, false)) as Grouping;
  if (runs.length === 0) {
    const first = unreadable[0]?.[1] ?? "There is no .jsonl or .json file.";
    throw new CtxscopeError(
      "unknownFormat",
      files.length > 1 ? `None of the ${files.length} files can be read. ${first}` : first,
    );
  }
  return {
    runs: runs
      .map((run) => run.map((index) => files[index]!))
      .sort((a, b) => b[0]!.modified - a[0]!.modified),
    // Other JSON files lie beside logs as a matter of course.
    problems: unreadable
      .filter(([index]) => files[index]!.name.endsWith(".jsonl"))
      .map(([, reason]) => reason),
  };
}

function logsIn(folder: string, recursive: boolean, wanted: RegExp): DiskFile[] {
  const { fs, path } = { fs: node("fs"), path: node("path") };
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  const entries = fs.readdirSync(folder, { recursive, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile() && wanted.test(entry.name))
    .map((entry) => path.join(entry.parentPath, entry.name));
  return paths.sort().map(diskFile);
}

/** The runs in a folder, or the one that a file holds. */
export async function runsAt(path: string): Promise<DiskFile[][]> {
  if (statOf(path).isDirectory()) return (await groupIntoRuns(logsIn(path, true, LOG_NAME))).runs;
  const named = diskFile(path);
  const { dir, name } = node("path").parse(named.path);
  // Where agents keep their sub-agents' logs. The files' own records say whose they are.
  const nested = logsIn(node("path").join(dir, name, "subagents"), true, /\.jsonl$/);
  const beside = logsIn(dir, false, /^(agent|rollout)-.*\.jsonl$/).filter((file) => file.path !== named.path);
  const files = [named, ...nested, ...beside];
  if (files.length === 1) return [files];
  const { runs } = JSON.parse((await loadEngine()).groupIntoRuns(files, true)) as Grouping;
  return [(runs.find((run) => run[0] === 0) ?? [0]).map((index) => files[index]!)];
}

/** The one run at a path. */
export async function runAt(path: string, withSubagents: boolean): Promise<HostFile[]> {
  const stats = statOf(path);
  if (!stats.isDirectory() && !(stats.isFile() && withSubagents)) return [await fileAt(path)];
  const runs = await runsAt(path);
  if (runs.length === 1) return runs[0]!;
  const latest = runs
    .slice(0, RUNS_LISTED)
    .map((run) => `\n  ${run[0]!.path}`)
    .join("");
  throw new CtxscopeError(
    "badInput",
    `${path} holds ${runs.length} runs. Name one; the latest are:${latest}`,
  );
}
