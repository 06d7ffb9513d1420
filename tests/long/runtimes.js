// The packed package in every runtime and bundler that the manual names, with no settings for it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import * as main from "ctxscope";
import * as adapter from "ctxscope/fetch";
import { launch, listen, TYPES } from "../support/browser.js";
import { ctxscope, folderWith, ROOT, sum } from "../support/project.js";
import { installed, probe, PROBE, run } from "../support/tarball.js";

const TOOLS =
  "bun@1.5.0 deno@2.9.6 node@22.24.0 vite@8.4.6 webpack@5.114.5 webpack-cli@7.3.4 next@16.5.3 react@19.3.1 react-dom@19.3.1 wrangler@4.86.0";
const { folder } = installed(TOOLS.split(" "));
const expected = await probe(main, adapter);
const bin = (name) => join(folder, "node_modules/.bin", name);
/** Some of the tools need Node 22, which is among them. */
const env = {
  PATH: `${bin("")}:${process.env.PATH}`,
  NEXT_TELEMETRY_DISABLED: "1",
  WRANGLER_SEND_METRICS: "false",
  DENO_NO_UPDATE_CHECK: "1",
};
const tool = (name, args, cwd = folder) => run(cwd, bin(name), args, env).trim();

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

write({
  "print.js": 'import { answer } from "./probe.js"; answer().then(console.log);',
  "show.js":
    'import { answer } from "./probe.js"; answer().catch(String).then((text) => (document.body.innerHTML = `<output>${text}</output>`));',
  "index.html": '<body><script type="module" src="/show.js"></script>',
});

async function shownAt(url) {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.goto(url);
    return await page.locator("output").textContent({ timeout: 90_000 });
  } finally {
    await browser.close();
  }
}

async function shownFrom(t, output) {
  const site = await listen(({ url }, response) => {
    const path = join(folder, output, url);
    if (existsSync(path))
      response.writeHead(200, { "content-type": TYPES[extname(url)] }).end(readFileSync(path));
    else response.writeHead(404).end();
  });
  t.after(site.close);
  return shownAt(`${site.url}/index.html`);
}

async function started(t, name, args, cwd = folder) {
  const { url, close } = await listen(() => {});
  close();
  const server = spawn(bin(name), args(new URL(url).port), {
    cwd,
    env: { ...process.env, ...env },
    stdio: "ignore",
    detached: true,
  });
  t.after(() => process.kill(-server.pid));
  while (!(await fetch(url).catch(() => false))) {
    assert.equal(server.exitCode, null);
    await sleep(300);
  }
  return url;
}

/** As when a bundle is deployed without the packages that it was made from. */
async function withoutThePackage(work) {
  const home = join(folder, "node_modules/ctxscope");
  renameSync(home, `${home}-away`);
  try {
    return await work();
  } finally {
    renameSync(`${home}-away`, home);
  }
}

test("Node 22", () => assert.equal(tool("node", ["print.js"]), expected));
test("Bun", () => assert.equal(tool("bun", ["print.js"]), expected));
test("Deno", () => assert.equal(tool("deno", ["run", "--allow-read", "print.js"]), expected));

test("Vite, built and in development", async (t) => {
  tool("vite", ["build"]);
  assert.equal(await shownFrom(t, "dist"), expected);
  assert.equal(
    await shownAt(await started(t, "vite", (port) => ["--host", "127.0.0.1", "--port", port])),
    expected,
  );
});

test("webpack, for a browser and for Node", async (t) => {
  tool("webpack", ["./show.js", "--mode", "production", "-o", "for-web"]);
  write({ "for-web/index.html": '<meta charset="utf-8"><body><script src="/main.js"></script>' });
  assert.equal(await shownFrom(t, "for-web"), expected);
  tool("webpack", ["./print.js", "--mode", "production", "--target", "node", "-o", "for-node"]);
  write({ "for-node/package.json": "{}" });
  assert.equal(await withoutThePackage(() => tool("node", ["for-node/main.js"])), expected);
});

test("Next.js, in a route and in a client component", async (t) => {
  write({
    "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;",
    "app/api/route.js":
      'import { answer } from "../../probe.js"; export const POST = async () => new Response(await answer());',
    "app/page.js": `"use client"; import { useEffect, useState } from "react"; import { answer } from "../probe.js";
      export default function Page() {
        const [text, show] = useState(); useEffect(() => void answer().catch(String).then(show), []);
        return text && <output>{text}</output>;
      }`,
  });
  tool("next", ["build"]);
  await withoutThePackage(async () => {
    const url = await started(t, "next", (port) => ["start", "--hostname", "127.0.0.1", "--port", port]);
    assert.equal(await (await fetch(`${url}/api`, { method: "POST" })).text(), expected);
    assert.equal(await shownAt(url), expected);
  });
});

test("workerd, as wrangler bundles for it", async (t) => {
  write({
    "worker.js":
      'import { answer } from "./probe.js"; export default { fetch: async () => new Response(await answer()) };',
  });
  tool("wrangler", [
    "deploy",
    "worker.js",
    "--name",
    "probe",
    "--compatibility-date",
    "2026-04-01",
    "--dry-run",
    "--outdir",
    "for-workerd",
  ]);
  const names = [
    "worker.js",
    ...readdirSync(join(folder, "for-workerd")).filter((name) => name.endsWith(".wasm")),
  ];
  const modules = names.map(
    (name) => `(name = "${name}", ${name.endsWith(".wasm") ? "wasm" : "esModule"} = embed "${name}")`,
  );
  t.diagnostic(
    `${(sum(names.map((name) => gzipSync(readFileSync(join(folder, "for-workerd", name))).length)) / 1e6).toFixed(2)} MB gzipped`,
  );
  write({
    "for-workerd/config.capnp": `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (sockets = [(name = "http", http = (), service = "main")],
        services = [(name = "main", worker = (modules = [${modules}], compatibilityDate = "2026-04-01"))]);`,
  });
  const url = await started(t, "workerd", (port) => [
    "serve",
    "for-workerd/config.capnp",
    "--socket-addr",
    `http=127.0.0.1:${port}`,
  ]);
  assert.equal(await (await fetch(url)).text(), expected);
});

test("an install from git builds all but the engine for local models, and says how to get that", async () => {
  const project = folderWith({
    "package.json": '{"type": "module"}',
    "probe.js": PROBE,
    "model/config.json": "{}",
    "model/tokenizer.json": "{}",
    "model/model.safetensors": "",
  });
  run(project, "npm", ["install", `git+file://${ROOT}`]);
  assert.equal(
    run(project, process.execPath, [
      "-e",
      'import("./probe.js").then(({ answer }) => answer()).then(console.log)',
    ]).trim(),
    expected,
  );
  const home = join(project, "node_modules/ctxscope/dist");
  assert.deepEqual(
    ["viewer_bg.wasm", "lab-model_bg.wasm"].map((name) => existsSync(join(home, name))),
    [true, false],
  );
  assert.match(
    ctxscope(["recall", "--model", join(project, "model")], "", join(home, "lib/cli/main.js")).stderr,
    /cargo xtask build/,
  );
});
