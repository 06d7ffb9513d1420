// Billed totals beside ccusage, which is a native program that Node starts.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, corpus, folderWith, quantile } from "../support/project.js";
import { grown } from "./grow.js";
import { measure } from "./measure.js";
import { PEERS } from "./peers.js";

const source = corpus("claude-code/v2.1.136-long.jsonl");
const own = (log, number) =>
  log.replaceAll('"msg_', `"msg_${number}`).replaceAll(/"sessionId":"\w{4}/g, `"sessionId":"${number}`);
const one = readFileSync(source, "utf8");
const INPUTS = {
  "One session": () => [one],
  "One file": () => [readFileSync(grown(source, 100))],
  "A folder of 100": () => Array.from({ length: 100 }, (_, number) => own(one, number)),
};

for (const [name, make] of Object.entries(INPUTS)) {
  const [home, logs] = [folderWith(), make()];
  const project = join(home, "projects/app");
  mkdirSync(project, { recursive: true });
  for (const [number, log] of logs.entries()) writeFileSync(join(project, `${number}.jsonl`), log);
  const env = { PATH: process.env.PATH, HOME: home, CLAUDE_CONFIG_DIR: home };
  const rounds = Array.from({ length: 5 }, () => [
    measure([CLI, "report", logs.length > 1 ? project : join(project, "0.jsonl"), "--totals", "--json"]),
    measure([join(PEERS, "node_modules/ccusage/src/cli.js"), "claude", "daily", "--json", "--offline"], {
      env,
    }),
  ]);
  const [ours, theirs] = rounds[0].map(({ result }) => result.totals);
  assert.equal(ours.inputTokens, theirs.inputTokens + theirs.cacheCreationTokens + theirs.cacheReadTokens);
  const [us, peer] = [0, 1].map((side) =>
    quantile(
      rounds.map((round) => round[side].seconds),
      0.5,
    ),
  );
  const size = logs.reduce((sum, log) => sum + log.length, 0) / 1e6;
  console.log(
    `| ${name}, ${size.toFixed(0)} MB | ${peer.toFixed(2)} s | ${us.toFixed(2)} s, ${(peer / us).toFixed(1)}x | ${rounds[0][0].megabytes.toFixed(0)} MB |`,
  );
}
