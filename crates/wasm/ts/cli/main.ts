#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { BudgetError, CtxscopeError } from "../errors.js";
import { printable } from "./terminal.js";

const HELP = `ctxscope shows what fills an LLM agent's context window, and why its prompt cache broke.

  ctxscope report PATH     What a run cost, what to change, and what filled its window;
                           for a folder, a table of its runs
      --sort ORDER         Of runs: cost, waste, peak, hit-rate, calls or time
      --call N             One call's window, down to its blocks
      --thread ID          With --call: a call of a sub-agent, a branch or another conversation
      --totals             Only the billed totals, without tokenizing
      --limit TOKENS       The context window, if it is not the logged or assumed one
      --html FILE, --image FILE.svg
                           Write the report or its chart, to pass on
      --text               With --json or --html: include excerpts of the transcript
      --bodies DIR         Join the requests that Claude Code saved there
      --fail-on cache-break, --min-hit-rate 80%
                           Exit with 1 on an avoidable break, or a lower hit rate

  ctxscope search PATH TEXT
                           In which calls a text was in the window, and what removed it

  ctxscope compare A B     Two runs side by side

  ctxscope export PATH     Write calls.csv and blocks.csv, for one run or a folder
      --out DIR            By default ctxscope-export
      --text               Add file names and each block's first words

  ctxscope count FILE      The size of a request body, or of one a line

  ctxscope diff A B        Whether request B keeps A's cached prefix, and where it does not
      --calls N,M          Compare two calls of the one log A
      --fail-on cache-break

  ctxscope lint PATH       What in a request wastes the cache, or will be refused
      --fail-on error|warning

  ctxscope fit FILE        Trim a request to a budget; exits with 1 if it cannot fit
      --budget TOKENS      Such as 60k, or the preset split-60k
      --policy POLICY      A preset's name, a JSON file, or JSON
      --out FILE           Write the fitted request, or with - print it alone
      --state FILE         Apply earlier edits again, and save the new ones
      --fetch-tool NAME    The agent's tool for offloaded results; needs --state
      --pin TEXT, --keep-steps N, --repeatable TOOL
                           What must stay, and what may be called again

  ctxscope replay PATH     What other policies would have cost and forgotten
      --example            A made-up 40-turn run, in place of PATH
      --budget TOKENS      Also --pin, --keep-steps, --repeatable and --fetch-tool
      --policy POLICY      Once for each; as-recorded is the run itself
      --fact TEXT          Follow this text, in place of planted facts
      --thread ID          Only this thread

  ctxscope policies        The presets; with --json, their stages

  ctxscope recall --model MODEL
                           Measure what a model still finds; MODEL is a folder or hub ID
      --experiment NAME    quick, position, length, heatmap, interference or policies
      --trials N, --seed N, --records N,N, --depths N, --no-prefix
      PATH                 A transcript, for policies; else the 40-turn example
      --budget TOKENS, --policy POLICY, --summarize
                           For policies; the last makes the model the summariser
      --fact TEXT --question TEXT --expect TEXT
                           Your own fact, planted in PATH: a text or a transcript
      --cases FILE         Lines with messages, answer_prefix and expected
      --endpoint URL [--api anthropic] --yes
                           Ask a server, with the key in CTXSCOPE_API_KEY
      --out FILE [--text]  Save the run as .json or .csv; your own text only with --text
      --workers N, --json

  ctxscope view [PATH]     Open the viewer in a browser, and follow PATH as it grows
      --port N             Listen on this port of 127.0.0.1
      --no-open            Only print the address

For all but policies, recall and view:
      --json               Print JSON
      --model ID           Count as this model
      --tokenizer SOURCE   An open model's folder or Hugging Face ID, for exact counts
      --cache NAME         Whose cache to simulate, such as vllm or llama.cpp
      --config FILE        Your own prices and cache rules

PATH is an agent's transcript, an API log, HAR, cassette or trace, a folder, or - for standard input.
Claude Code keeps its transcripts in ~/.claude/projects, and Codex in ~/.codex/sessions.
`;

const COMMANDS = new Map<string, () => Promise<{ main(args: string[]): Promise<void> }>>([
  ["report", () => import("./report.js")],
  ["search", () => import("./search.js")],
  ["compare", () => import("./compare.js")],
  ["export", () => import("./export.js")],
  ["count", () => import("./count.js")],
  ["diff", () => import("./diff.js")],
  ["lint", () => import("./lint.js")],
  ["fit", () => import("./fit.js")],
  ["replay", () => import("./replay.js")],
  ["policies", () => import("./policies.js")],
  ["recall", () => import("./recall.js")],
  ["view", () => import("./view.js")],
]);

async function main([name, ...args]: string[]): Promise<void> {
  if (name === "--version") {
    const manifest = readFileSync(new URL("../../../package.json", import.meta.url), "utf8");
    console.log((JSON.parse(manifest) as { version: string }).version);
  } else if (name === "help" || [name, ...args].some((arg) => arg === "--help" || arg === "-h")) {
    process.stdout.write(HELP);
  } else {
    const command = COMMANDS.get(name ?? "");
    if (!command)
      throw new CtxscopeError(
        "badInput",
        `${name ? `There is no command "${name}".` : "Name a command."}\n\n${HELP}`,
      );
    const loaded = await command();
    // By default V8 optimises much that a short run barely uses, and the process waits for that before it exits.
    if (name !== "recall") setFlagsFromString("--wasm-tiering-budget=100000000");
    await loaded.main(args);
  }
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? process.exitCode : 2),
);

main(process.argv.slice(2)).catch((error: unknown) => {
  // Ours, the system's and the argument parser's errors have a code and explain themselves. Others are bugs.
  console.error(error instanceof Error && "code" in error ? `ctxscope: ${printable(error.message)}` : error);
  process.exitCode = error instanceof BudgetError ? 1 : 2;
});
