import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { drop, hostSite, launch, listen } from "./support/browser.js";
import { byteTokenizer, SECRET, session, wireLog } from "./support/fixtures.js";
import { openPage, press, shows } from "./support/page.js";
import { cachedLoop } from "./support/requests.js";
import { CLI, folderWith, ROOT } from "./support/project.js";

let browser, site;
before(async () => ([browser, site] = await Promise.all([launch(), hostSite()])));
after(() => Promise.all([browser.close(), site.close()]));

const open = (t, url = site.url) => openPage(t, browser, url);

test("the empty page says where logs are, and its sample is labelled synthetic", async (t) => {
  const page = await open(t);
  await shows(page, ".welcome", /~\/\.claude\/projects.*~\/\.codex\/sessions/);
  await press(page, "Try a synthetic sample");
  await shows(page, "header", "Synthetic");
  await shows(page, ".tiles", "1 sub-agent and 1 compaction");
  assert.deepEqual(
    [...new Set(site.requested.filter((name) => /\.vocab|tokenizer_bg/.test(name)))],
    ["lib/generated/claude-3.vocab"],
  );
});

test("a dropped folder shows the headline, the chart and the sub-agent's own window", async (t) => {
  const page = await open(t);
  await drop(page, folderWith(session()));
  await shows(
    page,
    ".tiles",
    /Calls6.*Input billed120,0005\.7× the final window of 21,000.*Read from cache90%/,
  );
  assert.deepEqual(await page.locator(".legend").first().locator("li").allTextContents(), [
    "Not in log: fixed",
    "Summary",
    "Conversation",
    "Tool results",
    "Not in log: unexplained",
  ]);
  await shows(page, ".compaction", "compacted");
  await shows(page, ".limit span", "200k limit, inferred");

  await page.getByLabel("Limit").fill("30k");
  await page.keyboard.press("Enter");
  await shows(page, ".limit span", "30k limit, as set");
  await shows(page, ".tiles", "83% of 30k");

  await press(page, "Open Explore a7");
  await shows(page, ".call", /claude-haiku-4-5.*7,000 input tokens billed/);
  await press(page, "← from call 2 of main");
  await shows(page, ".call", /Call 2.*23,000 input/);
});

test("the chart answers the keyboard and the pointer, by call and by turn", async (t) => {
  const page = await open(t);
  await drop(page, join(folderWith(session()), "session.jsonl"));
  const chart = page.getByRole("slider");
  await chart.press("Home");
  await shows(page, ".call h2", "Call 1");
  await chart.press("ArrowRight");
  await shows(page, ".changes", /\+3,000.*Bash call.*Bash result/);

  await press(page, "Turns");
  await chart.press("ArrowRight");
  await shows(page, ".call", /Call 4.*turn 2/);
  await chart.hover({ position: { x: 10, y: 100 } });
  await shows(page, ".tooltip", /Call 3 · turn 1.*24,000/);
});

test("dragging zooms, and a double click shows all again", async (t) => {
  const page = await open(t);
  await press(page, "Try a synthetic sample");
  const chart = page.getByRole("slider");
  await chart.dragTo(chart, { sourcePosition: { x: 5, y: 50 }, targetPosition: { x: 100, y: 50 } });
  await shows(page, ".ruler", /^123456789?$/);
  await chart.dblclick();
  await shows(page, ".ruler", /^1020.*90$/);
});

test("a block's text is masked and stays text, even after the file has changed", async (t) => {
  const page = await open(t);
  const path = join(folderWith(session()), "session.jsonl");
  await drop(page, path);
  await page.getByRole("slider").press("ArrowLeft");
  appendFileSync(path, "{}\n");
  await page.locator("summary", { hasText: "Tool results" }).click();
  await page.locator(".buckets .block", { hasText: "Bash result" }).click();
  await shows(page, "dialog pre", "API_TOKEN=[masked]\n<img src=x onerror=alert(1)>");
  assert.equal(await page.locator("dialog img").count(), 0);
  assert.ok(!(await page.content()).includes(SECRET));
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
});

