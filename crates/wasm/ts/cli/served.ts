// The files that `view` offers to the page, which may still be growing.
import { createReadStream } from "node:fs";
import type { ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { foundAt, onDisk, runsAt, type OnDisk } from "../discover.js";
import type { HostFile } from "../engine.js";
import { chunksOf } from "../files.js";
import { inputAt } from "./arguments.js";

/** A file's bytes are at `served/<run>/<file>`, by index. `?from=` leaves out its start. */
export interface ServedFile {
  name: string;
  size: number;
  modified: number;
}

/** At `served/runs.json`. One run's files as they are now are at `served/<run>/files.json`. */
export interface Served {
  runs: ServedFile[][];
  problems: string[];
}

export type Route = (response: ServerResponse, query: URLSearchParams) => unknown;

const PRIVATELY = { "content-type": "application/octet-stream", "cache-control": "no-store" };
const described = ({ name, size, modified }: ServedFile): ServedFile => ({ name, size, modified });
const asJson = (response: ServerResponse, value: unknown): unknown =>
  response.writeHead(200, PRIVATELY).end(JSON.stringify(value));

/** A sub-agent's log may have been begun since. */
async function afresh(run: OnDisk[]): Promise<OnDisk[]> {
  const found = run.every(({ name }) => name.endsWith(".jsonl")) ? (await runsAt(run[0]!.path)).runs[0]! : [];
  const known = new Set(run.map(({ path }) => path));
  return [
    ...run.map(({ path, name }) => onDisk(path, name)),
    ...found.filter(({ path }) => !known.has(path)),
  ];
}

/** Finds the route for what follows `served/`. Files are asked for by index, so no request names a path on disk. */
export async function servedAt(
  path: string,
  bodies: string | undefined,
): Promise<(name: string) => Route | undefined> {
  const found = path === "-" ? undefined : await foundAt(path, true, bodies);
  if (!found) return servedOnce(await inputAt(path));
  const { runs, problems } = found;
  return (name) => {
    if (name === "runs.json")
      return (response) => asJson(response, { runs: runs.map((run) => run.map(described)), problems });
    const [, index = -1, part] = /^(\d+)\/(files\.json|\d+)$/.exec(name) ?? [];
    const run = runs[Number(index)];
    if (run && part === "files.json")
      return async (response) => asJson(response, (runs[Number(index)] = await afresh(run)).map(described));
    const file = run?.[Number(part)];
    return (
      file &&
      ((response, query) =>
        pipeline(
          createReadStream(file.path, { start: Number(query.get("from")), highWaterMark: 1 << 20 }),
          response.writeHead(200, PRIVATELY),
        ))
    );
  };
}

/** For a pipe, which has been read to its end. */
function servedOnce(file: HostFile): (name: string) => Route | undefined {
  const files = [described({ ...file, modified: Date.now() })];
  const routes = new Map<string, Route>([
    ["runs.json", (response) => asJson(response, { runs: [files], problems: [] })],
    ["0/files.json", (response) => asJson(response, files)],
    [
      "0/0",
      (response) => pipeline(Readable.from(chunksOf(file, 1 << 20)), response.writeHead(200, PRIVATELY)),
    ],
  ]);
  return (name) => routes.get(name);
}
