// Prints the table of docs/replay.md.
import { againstPeers, LONG_TRANSCRIPTS } from "../support/trimmers.js";

const percent = (share) => `${Math.round(share * 100)}%`;

console.log(
  "| Transcript | Budget | Policy | Cost | Re-fetches | Calls over budget | User facts | Result facts |",
);
console.log("| --- | --- | --- | --- | --- | --- | --- | --- |");
for (const name of process.argv.length > 2 ? process.argv.slice(2) : LONG_TRANSCRIPTS) {
  for (const budget of [60_000, 100_000]) {
    for (const {
      name: policy,
      costUsd,
      refetches,
      overBudgetCalls,
      factShares,
      factsKept,
    } of await againstPeers(name, budget)) {
      const cells = [
        policy,
        `$${costUsd.toFixed(2)}`,
        refetches.calls,
        overBudgetCalls,
        percent(factShares.user),
        percent(factShares.toolResults),
        factsKept,
      ];
      console.log(
        `| ${name.replace(/(\/session)?\.jsonl/, "")} | ${budget / 1000}k | ${cells.join(" | ")} |`,
      );
    }
  }
}
