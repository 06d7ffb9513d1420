// Time and memory of whole processes, by GNU time and hyperfine.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith, ROOT } from "../support/project.js";

export const PROGRAM = join(ROOT, "target/release/ctxscope");

/** Runs a program once, and gives the JSON that it printed, its wall time and its peak memory. */
export function measureProgram(program, args, options = {}) {
  const start = performance.now();
  const { stdout, stderr, status, error } = spawnSync("time", ["--format=%M", program, ...args], {
    maxBuffer: 1 << 30,
    ...options,
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw error ?? new Error(String(stderr));
  const kilobytes = Number(String(stderr).trim().split("\n").at(-1));
  return { seconds, megabytes: kilobytes / 1024, result: JSON.parse(stdout) };
}

/** The same for Node. */
export function measure(args, options = {}) {
  return measureProgram(process.execPath, args, options);
}

/**
 * Gives the JSON that a command printed and its median wall time. Node takes milliseconds to start a process, which is
 * too coarse for a short one.
 */
export function timed(command, runs, env = {}) {
  const folder = folderWith();
  const [output, times] = [join(folder, "output.json"), join(folder, "times.json")];
  const line = command.map((word) => JSON.stringify(word)).join(" ");
  const options = ["--shell=none", `--runs=${runs}`, `--output=${output}`, `--export-json=${times}`];
  execFileSync("hyperfine", [...options, line], { env: { PATH: process.env.PATH, ...env }, stdio: "pipe" });
  const read = (path) => JSON.parse(readFileSync(path, "utf8"));
  return { seconds: read(times).results[0].median, result: read(output) };
}
