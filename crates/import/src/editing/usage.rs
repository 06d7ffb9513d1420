//! The input that one live call was billed for.

use ctxscope_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use crate::dialect::usage::LoggedUsage;

/// From any provider's or framework's usage, or a response that holds one. The error says why there is no figure.
pub fn billed_input(given: &Value) -> Result<i64, String> {
    let held = ["usage", "usageMetadata", "usage_metadata"]
        .into_iter()
        .map(|key| &given[key])
        .find(|usage| usage.is_object());
    let mut usage = held.unwrap_or(given);
    if usage.is_array() {
        return Err("A list of usages was given. Pass the usage of this one call.".into());
    }
    let has_server_calls =
        usage["server_tool_use"].as_object().into_iter().flatten().any(|(_, calls)| calls.as_u64() > Some(0));
    match usage["iterations"].as_array().map(Vec::as_slice) {
        // Later ones have the results of server tools added to the prompt.
        Some([first, ..]) if first["type"] == "message" => usage = first,
        Some([_, ..]) => {
            return Err(
                "The server compacted or rerouted this call, so its usage is not that of the request.".into(),
            );
        }
        _ if has_server_calls => {
            return Err("Server tools ran, so this usage is summed over several steps.".into());
        }
        _ => {}
    }
    // The AI SDK's middleware, and Gemini's Interactions API.
    let whole = usage["inputTokens"]["total"].as_u64().or(usage["total_input_tokens"].as_u64());
    let logged = || Some(Usage::from(LoggedUsage::deserialize(usage).ok()?).input_tokens);
    whole
        .or_else(logged)
        .filter(|&tokens| tokens > 0)
        .map(|tokens| tokens as i64)
        .ok_or("No count of input tokens was found in it.".into())
}
