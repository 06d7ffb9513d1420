//! Puts an Anthropic reply together from its stream, since in a thread no later request repeats it.

use serde_json::Value;

use crate::json::{Parsed, Raw};

/// The JSON of the reply's content; None for any other stream.
pub fn content(events: &[Raw]) -> Parsed<Option<String>> {
    let mut blocks: Vec<(Value, String)> = Vec::new();
    for event in events.iter().filter(|event| event.json().contains("\"content_block_")) {
        let mut event: Value = event.parse()?;
        if event["content_block"].is_object() {
            blocks.push((event["content_block"].take(), String::new()));
        }
        let Some((block, arguments)) = blocks.last_mut() else { continue };
        arguments.push_str(event["delta"]["partial_json"].as_str().unwrap_or_default());
        for key in ["text", "thinking", "signature"] {
            match (event["delta"][key].as_str(), block.get_mut(key)) {
                (Some(more), Some(Value::String(text))) => text.push_str(more),
                (Some(more), _) => block[key] = more.into(),
                (None, _) => {}
            }
        }
    }
    let whole = |(mut block, arguments): (Value, String)| {
        serde_json::from_str(&arguments).into_iter().for_each(|input| block["input"] = input);
        block
    };
    Ok((!blocks.is_empty()).then(|| blocks.into_iter().map(whole).collect::<Value>().to_string()))
}