test("a pasted log shows unused and missing tools, and a bad file then loses nothing", async (t) => {
  const page = await open(t);
  await page.locator(".welcome").waitFor();
  await page.evaluate((text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, `${wireLog()}oops\n`);
  await press(page, "Tools");
  for (const row of [
    "mcp__crm__findnever used",
    "read_logdoes not exist",
    "crm2 of 2 never used",
    "Fixed scaffolding",
  ])
    await shows(page, "tr", row);
  await shows(page, ".skipped", "line 4: not valid JSON");

  await drop(page, join(folderWith({ "notes.txt": "hello" }), "notes.txt"));
  await shows(page, "[role=alert]", /notes\.txt: line 1.*Expected an agent's transcript/);
  await shows(page, ".tiles", "Calls3");
});

test("a dropped tokenizer makes counts exact, and is offered again from the cache", async (t) => {
  const page = await open(t);
  const log = join(
    folderWith({ "chat.json": JSON.stringify([{ role: "user", content: "hi" }]) }),
    "chat.json",
  );
  const exact = () =>
    shows(page, ".call .summary", `${"user:hi$assistant:".length} input tokens, counted exactly`);
  await drop(page, log);
  await shows(page, ".call .summary", "~8 input tokens, estimated");
  await drop(page, folderWith(byteTokenizer()));
  await exact();
  await page.reload();
  await page.getByLabel("Count with").selectOption({ index: 1 });
  await drop(page, log);
  await exact();
});

test("a tokenizer that was saved in the cache's first format still opens", async (t) => {
  const page = await open(t);
  await page.evaluate(async (files) => {
    const cache = await caches.open("ctxscope-tokenizers-v1");
    await cache.put("tokenizers/my%20model", Response.json(files));
  }, byteTokenizer());
  await page.reload();
  await page.getByLabel("Count with").selectOption({ label: "my model" });
  const chat = JSON.stringify([{ role: "user", content: "hi" }]);
  await drop(page, join(folderWith({ "chat.json": chat }), "chat.json"));
  await shows(page, ".call .summary", `${"user:hi$assistant:".length} input tokens, counted exactly`);
});

test("a crash of the engine is reported, and the folder's runs still open at the user's prices", async (t) => {
  const page = await open(t);
  const config = JSON.stringify({ prices: { "gpt-4o": { input: 10_000, output: 0 } } });
  await page.locator(".welcome").waitFor();
  await drop(page, folderWith({ "a.jsonl": wireLog(), "b.jsonl": wireLog(), "ctxscope.json": config }));
  await shows(page, ".folder", "Tick two");
  await page.workers()[0].evaluate(() => {
    // The engine calls it to read a file.
    globalThis.Uint8Array.prototype.subarray = () => {
      throw new RangeError("Out of memory");
    };
  });
  await press(page, "a.jsonl");
  await shows(page, "[role=alert]", /The engine stopped.*Out of memory/);
  await press(page, "b.jsonl");
  await shows(page, ".tiles", "$3.45");
});

test("work in progress can be cancelled, and the page goes on", async (t) => {
  // A vocabulary that never arrives keeps the work in progress.
  const stalling = await hostSite((name, bytes) =>
    name.endsWith("claude-3.vocab") ? new Promise(() => {}) : bytes,
  );
  t.after(stalling.close);
  const page = await open(t, stalling.url);
  await drop(page, join(folderWith(session()), "session.jsonl"));
  await shows(page, ".loading", "Billed input of the 5 calls read so far");
  await press(page, "Cancel");
  await page.locator(".welcome").waitFor();
  await drop(page, join(folderWith({ "log.jsonl": wireLog() }), "log.jsonl"));
  await shows(page, ".tiles", "Calls3");
});

test("neither the page nor its worker can reach a second origin", async (t) => {
  const reached = [];
  const other = await listen((request, response) => {
    reached.push(request.url.slice(1));
    response.writeHead(200, { "access-control-allow-origin": "*", "content-type": "text/javascript" }).end();
  });
  const withoutPolicy = await hostSite((name, bytes) =>
    name === "index.html" ? String(bytes).replace("Content-Security-Policy", "none") : bytes,
  );
  t.after(() => [other, withoutPolicy].forEach((server) => server.close()));

  const attempt = async (url) => {
    const page = await open(t, url);
    await press(page, "Try a synthetic sample");
    await page.locator(".tiles").waitFor();
    for (const [name, context] of [
      ["page", page],
      ["worker", page.workers()[0]],
    ]) {
      await context.evaluate(
        (base) => Promise.allSettled([fetch(`${base}-fetch`), import(`${base}-import`)]),
        `${other.url}/${name}`,
      );
    }
    await page.evaluate(
      (src) =>
        Object.assign(new Image(), { src })
          .decode()
          .catch(() => {}),
      `${other.url}/page-image`,
    );
    return reached.splice(0).sort();
  };
  assert.deepEqual(await attempt(withoutPolicy.url), [
    "page-fetch",
    "page-image",
    "page-import",
    "worker-fetch",
    "worker-import",
  ]);
  assert.deepEqual(await attempt(site.url), []);
});

test("the policy forbids inline scripts, and binds the workers that read a folder", async (t) => {
  const reached = [];
  const other = await listen((request, response) => {
    reached.push(request.url);
    response.writeHead(200, { "access-control-allow-origin": "*" }).end();
  });
  // A vocabulary that never arrives keeps those workers running.
  const stalling = await hostSite((name, bytes) => (name.endsWith(".vocab") ? new Promise(() => {}) : bytes));
  t.after(() => [other, stalling].forEach((server) => server.close()));
  const page = await open(t, stalling.url);
  const hasRun = await page.evaluate(() => {
    document.head.append(Object.assign(document.createElement("script"), { text: "self.hasRun = true" }));
    return "hasRun" in self;
  });
  assert.equal(hasRun, false);

  await drop(page, folderWith({ "a.jsonl": wireLog(), "b.jsonl": wireLog() }));
  while (page.workers().length < 2) await page.waitForEvent("worker");
  const reaches = (url) =>
    page.workers()[1].evaluate(
      (address) =>
        fetch(address).then(
          () => true,
          () => false,
        ),
      url,
    );
  assert.deepEqual([await reaches(stalling.url), await reaches(other.url), reached], [true, false, []]);
});

test("ctxscope view opens the named run, and serves it only at its secret address", async (t) => {
  const server = spawn(process.execPath, [
    CLI,
    "view",
    join(folderWith(session()), "session.jsonl"),
    "--no-open",
  ]);
  t.after(() => server.kill());
  const address = new URL(/http\S+/.exec(await once(server.stdout, "data"))[0]);
  await shows(await open(t, address.href), ".tiles", "120,000");
  const statuses = await Promise.all(
    ["served/0/0", "/served/0/0", "/"].map(async (path) => (await fetch(new URL(path, address))).status),
  );
  assert.deepEqual([address.hostname, statuses], ["127.0.0.1", [200, 404, 404]]);
});

test("a break is marked on the lane, ranked, and opens at the first character that differs", async (t) => {
  const page = await open(t);
  const stamped = (request, index) =>
    (request.system[0].text += `Now: 2027-01-02T10:0${index}:00Z. Token ghp_${SECRET}`);
  await drop(page, join(folderWith({ "log.jsonl": cachedLoop(3, stamped, () => [0, 2000]) }), "log.jsonl"));
  await shows(page, ".tiles", /with 2 avoidable breaks.*avoidable/);
  await shows(page, ".breaks", /Timestamp in the prefix ×2.*system\[0\]\.text.*Fix: Move it/);
  assert.deepEqual((await page.locator(".lane .ranked").allTextContents()).sort(), ["1", "2"]);

  await page.getByRole("button", { name: /Explain the break at call 3$/ }).click();
  await shows(page, "dialog", /Call 3 against Call 2.*0 tokens read/);
  assert.deepEqual(await page.locator("dialog mark").allTextContents(), ["1", "2"]);
  const [mark, pane] = await Promise.all(
    ["dialog mark", "dialog pre"].map((selector) => page.locator(selector).last().boundingBox()),
  );
  assert.ok(mark.y > pane.y && mark.y < pane.y + pane.height);
  assert.ok(!(await page.content()).includes(SECRET));

  await page.keyboard.press("Escape");
  await page.getByLabel("Call to compare with").fill("1");
  await press(page, "Compare");
  await shows(page, "dialog", "Call 3 against Call 1");
});

test("two dropped requests are compared, and a dropped ctxscope.json sets prices", async (t) => {
  const page = await open(t);
  const request = (word) =>
    JSON.stringify({ model: "gpt-4o", messages: [{ role: "system", content: `Be ${word}.` }] });
  const config = JSON.stringify({ prices: { "gpt-4o": { input: 10_000, output: 0 } } });
  const folder = folderWith({
    "a.json": request("kind"),
    "b.json": request("terse"),
    "ctxscope.json": config,
    "log.jsonl": wireLog(),
  });
  await drop(page, join(folder, "a.json"), join(folder, "b.json"));
  await shows(page, "dialog", "The system prompt changed at messages[0].content, character 3");
  await page.keyboard.press("Escape");
  await drop(page, join(folder, "log.jsonl"), join(folder, "ctxscope.json"));
  await shows(page, ".tiles", "$3.45");
});

test("a run that cannot be opened leaves the table of runs as it was", async (t) => {
  const page = await open(t);
  const folder = folderWith({ "a.jsonl": wireLog(), "b.jsonl": wireLog(), "c.jsonl": "broken" });
  await drop(page, folder);
  await shows(page, ".folder", /1 file could not be read.*Tick two/s);
  rmSync(join(folder, "a.jsonl"));
  await press(page, "a.jsonl");
  await shows(page, "[role=alert]", "has changed or gone");
  await press(page, "b.jsonl");
  await page.getByLabel("Limit").fill("100k");
  await page.keyboard.press("Enter");
  await shows(page, ".tiles", "(as set)");
});

test("a replay redraws when a setting changes, and its policy is copied as code that runs", async (t) => {
  const page = await open(t);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await press(page, "Compare policies on an example");
  await shows(page, ".replay-settings", "holds the agent's actions fixed");
  await press(page, "last-12-messages");
  await shows(page, ".replayed", /0 of 2 at the last call/);
  const drawn = () => page.locator(".replayed svg").innerHTML();
  const stacks = await drawn();
  await page.locator(".editor li summary").click();
  await page.getByLabel("keepMessages").fill("soon");
  await page.keyboard.press("Enter");
  assert.match(
    await page.getByLabel("keepMessages").evaluate((input) => input.validationMessage),
    /cannot be/,
  );
  await page.getByLabel("keepMessages").fill("80");
  await page.keyboard.press("Enter");
  await shows(page, ".replayed", /1 of 2 at the last call/);
  assert.notEqual(await drawn(), stacks);

  await page.getByLabel("Budget").fill("9k");
  await page.keyboard.press("Enter");
  await shows(page, ".replayed", "9k budget");
  await press(page, "Copy as code");
  const code = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(code, /budget: 9000.*"keepMessages":80/s);
  assert.equal(spawnSync(process.execPath, ["--input-type=module", "--eval", code], { cwd: ROOT }).status, 0);

  await press(page, "Run");
  await shows(page, ".outlook", /below the 967k compaction threshold: about [\d,]+ calls left/);
});
