import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { hostSite, launch } from "./support/browser.js";
import { choose, downloaded, openPage, press, shows } from "./support/page.js";
import { folderWith, ROOT } from "./support/project.js";
import { hub, provider } from "./support/servers.js";
import { tinyModel } from "./support/tiny-model.js";

const KEY = "sk-test-0123456789abcdef";
const SAVED_RUN = join(ROOT, "tests/saved/recall-v1.json");
const { files } = tinyModel();
let browser, site;
before(async () => ([browser, site] = await Promise.all([launch(["--enable-unsafe-webgpu"]), hostSite()])));
after(() => Promise.all([browser.close(), site.close()]));

const open = (t, name = "lab.html") => openPage(t, browser, site.url + name);
const finished = (page, trials) =>
  shows(page, "h2", `${trials} of ${trials} trials`).then(() =>
    page.locator(".loading").waitFor({ state: "detached" }),
  );

async function fill(page, fields) {
  for (const [name, value] of Object.entries(fields))
    await page.getByLabel(new RegExp(`^${name}`)).fill(value);
}

async function give(page, button, path) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, button)]);
  await chooser.setFiles(path);
}

const exported = (page, kind) => downloaded(page, () => press(page, kind));

const stored = (page) =>
  page.evaluate(async () => {
    const runs = await (await caches.open("ctxscope-recall-v1")).matchAll();
    return JSON.stringify([
      await Promise.all(runs.map((run) => run.text())),
      localStorage,
      sessionStorage,
      await indexedDB.databases(),
    ]);
  });

async function until(isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    assert.ok(tries < 300, `never so: ${isSo}`);
    await sleep(100);
  }
}

async function useEndpoint(t, page, intercept) {
  const server = await provider(intercept);
  t.after(server.close);
  await choose(page, "Model", "An OpenAI-compatible endpoint");
  await fill(page, { Address: server.url, "Model name": "local", "API key": KEY });
  return server;
}

async function useHub(t, page) {
  const server = await hub(files);
  t.after(server.close);
  await choose(page, "Model", "Another from the hub");
  await fill(page, { "Hub ID": "some/model", "Hub or mirror": server.url, Records: "3", Trials: "1" });
  return server;
}

test("a hub model is downloaded after its size is shown, kept, and cleared", async (t) => {
  const page = await open(t);
  const server = await useHub(t, page);
  assert.ok(!site.requested.some((name) => name.includes("lab-model")));
  server.cut = "model.safetensors";
  await press(page, "Run");
  await shows(page, ".loading", "is a download of 1 MB");
  assert.deepEqual(server.downloads, ["config.json"]);
  await press(page, "Download");
  await shows(page, ".alert", "interrupted");

  [server.cut, server.downloads] = [undefined, []];
  await press(page, "Run");
  await press(page, "Download");
  await finished(page, 5);
  assert.deepEqual(server.downloads, ["model.safetensors"]);
  await shows(page, ".figure", "some/model · 01234567 · CPU · f32 · answers begun for it");
  assert.ok(site.requested.includes("lab-model_bg.wasm"));

  await page.reload();
  await finished(page, 5);
  await press(page, "Clear them");
  await page.getByText("of models are saved").waitFor({ state: "detached" });
  await finished(page, 5);
});

test("a model and a run that the first version kept in the browser are still there", async (t) => {
  const page = await open(t);
  const server = await useHub(t, page);
  const { "config.json": config, ...others } = files;
  const sizes = Object.fromEntries(Object.entries(others).map(([name, content]) => [name, content.length]));
  const model = {
    ...others,
    "ctxscope-manifest.json": JSON.stringify({ version: 1, revision: null, config, sizes }),
  };
  const entries = [
    ["ctxscope-recall-v1", "2027-01-02T10%3A01%3A48.728Z", readFileSync(SAVED_RUN)],
    ...Object.entries(model).map(([name, content]) => [
      "ctxscope-models-v1",
      `some%2Fmodel%2F${name}`,
      content,
    ]),
  ];
  for (const [cache, key, content] of entries)
    await page.evaluate(
      async ([name, path, bytes]) =>
        (await caches.open(name)).put(
          `https://ctxscope.invalid/${path}`,
          new Response(Uint8Array.from(bytes)),
        ),
      [cache, key, [...Buffer.from(content)]],
    );
  await press(page, "Run");
  await finished(page, 5);
  assert.deepEqual(server.downloads, []);

  await page.reload();
  await page.locator(".runs li", { hasText: "2027-01-02 10:01" }).getByText("Delete").click();
  await until(async () => !(await stored(page)).includes("2027-01-02T10:01:48.728Z"));
  assert.match(await stored(page), /some\/model/);
});

test("without the engine for local models, the lab says so before any download", async (t) => {
  const bare = await hostSite((name, bytes) => (name.startsWith("lab-model") ? "Not found" : bytes));
  t.after(bare.close);
  const page = await openPage(t, browser, `${bare.url}lab.html`);
  const server = await useHub(t, page);
  await press(page, "Run");
  await shows(page, ".alert", "built without the engine for local models");
  assert.deepEqual(server.downloads, ["config.json"]);
});

test("the page's policy binds its worker", async (t) => {
  const forbidding = (name, bytes) =>
    name === "lab.html" ? String(bytes).replace(" https: http:", "") : bytes;
  const strict = await hostSite(forbidding);
  t.after(strict.close);
  const page = await openPage(t, browser, `${strict.url}lab.html`);
  const server = await useHub(t, page);
  await press(page, "Run");
  await shows(page, ".alert", "The hub cannot be reached");
  assert.deepEqual(server.downloads, []);
});

