import assert from "node:assert/strict";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import * as main from "ctxscope";
import * as adapter from "ctxscope/fetch";
import { launch, listen, TYPES } from "./support/browser.js";
import { ROOT } from "./support/project.js";
import { installed, probe, run } from "./support/tarball.js";

const { folder, packed, tarball } = installed();
const expected = await probe(main, adapter);
const bin = (name) => join(ROOT, "node_modules/.bin", name);
const node = (...args) => run(folder, process.execPath, args).trim();

test("the tarball has the library, the viewer and the lab in under 20 MB, the program in under 12, and runs no script", (t) => {
  const paths = packed.files.map(({ path }) => path);
  // When published, the program is a package of its own.
  const program = gzipSync(
    readFileSync(
      join(
        ROOT,
        paths.find((path) => path.startsWith("dist/native/")),
      ),
    ),
  ).length;
  t.diagnostic(`${(packed.size / 1e6).toFixed(1)} MB, of which the program is ${(program / 1e6).toFixed(1)}`);
  assert.ok(packed.size - program < 20e6);
  assert.ok(program < 12e6);
  for (const path of ["lib/index.js", "lib/cli/main.js", "index.html", "lab.html", "lab-model_bg.wasm"])
    assert.ok(paths.includes(`dist/${path}`), path);
  assert.ok(!readFileSync(join(folder, "package-lock.json"), "utf8").includes("hasInstallScript"));
  assert.match(run(folder, "npx", ["--no", "ctxscope", "replay", "--example"]), /40-turn example/);
});

test("publint and arethetypeswrong find nothing", () => {
  run(ROOT, bin("publint"), ["run", tarball, "--strict"]);
  run(ROOT, bin("attw"), [tarball]);
});

test("it works by import and by require", () => {
  assert.equal(node("-e", 'import("./probe.js").then(({ answer }) => answer()).then(console.log)'), expected);
  assert.equal(
    node("-e", `(${probe})(require("ctxscope"), require("ctxscope/fetch")).then(console.log)`),
    expected,
  );
});

test("it works in a plain module script", async (t) => {
  const imports = {
    ctxscope: "/node_modules/ctxscope/dist/lib/index.js",
    "ctxscope/fetch": "/node_modules/ctxscope/dist/lib/adapters/fetch.js",
  };
  writeFileSync(
    join(folder, "index.html"),
    `<link rel="icon" href="data:,"><script type="importmap">${JSON.stringify({ imports })}</script>`,
  );
  const site = await listen(({ url }, response) =>
    response
      .writeHead(200, { "content-type": TYPES[extname(url)] ?? "application/octet-stream" })
      .end(readFileSync(join(folder, url))),
  );
  const browser = await launch();
  t.after(() => Promise.all([browser.close(), site.close()]));
  const page = await browser.newPage();
  await page.goto(`${site.url}/index.html`);
  assert.equal(await page.evaluate(async () => (await import("/probe.js")).answer()), expected);
});

test("its types compile on their own, and go into the SDKs without a cast", () => {
  const compile = (name, code, ...flags) => {
    writeFileSync(join(folder, name), code);
    node(bin("tsc"), "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", ...flags, name);
  };
  for (const name of ["own.mts", "own.cts"])
    compile(name, 'export * from "ctxscope"; export * from "ctxscope/fetch";');
  for (const name of ["@anthropic-ai", "@google", "@langchain", "ai", "langchain", "openai"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  compile("sdks.mts", readFileSync(join(ROOT, "tests/support/typed-use.mts"), "utf8"), "--skipLibCheck");
});
