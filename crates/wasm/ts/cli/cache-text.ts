// What the cache did, for a terminal.
import { CAUSE_LABELS, EVIDENCE_LABELS } from "../generated/labels.js";
import type { Break, BreakGroup, CacheReport, CacheUse, CallRef } from "../generated/types.js";
import { dollars, plural, tokens, whole } from "./figures.js";
import { bold, dim, section, table, wrap } from "./terminal.js";

const GROUPS_SHOWN = 6;
const CALLS_NAMED = 4;

export function callName({ thread, number }: CallRef): string {
  return thread === "main" ? String(number) : `${number} of ${thread}`;
}

function loss({ lostTokens, lostUsd }: Break | BreakGroup): string {
  return `${lostUsd === null ? "" : `~${dollars(lostUsd)}, `}${tokens(lostTokens, "estimated")} tokens`;
}

function explanation({ evidence, reason, fix }: Break): string[] {
  return [
    ...wrap(`${reason} (${EVIDENCE_LABELS[evidence]})`, "    "),
    ...wrap(`Fix: ${fix}`, "    ").map(dim),
  ];
}

function groupLines(group: BreakGroup): string[] {
  const worst = group.breaks[0]!;
  const named = group.breaks.slice(0, CALLS_NAMED).map((each) => callName(each.call));
  const calls = `${group.count === 1 ? "call" : "calls"} ${named.join(", ")}${group.count > named.length ? ` and ${whole(group.count - named.length)} more` : ""}`;
  return [
    `  ${bold(worst.title)}  ${loss(group)}${worst.avoidable ? "" : ", not avoidable"}  ${dim(calls)}`,
    ...(worst.avoidable ? explanation(worst) : []),
  ];
}

export function cacheSections(cache: CacheReport | null): string[] {
  if (!cache) return [];
  const { groups, advice, disagreements } = cache;
  const lines = [
    ...groups.slice(0, GROUPS_SHOWN).flatMap(groupLines),
    ...(groups.length > GROUPS_SHOWN
      ? [dim(`  and ${plural(groups.length - GROUPS_SHOWN, "more cause")}`)]
      : []),
    ...(disagreements
      ? wrap(
          `On ${plural(disagreements, "call")}, the requests, the bill and the provider disagree; see cache.disagreement in the JSON.`,
        )
      : []),
  ];
  const plans = advice?.best
    ? advice.plans.map((plan, index) => [
        `~${dollars(plan.inputUsd)}`,
        plan.plan + (index === advice.best ? bold(" ← cheapest") : ""),
      ])
    : [];
  return [
    ...section(
      "Cache breaks",
      lines,
      cache.basis === "billed" ? "costliest first" : "simulated, since the log has no usage",
    ),
    ...section("Input under other cache settings", table(plans, "rl"), "simulated"),
  ];
}

export function verdictLines(cache: CacheUse | null): string[] {
  if (!cache) return [];
  const size = (number: number): string => tokens(number, cache.basis);
  return [
    `  ${size(cache.readTokens)} read, ${size(cache.writeTokens)} written, ${size(cache.uncachedTokens)} uncached`,
    ...(cache.break
      ? [
          `  ${bold(cache.break.title)}  ${loss(cache.break)} of call ${callName(cache.break.against)}`,
          ...explanation(cache.break),
        ]
      : [`  ${CAUSE_LABELS[cache.cause]}`]),
    ...wrap(cache.disagreement ?? ""),
  ];
}
