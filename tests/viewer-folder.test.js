import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { drop, hostSite, launch } from "./support/browser.js";
import { session } from "./support/fixtures.js";
import { projects } from "./support/folder.js";
import { choose, downloaded, openPage, press, shows } from "./support/page.js";
import { CLI, folderWith } from "./support/project.js";
import { billedLoop, smallSteps, words } from "./support/runs.js";

let browser, site;
before(async () => ([browser, site] = await Promise.all([launch(), hostSite()])));
after(() => Promise.all([browser.close(), site.close()]));

async function view(t, path) {
  const server = spawn(process.execPath, [CLI, "view", path, "--no-open"]);
  t.after(() => server.kill());
  return /http\S+/.exec(String((await once(server.stdout, "data"))[0]))[0];
}

const names = (page) => page.locator(".run .link").allTextContents();

test("a dropped folder is a table that sorts, compares two runs, and opens one", async (t) => {
  const page = await openPage(t, browser, site.url);
  await drop(page, projects());
  await shows(page, ".folder", /Runs4.*Calls115 repeated.*1 file could not be read.*Tick two/s);
  assert.deepEqual((await names(page)).slice(0, 2), ["again.jsonl", "session.jsonl"]);
  await press(page, "Calls");
  assert.deepEqual([(await names(page))[0], (await names(page))[3]], ["session.jsonl", "again.jsonl"]);

  for (const name of ["session.jsonl", "pi.jsonl.gz"])
    await page.getByLabel(new RegExp(`Compare.*${name}`)).check();
  await shows(page, "dialog", /Calls62−67%/);
  await press(page, "Close");
  await press(page, "pi.jsonl.gz");
  await shows(page, ".tiles", "Input billed4,200");
  await press(page, "← All runs");
  await shows(page, "[aria-sort]", "Calls");
});

test("a finding's evidence is one click away, and the run is shared without its text", async (t) => {
  const read = ["Read", { path: "src/app.ts" }, `Marker. ${words(1, 3_000)}`];
  const page = await openPage(t, browser, site.url);
  await drop(
    page,
    join(folderWith({ "calls.jsonl": await billedLoop([read, read, ...smallSteps(5)]) }), "calls.jsonl"),
  );
  await shows(page, ".findings", /~\$0\.\d+1 result of Read repeated/);
  await page.locator(".findings .link").click();
  await shows(page, "dialog", "Marker.");
  await press(page, "Close");
  await shows(page, ".call h2", "Call 3");

  const share = (label) => downloaded(page, () => choose(page, "Share", label));
  assert.doesNotMatch(await share("Report, without any of its text"), /app\.ts|vendor|calls\.jsonl/);
  assert.match(await share("Report, with excerpts and its name"), /app\.ts/);
  assert.match(await share("Chart, as an image"), /^<svg/);
});

test("a search leads to the compaction that removed the text, and stays out of the address", async (t) => {
  const page = await openPage(t, browser, site.url);
  await drop(page, folderWith(session()));
  await page.getByRole("button", { name: "Previous call" }).click();
  await press(page, "Search");
  await page.getByRole("searchbox").fill("onerror");
  await page.keyboard.press("Enter");
  await shows(page, ".search", /3 of 6 calls.*a compactionbefore call 5.*<img src=x onerror/s);
  await page.locator(".search").getByRole("button", { name: "call 5" }).click();
  await shows(
    page,
    ".changes",
    /came out of the compaction.*Compaction summary.*went into the compaction.*Bash result/s,
  );
  await page.waitForURL(`${site.url}#call=5`);
});

test("a served folder comes back to the same run and call after a reload", async (t) => {
  const page = await openPage(t, browser, await view(t, projects()));
  await press(page, "session.jsonl");
  await page.getByRole("button", { name: "Previous call" }).click();
  await page.waitForURL(/#run=\d&call=4$/);
  await page.reload();
  await shows(page, ".call h2", "Call 4");
  await shows(page, "header", "session.jsonl");
});

test("view follows a transcript as it is written, half lines and new sub-agents included", async (t) => {
  const { "session.jsonl": log, ...agents } = session();
  const cut = log.indexOf("Fix it.");
  const folder = folderWith({ "session.jsonl": log.slice(0, cut) });
  const page = await openPage(t, browser, await view(t, join(folder, "session.jsonl")));
  await shows(page, ".call h2", "Call 3");
  appendFileSync(join(folder, "session.jsonl"), log.slice(cut));
  await shows(page, ".call h2", "Call 5");
  assert.equal(await page.locator(".skipped").count(), 0);
  mkdirSync(join(folder, "session/subagents"), { recursive: true });
  for (const [name, content] of Object.entries(agents)) writeFileSync(join(folder, name), content);
  await shows(page, ".tiles", "1 sub-agent");
});

test("view refuses other hosts and origins, and serves only what it was given", async (t) => {
  const address = new URL(await view(t, join(projects(), "other/traffic.har")));
  const status = async (name, headers) =>
    (
      await once(
        get({
          host: address.hostname,
          port: address.port,
          path: address.pathname + name,
          headers,
          agent: false,
        }),
        "response",
      )
    )[0].resume().statusCode;
  assert.deepEqual(
    await Promise.all([
      status("served/0/0"),
      status("served/0/0", { host: "other.example" }),
      status("served/0/0", { origin: "http://other.example" }),
      status("served/0/1"),
      status("served/1/0"),
      status("../package.json"),
    ]),
    [200, 403, 403, 404, 404, 404],
  );
});
