//! Langfuse's observations, exported with their trace or on their own.

use ctxscope_core::source::Sources;
use ctxscope_core::{Result, Usage};
use serde_json::Value;

use crate::builder::Builder;
use crate::clock;
use crate::dialect::frameworks::{first, items, unquoted};
use crate::json::Fields;
use crate::traces::{Generation, Span, tokens};

pub fn recognises(fields: &Fields) -> bool {
    let is_observation = |fields: &Fields| fields.has(&["id", "traceId", "type", "startTime"]);
    let first_of = |list: crate::json::Raw| {
        list.parse::<Vec<crate::json::Raw>>()
            .is_ok_and(|list| list.first().is_some_and(|first| is_observation(&Fields::of(first.json()))))
    };
    is_observation(fields)
        || fields.has(&["trace", "observations"])
        || ["observations", "data"].into_iter().filter_map(|key| fields.get(key)).any(first_of)
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    super::read(sources, builder, span_of)
}

fn span_of(observation: &Value) -> Option<Span> {
    let (id, start) = (observation["id"].as_str()?, observation["startTime"].as_str()?);
    let generation = (observation["type"].as_str()? == "GENERATION").then(|| {
        let metadata = unquoted(&observation["metadata"]);
        let tools = unquoted(
            [&metadata["attributes"]["ai.prompt.tools"], &metadata["tools"]]
                .into_iter()
                .find(|tools| !tools.is_null())
                .unwrap_or(&Value::Null),
        );
        Generation {
            start: clock::seconds(start),
            model: first(observation, &["model", "providedModelName"]).clone(),
            input: unquoted(&observation["input"]),
            tools: items(&tools).to_vec(),
            is_body: false,
            failed: observation["level"] == "ERROR",
            output: unquoted(&observation["output"]),
            usage: ["usageDetails", "usage"].into_iter().find_map(|key| usage(&observation[key])),
        }
    });
    Some(Span {
        id: id.into(),
        parent: observation["parentObservationId"].as_str().map(str::to_owned),
        generation,
        schema: None,
    })
}

/// Each integration names the kinds of tokens in its own way, and counts the cache in `input` or apart from it.
fn usage(details: &Value) -> Option<Usage> {
    let largest = |words: &[&str]| {
        let named = details.as_object().into_iter().flatten();
        let named =
            named.filter(|(key, _)| !key.ends_with("Cost") && words.iter().any(|word| key.contains(word)));
        named.filter_map(|(_, count)| tokens(count)).max().unwrap_or(0)
    };
    let input = tokens(first(details, &["input", "prompt_tokens", "promptTokens", "input_tokens"]))?;
    let output =
        tokens(first(details, &["output", "completion_tokens", "completionTokens", "output_tokens"]))
            .unwrap_or(0);
    let (read, write) = (largest(&["cache_read", "cached"]), largest(&["cache_creation", "cache_write"]));
    let with_reasoning = output + largest(&["reasoning"]);
    let total = tokens(first(details, &["total", "total_tokens", "totalTokens"]));
    let is_cache_apart =
        total.is_none_or(|total| input + read + write + output <= total) || read + write > input;
    let input_tokens = if is_cache_apart { input + read + write } else { input };
    let output_tokens = if total.is_none_or(|total| input_tokens + with_reasoning <= total) {
        with_reasoning
    } else {
        output
    };
    Some(Usage {
        input_tokens,
        output_tokens,
        cache_read_tokens: read,
        cache_write_tokens: write,
        ..Usage::default()
    })
}
