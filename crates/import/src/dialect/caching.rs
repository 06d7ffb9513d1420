//! What requests ask of a cache, and what responses say of it.

use ctxscope_core::cache_rules::Tier;
use ctxscope_core::{Caching, RecordedMiss};
use serde_json::Value;

use crate::builder::Builder;

/// Whether a `cache_control` or its like asks for the long lifetime.
fn is_long(marker: &Value) -> bool {
    matches!(marker["ttl"].as_str(), Some("1h" | "12h"))
}

/// Notes a marker on the block that was pushed last, if `marker` is one.
pub fn mark(builder: &mut Builder, marker: &Value) {
    if marker.is_object() {
        builder.mark(is_long(marker), false);
    }
}

/// From a request's top-level fields; the markers are noted as its blocks are read.
pub fn of_request(options: &Value) -> Caching {
    let (anthropic, openai) = (&options["cache_control"], &options["prompt_cache_options"]);
    Caching {
        markers: Vec::new(),
        automatic: anthropic
            .is_object()
            .then_some(true)
            .or(openai["mode"].as_str().map(|mode| mode != "explicit")),
        long: is_long(anthropic) || is_long(openai),
        in_memory: options["prompt_cache_retention"] == "in_memory",
    }
}

/// From Anthropic's `diagnostics` or OpenAI's `prompt_cache_diagnostics`. Answers such as `unavailable` are no reason.
pub fn recorded_miss(diagnostics: &Value) -> Option<RecordedMiss> {
    let reason = diagnostics["cache_miss_reason"]["type"].as_str().or(diagnostics["reason"].as_str())?;
    let tier = match reason {
        "model_changed" => Some(Tier::Model),
        "tools_changed" => Some(Tier::Tools),
        "system_changed" => Some(Tier::System),
        "messages_changed" | "context_compacted" => Some(Tier::Messages),
        "prompt_cache_key_changed"
        | "text_format_changed"
        | "reasoning_effort_changed"
        | "verbosity_changed"
        | "service_tier_changed" => Some(Tier::Settings),
        // OpenAI's input holds the instructions as well as the messages.
        "input_changed" => None,
        _ => return None,
    };
    Some(RecordedMiss { reason: reason.into(), tier, is_compaction: reason == "context_compacted" })
}
