// Times the native CLI beside ccusage and a JavaScript baseline, and prints the table of docs/speed.md.
// Usage: node tests/long/bench.js [CLAUDE_CODE_TRANSCRIPT...]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { corpus, folderWith, ROOT, SHARED, sum } from "../support/project.js";
import { grown } from "./grow.js";
import { measureProgram, PROGRAM, timed } from "./measure.js";
import { ccusage } from "./peers.js";

/** The code is tuned on other sessions than these. */
const HELD_OUT = [
  join(SHARED, "cases/real/claude-code-2.1.210.jsonl"),
  join(SHARED, "cases/real/claude-code-2.1.218.jsonl"),
  corpus("claude-code/v2.0.55-flat-agent/session.jsonl"),
  corpus("claude-code/v2.1.32-nested-progress/session.jsonl"),
  corpus("claude-code/v2.1.199.jsonl"),
  corpus("claude-code/v2.1.14-compact-microcompact.jsonl"),
];

/** ccusage also counts the copies of a sub-agent's calls that some versions nest in their parent's log. */
function inputInProgressRecords(log) {
  const lines = readFileSync(log, "latin1").split("\n");
  const records = lines.filter((line) => line.includes('"agent_progress"')).map((line) => JSON.parse(line));
  const messages = records.map((record) => record.data?.message?.message).filter((message) => message?.usage);
  const bills = new Map(messages.map(({ id, usage }) => [id, usage]));
  const input = (usage) =>
    usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
  return sum([...bills.values()].map(input));
}

const TOTALS = {
  flags: ["--totals", "--json"],
  target: 6,
  peer: ({ home }, runs) =>
    timed([ccusage(), "claude", "daily", "--json", "--offline"], runs, {
      HOME: home,
      CLAUDE_CONFIG_DIR: home,
    }),
  check(ours, theirs, { log }) {
    const input = theirs.inputTokens + theirs.cacheCreationTokens + theirs.cacheReadTokens;
    assert.equal(ours.inputTokens + inputInProgressRecords(log), input);
  },
};
const REPORT = {
  flags: ["--json"],
  target: 5,
  peer: ({ path }, runs) => timed([process.execPath, join(ROOT, "tests/long/peer.js"), path], runs),
  check: (ours, theirs) => assert.equal(ours.calls, theirs.calls),
};

const ROWS = [
  { title: "Totals, one session", ...TOTALS, input: "small", ourRuns: 41, peerRuns: 15 },
  { title: "Totals, 100 MB", ...TOTALS, input: "large", ourRuns: 11, peerRuns: 3 },
  { title: "Totals, a folder of 100 MB", ...TOTALS, input: "folder", ourRuns: 11, peerRuns: 3 },
  { title: "Report, one session", ...REPORT, input: "small", ourRuns: 11, peerRuns: 3 },
  { title: "Report, 100 MB", ...REPORT, input: "large", ourRuns: 3, peerRuns: 1 },
];

/** Laid out as Claude Code does, which is where ccusage looks. */
function emptyProject() {
  const home = folderWith();
  const path = join(home, "projects/app");
  mkdirSync(path, { recursive: true });
  return { home, path };
}

function oneFile(source, megabytes) {
  const { home, path: project } = emptyProject();
  const path = grown(source, megabytes, join(project, "session.jsonl"));
  return { home, path, log: path };
}

/** Each round of a grown log becomes a session of its own. */
function folderOfRounds({ log }) {
  const folder = emptyProject();
  const rounds = readFileSync(log, "latin1").split(/^(?=\{"sessionId":.{0,200}"compact_boundary")/m);
  for (const [number, round] of rounds.entries()) {
    const own = round.replaceAll(/"sessionId":"\w{4}/g, `"sessionId":"${String(number).padStart(4, "0")}`);
    writeFileSync(join(folder.path, `${number}.jsonl`), own, "latin1");
  }
  return { ...folder, log };
}

function race(row, input) {
  const args = ["report", input.path, ...row.flags];
  const { megabytes } = measureProgram(PROGRAM, args);
  const ours = timed([PROGRAM, ...args], row.ourRuns);
  const theirs = row.peer(input, row.peerRuns);
  row.check(ours.result.totals, theirs.result.totals, input);
  return { ours: ours.seconds, theirs: theirs.seconds, ratio: theirs.seconds / ours.seconds, megabytes };
}

const time = (seconds) => `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
const times = (ratio) => `${(Math.floor(ratio * 10) / 10).toFixed(1)}x`;

const results = new Map(ROWS.map((row) => [row, []]));
for (const source of process.argv.length > 2 ? process.argv.slice(2) : HELD_OUT) {
  const large = oneFile(source, 100);
  const inputs = { small: oneFile(source, 2), large, folder: folderOfRounds(large) };
  // Or the disk would be written to during the races.
  execFileSync("sync");
  console.log(relative(SHARED, source));
  for (const row of ROWS) {
    const result = race(row, inputs[row.input]);
    results.get(row).push(result);
    const size = (statSync(inputs[row.input].log).size / 1e6).toFixed(1);
    console.log(
      `  ${row.title} (${size} MB): ${time(result.ours)}, peer ${time(result.theirs)}, ${times(result.ratio)}`,
    );
  }
  for (const { home } of Object.values(inputs)) rmSync(home, { recursive: true });
}

console.log("\n| | Peer | ctxscope | Worst ratio | Best ratio | Target | Our peak memory |");
console.log("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
for (const [{ title, target }, races] of results) {
  races.sort((a, b) => a.ratio - b.ratio);
  const [worst, best] = [races[0], races.at(-1)];
  const ratio = worst.ratio < target ? `**${times(worst.ratio)}**` : times(worst.ratio);
  const memory = `${Math.max(...races.map(({ megabytes }) => megabytes)).toFixed(0)} MB`;
  const cells = [title, time(worst.theirs), time(worst.ours), ratio, times(best.ratio), `${target}x`, memory];
  console.log(`| ${cells.join(" | ")} |`);
}
