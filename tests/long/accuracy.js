// Prints the tables of docs/accuracy.md.
import { APIS, growthErrors, requestErrors } from "../support/accuracy.js";
import { lostShares, readAgreement } from "../support/cache-accuracy.js";
import { corpus, expectedTotals, quantile } from "../support/project.js";

const percent = (share) => `${(share * 100).toFixed(1).replace("-", "−")}%`;
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

row("API", "Requests", "Exact", "Median", "p90");
row("---", "---:", "---:", "---:", "---:");
for (const [api, nameVertex] of [...APIS.map((name) => [name, false]), ["gemini", true]]) {
  const { samples, exact, median, p90 } = await requestErrors(api, nameVertex);
  row(
    nameVertex ? "gemini, told which went to Vertex AI" : api,
    samples,
    percent(exact),
    percent(median),
    percent(p90),
  );
}

console.log();
row("Transcript", "Steps", "Median", "p90", "Drift");
row("---", "---:", "---:", "---:", "---:");
const all = [];
for (const [path] of expectedTotals()) {
  const { errors, median, p90, drift } = await growthErrors(corpus(path));
  all.push(...errors);
  const name = path.replace(/(\/session)?\.jsonl$/, "").replace(/\/session\/subagents(\/agent-.{4}).*/, "$1");
  if (errors.length > 0) row(name, errors.length, percent(median), percent(p90), percent(drift));
}
row("All", all.length, percent(quantile(all, 0.5)), percent(quantile(all, 0.9)), "");

console.log();
row("Provider", "Calls", "Warm from outside", "Same hit or miss", "Hits within 2%", "Worst hit");
row("---", "---:", "---:", "---:", "---:", "---:");
for (const [provider, { calls, warm, judged, agreeing, errors }] of Object.entries(await readAgreement())) {
  const close = `${errors.filter((error) => error <= 0.02).length} of ${errors.length}`;
  row(
    provider,
    calls,
    warm,
    `${agreeing} of ${judged}`,
    close,
    errors.length ? percent(Math.max(...errors)) : "",
  );
}

console.log();
row("Transcripts", "Lost tokens", "Recorded", "Inferred", "Unexplained");
row("---", "---:", "---:", "---:", "---:");
for (const [format, { total, recorded, inferred, unexplained }] of Object.entries(await lostShares())) {
  row(
    format,
    total.toLocaleString("en"),
    ...[recorded, inferred, unexplained].map((tokens) => percent(tokens / total)),
  );
}
