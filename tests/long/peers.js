// The peers that only the benchmarks need, pinned, and installed on first use.
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/project.js";
import { run } from "../support/tarball.js";

const dependencies = {
  "@huggingface/jinja": "0.5.13",
  "@huggingface/tokenizers": "0.2.0",
  "ai-tokenizer": "1.0.6",
  ccusage: "20.0.24",
  tiktoken: "1.0.22",
};

/** A script that runs here can import them, gpt-tokenizer and ctxscope. */
export const PEERS = join(ROOT, "target/peers");
const [manifest, wanted] = [
  join(PEERS, "package.json"),
  JSON.stringify({ dependencies: { ...dependencies, ctxscope: "file:../.." } }),
];
if (!existsSync(join(PEERS, "node_modules")) || readFileSync(manifest, "utf8") !== wanted) {
  mkdirSync(PEERS, { recursive: true });
  writeFileSync(manifest, wanted);
  run(PEERS, "npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"]);
}

/** ccusage's native program, without the script that starts it. */
export function ccusage() {
  const path = join(PEERS, `node_modules/@ccusage/ccusage-${process.platform}-${process.arch}/bin/ccusage`);
  chmodSync(path, 0o755);
  return path;
}
