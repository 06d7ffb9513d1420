//! Files that are no logs.

use ctxscope_core::{Error, ErrorCode};

use crate::imported::{read, try_read};

fn refusal(content: &str) -> Error {
    try_read(&[("log", content.to_owned())]).err().expect("a refusal")
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause_and_what_was_expected() {
    for (content, cause) in [
        ("", "empty"),
        ("Dear diary,\n", "line 1: not valid JSON"),
        (r#"{"name": "a package"}"#, "not in a known format"),
        ("{\n  \"messages\": [\n    {\"role\": \"user\"", "line 1: the JSON is cut off"),
        ("{\0}\0", "without a byte order mark"),
        (&("[".repeat(1_000_000) + "\n"), "cut off"),
    ] {
        let Error { code, message, .. } = refusal(content);
        assert_eq!(code, ErrorCode::UnknownFormat, "{message}");
        assert!(message.contains(cause) && message.contains("Expected an agent's transcript"), "{message}");
    }
}

#[test]
fn yaml_whose_aliases_multiply_is_refused() {
    let mut yaml = "interactions: &a0 []\n".to_owned();
    for level in 1..=12 {
        yaml += &format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    }
    let message = refusal(&yaml).message;
    assert!(message.contains("YAML"), "{message}");
}

#[test]
fn a_record_that_is_nested_too_deeply_is_skipped() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let log = read(format!("{{\"resourceSpans\":[]}}\n{{\"resourceSpans\":{deep}}}"));
    let skipped = &log.transcript.files[0].skipped;
    assert!(matches!(skipped[..], [(2, reason)] if reason.contains("nested")), "{skipped:?}");
}
