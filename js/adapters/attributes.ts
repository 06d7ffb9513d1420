import type { LiveCall } from "./options.js";

/** Only billed figures get OpenTelemetry's names, since those say nothing of a basis. */
export function attributesOf(
  call: Omit<LiveCall, "attributes">,
  requestedModel: unknown,
): LiveCall["attributes"] {
  const { usage, cache, fit } = call;
  const named = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": requestedModel ?? call.model,
    "gen_ai.response.model": call.model,
    "gen_ai.conversation.id": call.conversation,
    "gen_ai.usage.input_tokens": usage?.inputTokens,
    "gen_ai.usage.output_tokens": usage?.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage?.cacheReadTokens,
    "gen_ai.usage.cache_creation.input_tokens": usage?.cacheWriteTokens,
    "gen_ai.usage.reasoning.output_tokens": usage?.reasoningTokens,
    "ctxscope.list_price_usd": call.costUsd,
    "ctxscope.cache.cause": cache?.cause,
    "ctxscope.cache.estimated_lost_tokens": cache?.break?.lostTokens,
    "ctxscope.buckets.basis": call.basis,
    ...Object.fromEntries(
      Object.entries(call.buckets).map(([name, tokens]) => [`ctxscope.buckets.${name}`, tokens]),
    ),
    "ctxscope.window.budget": fit?.budget,
    "ctxscope.window.basis": fit?.basis,
    "ctxscope.window.before": fit?.before,
    "ctxscope.window.after": fit?.after,
  };
  return Object.fromEntries(
    Object.entries(named).filter(([, value]) => value != null),
  ) as LiveCall["attributes"];
}
