//! Langfuse's observations, exported with their trace or on their own.

use serde_json::Value;

use super::*;
use crate::clock;
use crate::dialect::frameworks::{first, unquoted};
use crate::json::Fields;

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
            output: unquoted(&observation["output"]),
            usage: ["usageDetails", "usage"].into_iter().find_map(|key| usage(&observation[key])),
        }
    });
    Some(Span {
        id: id.into(),
        parent: observation["parentObservationId"].as_str().map(str::to_owned),
        generation,
    })
}

/// Each kind of token should be counted under one key only, which the total confirms or not.
fn usage(details: &Value) -> Option<Usage> {
    let sum = |words: &[&str]| {
        let named = details
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !key.ends_with("Cost") && words.iter().any(|word| key.contains(word)));
        named.filter_map(|(_, count)| tokens(count)).sum::<u64>()
    };
    let (input, inputs, outputs) = (tokens(&details["input"])?, sum(&["input"]), sum(&["output"]));
    let (cache_read_tokens, cache_write_tokens) =
        (sum(&["cache_read", "cached"]), sum(&["cache_creation", "cache_write"]));
    let are_apart = tokens(&details["total"]).is_none_or(|total| inputs + outputs <= total)
        || cache_read_tokens + cache_write_tokens > input;
    Some(Usage {
        input_tokens: if are_apart { inputs } else { input },
        output_tokens: if are_apart { outputs } else { tokens(&details["output"]).unwrap_or(0) },
        cache_read_tokens,
        cache_write_tokens,
        ..Usage::default()
    })
}
