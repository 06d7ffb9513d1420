// Prints the tables of docs/replay.md.
import { ctxscope } from "../support/project.js";
import { againstPeers, LONG_TRANSCRIPTS } from "../support/trimmers.js";

const percent = (share) => `${Math.round(share * 100)}%`;
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

const example = JSON.parse(ctxscope(["replay", "--example", "--json"]).stdout);
for (const { name, inputTokens, summarizer, costUsd, peakTokens, breaks, factCalls } of example.policies) {
  const atEnd = factCalls.map((calls) => (calls.at(-1)[1] === example.calls ? "yes" : "no"));
  const thousands = [inputTokens + summarizer.inputTokens, peakTokens].map(
    (tokens) => `${(tokens / 1e3).toFixed(1)}k`,
  );
  row(`\`${name}\``, ...thousands, `$${costUsd.toFixed(2)}`, breaks, ...atEnd);
}

console.log();
for (const name of process.argv.length > 2 ? process.argv.slice(2) : LONG_TRANSCRIPTS) {
  for (const budget of [60_000, 100_000]) {
    const [ours, trimmed, pruned, full] = await againstPeers(name, budget);
    const cell = ({ costUsd, factShares, overBudgetCalls }) =>
      `$${costUsd.toFixed(2)}, ${percent(factShares.user)}, ${percent(factShares.toolResults)}${overBudgetCalls ? ` (${overBudgetCalls} over)` : ""}`;
    const title = name.replace(/(\/session)?\.jsonl/, "");
    row(
      title,
      `${budget / 1000}k`,
      cell(ours),
      cell(trimmed),
      (ours.costUsd / trimmed.costUsd).toFixed(2),
      cell(pruned),
      `$${full.costUsd.toFixed(2)}`,
    );
  }
}
