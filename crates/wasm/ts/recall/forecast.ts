// What a run will take, in the words of both the page and the CLI.
import type { Forecast } from "./answerer.js";

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 5_400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3_600).toFixed(1)} h`;
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`;
}

export function forecastText({ seconds, lanes, calls }: Forecast, device: string): string {
  if (!calls)
    return `This will take about ${duration(seconds ?? 0)} on ${device}${lanes > 1 ? `, with ${lanes} workers` : ""}, going by a timed pass.`;
  const [likely, most] = (calls.costUsd ?? []).map((usd) => `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`);
  const cost = likely
    ? `That is about ${likely} at list prices, and up to ${most} if every answer runs to its limit.`
    : "This model has no known price.";
  return `This sends ${calls.count.toLocaleString("en")} calls, with about ${calls.inputTokens.toLocaleString("en")} input tokens, to the ${device}. ${cost}`;
}
