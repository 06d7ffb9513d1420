// Serves the viewer, and the files named on the command line, to this machine only.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { parseArgs } from "node:util";
import { onePath, wholeNumber } from "./arguments.js";
import { servedAt, type Route } from "./served.js";

const SITE = new URL("../../", import.meta.url);
/** A browser keeps the lab's models and results for one port only. */
const USUAL_PORT = 7425;
const CONTENT_TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export async function main(args: string[]): Promise<void> {
  const options = {
    port: { type: "string" },
    "no-open": { type: "boolean" },
    bodies: { type: "string" },
  } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const served = positionals.length === 0 ? undefined : await servedAt(onePath(positionals), values.bodies);
  // Other users of the machine can reach a loopback port, but cannot guess this.
  const base = served ? `/${randomBytes(16).toString("hex")}/` : "/";
  const site = siteRoutes();

  const server = createServer((request, response) => {
    const [path = "", query] = request.url!.split("?");
    const name = path.startsWith(base) ? path.slice(base.length) || "index.html" : "";
    const route = name.startsWith("served/") ? served?.(name.slice("served/".length)) : site.get(name);
    response
      .setHeader("x-content-type-options", "nosniff")
      .setHeader("cross-origin-resource-policy", "same-origin");
    if (!isFromHere(request)) response.writeHead(403).end("Only this machine's own address is served.");
    else if (!route) response.writeHead(404).end("Not found");
    else (async () => route(response, new URLSearchParams(query)))().catch(() => response.destroy());
  });
  const listen = (port: number): Promise<unknown> => once(server.listen(port, "127.0.0.1"), "listening");
  const port = await wholeNumber("port", values.port);
  await (port === undefined ? listen(USUAL_PORT).catch(() => listen(0)) : listen(port));

  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}${base}${served ? "?served" : ""}`;
  console.log(`The viewer is at ${address}\nPress Ctrl+C to stop.`);
  if (!values["no-open"] && process.stdout.isTTY) openBrowser(address);
}

/** Another site can point its own name at this machine, or send requests here. A tunnel may change the port. */
function isFromHere({ headers: { host = "", origin } }: IncomingMessage): boolean {
  return (
    /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`)
  );
}

function siteRoutes(): Map<string, Route> {
  const names = readdirSync(SITE, { recursive: true, encoding: "utf8" }).map((name) =>
    name.replaceAll("\\", "/"),
  );
  const route =
    (name: string): Route =>
    (response) =>
      response
        .writeHead(200, { "content-type": CONTENT_TYPES[extname(name)] ?? "application/octet-stream" })
        .end(readFileSync(new URL(name, SITE)));
  return new Map(names.map((name) => [name, route(name)]));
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
