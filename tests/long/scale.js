// Large inputs through the CLI and the page. It prints the table of docs/speed.md, and fails if one does not open.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { join } from "node:path";
import { drop, hostSite, launch } from "../support/browser.js";
import { corpus, folderWith } from "../support/project.js";
import { words } from "../support/runs.js";
import { grown } from "./grow.js";
import { longSession } from "./long-session.js";
import { measureProgram, PROGRAM } from "./measure.js";

const file = (content) => join(folderWith({ "log.jsonl": content }), "log.jsonl");
const folder = (files) =>
  folderWith(
    Object.fromEntries(
      Array.from({ length: files }, (_, index) => [
        `p${index % 20}/s${index}.jsonl`,
        longSession(50, `s${index}`),
      ]),
    ),
  );
const line = (megabytes) =>
  file(
    longSession(2, "line", (call) =>
      call ? "Done." : words(1, megabytes * 200_000).slice(0, megabytes * 1e6),
    ),
  );

/** Each makes an input from its size. */
const INPUTS = [
  ["A transcript", "MB", 1_000, (size) => grown(corpus("claude-code/v2.1.136-long.jsonl"), size)],
  ["One line", "MB", 16, line],
  ["One window", "calls", 50_000, (size) => file(longSession(size, "long"))],
  ["A folder", "files", 2_000, folder],
];

/** Of the largest of Chromium's processes, on Linux. */
const peakMegabytes = () =>
  Math.max(
    ...execSync("pgrep -f type=renderer | xargs -I{} grep -s VmHWM /proc/{}/status || true", {
      encoding: "utf8",
    }).match(/\d+/g),
  ) / 1024;

async function inPage(site, path) {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    await page.goto(site.url);
    const start = performance.now();
    await drop(page, path);
    await page.locator(".call h2, :text('Tick two'), .alert").first().waitFor({ timeout: 600_000 });
    assert.equal(await page.locator(".alert").count(), 0);
    return { seconds: (performance.now() - start) / 1000, megabytes: peakMegabytes() };
  } finally {
    await browser.close();
  }
}

const site = await hostSite();
const cell = ({ seconds, megabytes }) => `${seconds.toFixed(1)} s, ${Math.round(megabytes)} MB`;
for (const [name, unit, size, make] of INPUTS.filter(([title]) => title.includes(process.argv[2] ?? ""))) {
  const [tenth, path] = [measureProgram(PROGRAM, ["report", make(size / 10), "--json"]), make(size)];
  const whole = measureProgram(PROGRAM, ["report", path, "--json"]);
  console.log(
    `| ${name} | ${size.toLocaleString("en")} ${unit} | ${cell(whole)} | ${(whole.seconds / tenth.seconds).toFixed(1)}x | ${cell(await inPage(site, path))} |`,
  );
}
site.close();
