use serde_json::json;

use crate::check;
use crate::imported::read;

#[test]
fn older_langchain_keeps_usage_in_the_response_metadata() {
    let messages = json!([
        { "type": "human", "data": { "content": "Hi" } },
        { "type": "ai", "data": { "content": "Yes", "response_metadata": { "token_usage": { "prompt_tokens": 57 } } } },
    ]);
    assert_eq!(read(messages).bill(), [1, 57, 0, 0]);
}

#[test]
fn langchain_serialised() {
    check::sample("LangChain, serialised");
}

#[test]
fn langchain_stored() {
    check::sample("LangChain, stored");
}

#[test]
fn ai_sdk_model_messages() {
    check::sample("AI SDK");
}

#[test]
fn ai_sdk_interface_messages() {
    check::sample("AI SDK, for a chat interface");
}

#[test]
fn converse_messages() {
    check::sample("Converse");
}
