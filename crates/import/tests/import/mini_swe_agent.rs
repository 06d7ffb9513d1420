use ctxscope_fixtures::said;
use serde_json::{Value, json};

use crate::check;
use crate::imported::read;

fn bill_of(messages: Value) -> [u64; 4] {
    read(json!({ "trajectory_format": "mini-swe-agent-1.1", "messages": messages })).bill()
}

#[test]
fn a_list_of_messages() {
    check::sample("mini-swe-agent");
}

#[test]
fn a_whole_response_can_stand_for_a_message() {
    let call = json!({ "type": "function_call", "call_id": "c", "name": "bash", "arguments": "{}" });
    let messages = json!([
        said("user", "Hello"),
        { "object": "response", "output": [call], "usage": { "input_tokens": 57 } },
        { "type": "function_call_output", "call_id": "c", "output": "ok" },
    ]);
    assert_eq!(bill_of(messages), [1, 57, 0, 0]);
}

#[test]
fn a_format_error_holds_the_bill_of_the_reply_that_it_replaces() {
    let response = json!({ "usage": { "prompt_tokens": 57 } });
    let error = json!({ "role": "user", "content": "Format error", "extra": { "response": response } });
    assert_eq!(bill_of(json!([said("user", "Hello"), error])), [1, 57, 0, 0]);
}
