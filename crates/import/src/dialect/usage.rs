//! Every provider's usage object, as one [`Usage`].

use ctxscope_core::Usage;
use serde::Deserialize;

/// The union of the providers' fields. They differ in whether the input includes the cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct LoggedUsage {
    // Anthropic and OpenAI Responses; Codex.
    #[serde(alias = "inputTokens")]
    input_tokens: Count,
    #[serde(alias = "outputTokens")]
    output_tokens: Count,
    // Anthropic and Bedrock, whose input leaves these out.
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Count,
    #[serde(alias = "cacheWriteInputTokens")]
    cache_creation_input_tokens: Count,
    cache_creation: Option<Lifetimes>,
    // OpenAI, and servers that imitate it.
    #[serde(alias = "promptTokenCount", alias = "prompt_token_count")]
    prompt_tokens: Count,
    completion_tokens: Count,
    // Gateways send both spellings.
    prompt_tokens_details: Option<InputDetails>,
    completion_tokens_details: Option<OutputDetails>,
    input_tokens_details: Option<InputDetails>,
    output_tokens_details: Option<OutputDetails>,
    // Codex; DeepSeek; Gemini.
    #[serde(
        alias = "prompt_cache_hit_tokens",
        alias = "cachedContentTokenCount",
        alias = "cached_content_token_count"
    )]
    cached_input_tokens: Count,
    cache_write_input_tokens: Count,
    reasoning_output_tokens: Count,
    total_tokens: Count,
    // Gemini, whose output leaves the thoughts out.
    #[serde(alias = "candidatesTokenCount")]
    candidates_token_count: Count,
    #[serde(alias = "thoughtsTokenCount")]
    thoughts_token_count: Count,
}

/// Some loggers write whole numbers as `12.0`.
type Count = Option<f64>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
struct Lifetimes {
    #[serde(alias = "ephemeral_1h_input_tokens", alias = "ttl_12h_tokens")]
    long: Count,
}

/// An object for OpenAI; Gemini's Python SDK has a list by modality under the same name.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged)]
enum InputDetails {
    Cache { cached_tokens: Count, cache_write_tokens: Count, cache_write_tokens_details: Option<Lifetimes> },
    Other(serde::de::IgnoredAny),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
struct OutputDetails {
    #[serde(alias = "thinking_tokens")]
    reasoning_tokens: Count,
}

impl From<LoggedUsage> for Usage {
    fn from(logged: LoggedUsage) -> Self {
        // Capped far above any real count, so that sums cannot overflow.
        let tokens = |count: Count| u64::from(count.unwrap_or(0.0) as u32);
        let (read, write, lifetimes) = match logged.prompt_tokens_details.or(logged.input_tokens_details) {
            Some(InputDetails::Cache { cached_tokens, cache_write_tokens, cache_write_tokens_details }) => {
                (cached_tokens, cache_write_tokens, cache_write_tokens_details)
            }
            _ => (None, None, None),
        };
        let apart = tokens(logged.cache_read_input_tokens) + tokens(logged.cache_creation_input_tokens);
        let reasoning = logged
            .completion_tokens_details
            .or(logged.output_tokens_details)
            .and_then(|details| details.reasoning_tokens);
        let output = logged.completion_tokens.or(logged.output_tokens).or(logged.candidates_token_count);
        Self {
            input_tokens: logged
                .prompt_tokens
                .map_or(tokens(logged.input_tokens) + apart, |all| tokens(Some(all))),
            cache_read_tokens: tokens(logged.cache_read_input_tokens.or(read).or(logged.cached_input_tokens)),
            cache_write_tokens: tokens(
                logged.cache_creation_input_tokens.or(write).or(logged.cache_write_input_tokens),
            ),
            long_cache_write_tokens: tokens(logged.cache_creation.or(lifetimes).and_then(|split| split.long)),
            output_tokens: tokens(output) + tokens(logged.thoughts_token_count),
            reasoning_tokens: (reasoning.or(logged.reasoning_output_tokens).or(logged.thoughts_token_count))
                .map(|count| tokens(Some(count))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_provider_reports_the_same_call_alike() {
        for json in [
            r#"{"input_tokens":10,"cache_read_input_tokens":90,"cache_creation_input_tokens":null,"output_tokens":7}"#,
            r#"{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":90},"completion_tokens":7}"#,
            r#"{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":90},"input_tokens_details":null,"completion_tokens":7}"#,
            r#"{"inputTokens":10,"cacheReadInputTokens":90,"outputTokens":7}"#,
            r#"{"prompt_tokens":100.0,"cache_read_input_tokens":90,"completion_tokens":7}"#,
            r#"{"prompt_tokens":100,"prompt_cache_hit_tokens":90,"completion_tokens":7}"#,
            r#"{"input_tokens":100,"input_tokens_details":{"cached_tokens":90},"output_tokens":7}"#,
            r#"{"input_tokens":100,"cached_input_tokens":90,"output_tokens":7,"reasoning_output_tokens":4}"#,
            r#"{"promptTokenCount":100,"cachedContentTokenCount":90,"candidatesTokenCount":3,"thoughtsTokenCount":4}"#,
            r#"{"prompt_token_count":100,"cached_content_token_count":90,"candidates_token_count":7,"prompt_tokens_details":[{}]}"#,
        ] {
            let usage = Usage::from(serde_json::from_str::<LoggedUsage>(json).unwrap());
            assert_eq!(
                (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens),
                (100, 90, 7),
                "{json}"
            );
        }
    }
}
