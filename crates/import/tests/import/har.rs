use ctxscope_fixtures::{event_stream, har, said, samples};
use serde_json::json;

use crate::check;
use crate::imported::read;

fn bill_of_response(response: &str) -> [u64; 4] {
    read(har("https://a.invalid/messages", json!({ "messages": [said("user", "Hello")] }), response)).bill()
}

#[test]
fn a_capture() {
    check::sample("HAR");
}

#[test]
fn a_stream_that_ends_in_zeros_keeps_its_bill() {
    let stream = event_stream(&[
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 7, "cache_read_input_tokens": 50 } } }),
        json!({ "type": "message_delta", "usage": { "input_tokens": 0, "cache_read_input_tokens": 0 } }),
    ]);
    assert_eq!(bill_of_response(&stream), [1, 57, 50, 0]);
}

#[test]
fn a_response_that_is_cut_off_is_a_call_without_a_bill() {
    assert_eq!(bill_of_response(r#"{"id": "m"#), [1, 0, 0, 0]);
}

#[test]
fn code_assist_wraps_both_bodies() {
    let capture = har(
        "https://a.invalid/v1internal:streamGenerateContent",
        json!({ "model": "gemini-2.5-pro", "request": { "contents": [{ "parts": [{ "text": "Hi" }] }] } }),
        &event_stream(&[json!({ "response": { "usageMetadata": { "promptTokenCount": 57 } } })]),
    );
    assert_eq!(read(capture).bill(), [1, 57, 0, 0]);
}

#[test]
fn a_status_may_be_written_with_a_point() {
    let capture = samples::named("HAR").saved().replace(r#""status":200"#, r#""status":200.0"#);
    assert_eq!(read(capture).bill(), [2, 4_200, 1_920, 0]);
}
