#!/usr/bin/env node
// Starts the native program, with this process's arguments, streams and signals.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const PLATFORM = `${process.platform}-${process.arch}`;
const PROGRAM = process.platform === "win32" ? "ctxscope.exe" : "ctxscope";
const DIST = new URL("../../", import.meta.url);
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

function fail(message: string): never {
  console.error(`ctxscope: ${message}`);
  process.exit(2);
}

/** A package that was built from source holds the program. A published one depends on a package for each platform. */
function programPath(): string {
  const own = fileURLToPath(new URL(`native/${PLATFORM}/${PROGRAM}`, DIST));
  if (existsSync(own)) return own;
  try {
    return createRequire(import.meta.url).resolve(`@ctxscope/${PLATFORM}/${PROGRAM}`);
  } catch {
    return fail(
      `The program for ${PLATFORM} is not installed. Install ctxscope again with its optional dependencies, or from its git URL, which builds it.`,
    );
  }
}

/** Node would close the descriptor behind an argument such as `<(zcat log.gz)`. */
function descriptors(args: string[]): (number | "ignore")[] {
  const kept = new Set([0, 1, 2]);
  for (const argument of args) {
    const named = /\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/.exec(argument);
    if (named && existsSync(named[0])) kept.add(Number(named[1]));
  }
  return Array.from({ length: Math.max(...kept) + 1 }, (_, each) => (kept.has(each) ? each : "ignore"));
}

const args = process.argv.slice(2);
const program = spawn(programPath(), args, {
  stdio: descriptors(args),
  env: { CTXSCOPE_SITE: fileURLToPath(DIST), ...process.env, CTXSCOPE_LAUNCHER: String(process.pid) },
});
for (const signal of SIGNALS) process.on(signal, () => program.kill(signal));
program.on("error", (error) => fail(`The program cannot be started: ${error.message}`));
program.on("exit", (status, signal) => {
  process.exitCode = status ?? 2;
  if (!signal) return;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
