// A real Chromium, and a plain static host that sends no header but the content type.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import { chromium } from "playwright-core";
import { ROOT } from "./project.js";

export const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
};
const SUB_PATH = "/some/sub-path/";

export function launch(args = []) {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const candidates = [
    process.env.CHROMIUM,
    ...onPath,
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  ];
  const executablePath = candidates.find((path) => path && existsSync(path));
  if (!executablePath)
    throw new Error("The browser tests need Chromium. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args });
}

export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** `edit` may change or delay a file on its way out. */
export async function hostSite(edit = (_name, bytes) => bytes) {
  const requested = [];
  const { url, close } = await listen(async (request, response) => {
    const name = request.url.slice(SUB_PATH.length) || "index.html";
    const path = join(ROOT, "dist", name);
    requested.push(name);
    if (!request.url.startsWith(SUB_PATH) || !existsSync(path)) response.writeHead(404).end();
    else
      response
        .writeHead(200, { "content-type": TYPES[extname(name)] ?? "application/octet-stream" })
        .end(await edit(name, readFileSync(path)));
  });
  return { url: url + SUB_PATH, close, requested };
}

/** Drops files or folders from disk the way that the operating system does. */
export async function drop(page, ...files) {
  await page.locator("header").waitFor();
  const browserSide = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await browserSide.send("Input.dispatchDragEvent", {
      type,
      x: 300,
      y: 300,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}
