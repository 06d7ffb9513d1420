// Serves the viewer, and the files named on the command line, to this machine only.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { runsAt } from "../discover.js";
import type { HostFile } from "../engine.js";
import { statOf } from "../files.js";
import { inputAt, onePath, wholeNumber } from "./arguments.js";

/** How `served/runs.json` lists each run's files. A file's bytes are at `served/<run>/<file>`, by index. */
export interface ServedFile {
  name: string;
  size: number;
  modified: number;
}

const SITE = new URL("../../", import.meta.url);
/** A browser keeps the lab's models and results for one port only. */
const USUAL_PORT = 7425;
const CHUNK_BYTES = 1 << 20;
const CONTENT_TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export async function main(args: string[]): Promise<void> {
  const options = { port: { type: "string" }, "no-open": { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const runs = positionals.length === 0 ? [] : await runsOf(onePath(positionals));
  // Other users of the machine and other sites can reach a loopback port, but cannot guess this.
  const base = runs.length === 0 ? "/" : `/${randomBytes(16).toString("hex")}/`;
  const routes = routesFor(runs);

  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0] ?? "";
    const route = path.startsWith(base) ? routes.get(path.slice(base.length) || "index.html") : undefined;
    response.setHeader("x-content-type-options", "nosniff");
    if (!route) response.writeHead(404).end("Not found");
    else
      Promise.resolve(response)
        .then(route)
        .catch(() => response.destroy());
  });
  const listen = (port: number): Promise<unknown> => once(server.listen(port, "127.0.0.1"), "listening");
  const port = await wholeNumber("port", values.port);
  await (port === undefined ? listen(USUAL_PORT).catch(() => listen(0)) : listen(port));

  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}${base}${runs.length ? "?served" : ""}`;
  console.log(`The viewer is at ${address}\nPress Ctrl+C to stop.`);
  if (!values["no-open"] && process.stdout.isTTY) openBrowser(address);
}

async function runsOf(path: string): Promise<HostFile[][]> {
  const stats = path === "-" ? undefined : statOf(path);
  return stats?.isFile() || stats?.isDirectory() ? runsAt(path) : [[await inputAt(path)]];
}

type Route = (response: ServerResponse) => unknown;

/** Everything that can be asked for is listed here, so no request names a path on disk. */
function routesFor(runs: HostFile[][]): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const found of readdirSync(SITE, { recursive: true, encoding: "utf8" })) {
    const name = found.replaceAll("\\", "/");
    const headers = { "content-type": CONTENT_TYPES[extname(name)] ?? "application/octet-stream" };
    routes.set(name, (response) => response.writeHead(200, headers).end(readFileSync(new URL(name, SITE))));
  }
  const privately = { "content-type": "application/octet-stream", "cache-control": "no-store" };
  const describe = (file: HostFile): ServedFile => ({
    name: file.name,
    size: file.size,
    modified: "modified" in file ? Number(file.modified) : Date.now(),
  });
  routes.set("served/runs.json", (response) =>
    response.writeHead(200, privately).end(JSON.stringify(runs.map((run) => run.map(describe)))),
  );
  for (const [runIndex, run] of runs.entries()) {
    for (const [fileIndex, file] of run.entries()) {
      routes.set(`served/${runIndex}/${fileIndex}`, (response) =>
        pipeline(Readable.from(chunksOf(file)), response.writeHead(200, privately)),
      );
    }
  }
  return routes;
}

function* chunksOf(file: HostFile): Generator<Uint8Array> {
  for (let offset = 0; offset < file.size; offset += CHUNK_BYTES) {
    const chunk = new Uint8Array(Math.min(CHUNK_BYTES, file.size - offset));
    file.read(offset, chunk);
    yield chunk;
  }
}

function openBrowser(address: string): void {
  const openers: Record<string, string[]> = {
    darwin: ["open"],
    win32: ["rundll32", "url.dll,FileProtocolHandler"],
  };
  const [program, ...args] = openers[process.platform] ?? ["xdg-open"];
  // Without an opener, the printed address is enough.
  spawn(program!, [...args, address], { stdio: "ignore", detached: true })
    .on("error", () => undefined)
    .unref();
}