test("a full quota is named", async (t) => {
  const page = await open(t);
  await useHub(t, page);
  const browserSide = await page.context().newCDPSession(page);
  await browserSide.send("Storage.overrideQuotaForOrigin", {
    origin: new URL(site.url).origin,
    quotaSize: 20_000,
  });
  await press(page, "Run");
  await press(page, "Download");
  await shows(page, ".alert", "no room to store it");
});

test("a folder gives the same answers on WebGPU, when that is forced, as on the CPU", async (t) => {
  const page = await open(t);
  await choose(page, "Model", "A folder on this machine");
  await give(page, "Choose the folder", folderWith(files));
  await fill(page, { Records: "2", Depths: "1", Trials: "1" });
  // A software adapter is slow to compile.
  page.setDefaultTimeout(240_000);
  const runs = [];
  for (const device of ["Always the CPU", "Always WebGPU"]) {
    await choose(page, "Runs on", device);
    await press(page, "Run");
    const figure = page.locator(".figure", { hasText: device.split(" ").at(-1) });
    // On a busy machine the forecast is long enough to need a yes.
    const yes = page.getByRole("button", { name: "Start" });
    await figure.or(yes).waitFor();
    if (await yes.isVisible()) await yes.click();
    await figure.waitFor();
    await finished(page, 3);
    runs.push(JSON.parse(await exported(page, "JSON")));
  }
  assert.deepEqual(...runs.map(({ results }) => results.map(({ tokens }) => tokens)));
  await page.getByLabel("Overlay").check();
  await shows(page, ".figure", /WebGPU.*CPU/);
});

test("an endpoint's run can be paused, stopped, and finished after a reload", async (t) => {
  const page = await open(t);
  const { promise: held, release } = gate();
  const server = await useEndpoint(t, page, (_, number) => (number > 6 ? held : undefined));
  await press(page, "Run");
  await shows(page, ".loading", "This sends 40 calls");
  assert.equal(server.calls.length, 0);
  await press(page, "Send");
  await shows(page, "h2", "6 of 40 trials");
  await press(page, "Pause");
  release();
  await shows(page, ".loading", "Paused at 8 of 40");
  await press(page, "Stop");
  await page.locator(".loading").waitFor({ state: "detached" });
  assert.equal(server.calls.length, 8);

  await page.reload();
  await choose(page, "Model", "An OpenAI-compatible endpoint");
  assert.equal(await page.getByLabel("API key").inputValue(), "");
  await fill(page, { Address: server.url, "Model name": "local", "API key": KEY });
  await press(page, "Go on");
  await press(page, "Send");
  await finished(page, 40);
  assert.equal(new Set(server.calls.map(({ body }) => JSON.stringify(body))).size, 40);
  assert.ok(!(await stored(page)).includes(KEY));

  await page.locator(".figure .mark circle").nth(1).click();
  await shows(page, "dialog", /50% deep.*another value, from 1 line after/);
  await press(page, "Close");
  assert.equal((await exported(page, "CSV")).trim().split("\r\n").length, 41);
  assert.match(await exported(page, "Image"), /^<svg[^>]*xmlns="http:\/\/www.w3.org\/2000\/svg".*mock-2027/);
});

function gate() {
  let release;
  return { promise: new Promise((resolve) => (release = resolve)), release };
}

test("the user's own text is shown as text, and is neither stored nor exported unasked", async (t) => {
  const page = await open(t);
  await useEndpoint(t, page);
  await choose(page, "Experiment", "Your own fact");
  await fill(page, {
    Text: "Private <b>words</b>.\nMore.",
    Fact: "The door code is 4417.",
    Question: "What is the door code?",
    "Right answer": "4417",
    Depths: "2",
  });
  await press(page, "Run");
  await press(page, "Send");
  await finished(page, 24);
  await press(page, "0% deep");
  await page.locator("dialog summary").first().click();
  await shows(page, "dialog pre", "Private <b>words</b>.");
  await press(page, "Close");
  assert.match(await stored(page), /your own fact/);
  for (const text of [
    await stored(page),
    await exported(page, "JSON"),
    await exported(page, "CSV"),
    await exported(page, "Image"),
  ])
    assert.doesNotMatch(text, /Private |is 4417|"4417|door/);
  await page.getByLabel("With your own text").check();
  assert.match(await exported(page, "JSON"), /Private </);
});

test("a saved run of the first version opens, and a newer one is refused", async (t) => {
  const page = await open(t);
  const saved = readFileSync(SAVED_RUN, "utf8");
  const folder = folderWith({
    "old.json": `\ufeff${saved}`,
    "new.json": saved.replace(/"version": ?1/, '"version":2'),
  });
  await give(page, "Open an exported run", join(folder, "old.json"));
  await finished(page, 5);
  await give(page, "Open an exported run", join(folder, "new.json"));
  await shows(page, ".alert", "newer ctxscope");
});

test("the viewer hands its replay to the lab on a click, and gets a column of recall back", async (t) => {
  const viewer = await open(t, "");
  await press(viewer, "Try a synthetic sample");
  await press(viewer, "Replay policies");
  const [lab] = await Promise.all([viewer.waitForEvent("popup"), press(viewer, "Measure recall in the lab")]);
  await shows(lab, ".material", "with the viewer's policies");
  await useEndpoint(t, lab);
  await press(lab, "Run");
  await press(lab, "Send");
  await shows(viewer, "tr", /default.*\d+\/\d+/);
});
