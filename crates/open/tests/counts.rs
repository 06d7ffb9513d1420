//! Requests, counted with an open model's own tokenizer and template.

use std::fs;
use std::sync::Arc;

use ctxscope_core::source::InMemory;
use ctxscope_core::{Basis, ErrorCode, RequestCount, Subtraction};
use ctxscope_fixtures::{
    block_on, byte_tokenizer, byte_tokenizer_config, parse_lines, request_for_each_api, shared,
};
use ctxscope_open::HubModel;
use ctxscope_tokenize::{Counting, OpenModel, TokenizerFiles};
use serde_json::{Value, json};

const NOW: &str = "2027-01-02T03:04:05";

fn count(model: &Arc<HubModel>, request: &Value) -> RequestCount {
    let request = request.to_string();
    let sources = InMemory::single(request.as_bytes());
    let transcript = ctxscope_import::read_requests(&sources).unwrap();
    let counting = Counting { open: Some(model.clone()), ..Counting::default() };
    block_on(counting.counter(&transcript, &sources).count_requests()).unwrap().remove(0)
}

#[test]
fn an_open_model_is_counted_exactly_with_its_own_template() {
    let (tokenizer, config) = (byte_tokenizer().to_string(), Some(byte_tokenizer_config().to_string()));
    let model = Arc::new(HubModel::new(&TokenizerFiles { tokenizer, config, template: None }, NOW).unwrap());
    let [_, (_, chat), ..] = request_for_each_api();
    let counted = count(&model, &chat);

    // `$` stands for the one token that ends a message.
    let [system, tools, conversation, tool_results] = [
        "system:Be brief.$assistant:",
        r#"[{"type": "function", "function": {"name": "find", "description": "Runs find.", "parameters": {"type": "object", "properties": {"id": {"type": "string"}}}}}]"#,
        r#"user:Go.$assistant:{"id": "7"}$"#,
        "tool:Found.$",
    ]
    .map(|rendered| rendered.len() as i64);
    assert_eq!(counted.subtraction, Subtraction { system, tools, tool_results, conversation });
    assert_eq!(
        (counted.basis, counted.buckets.total(), counted.buckets.tools),
        (Basis::Exact, counted.total, tools)
    );
    assert_eq!(model.count_text("né<|end|>"), Ok(4));
}

#[test]
fn a_file_that_is_no_tokenizer_is_refused() {
    let files = TokenizerFiles { tokenizer: "{}".into(), config: None, template: None };
    assert_eq!(HubModel::new(&files, NOW).err().map(|error| error.code), Some(ErrorCode::Tokenizer));
}

#[test]
fn qwen_counts_equal_hugging_faces() {
    let Some(reference) = shared("reference") else { return };
    let read = |name: &str| Ok(fs::read_to_string(reference.join("qwen2.5-tokenizer").join(name)).ok());
    let model = Arc::new(HubModel::new(&TokenizerFiles::read(read).unwrap(), NOW).unwrap());
    let cases = parse_lines(&fs::read_to_string(reference.join("counts-qwen2.5.jsonl")).unwrap());
    assert!(!cases.is_empty());
    for case in cases {
        let ours = count(&model, &json!({ "messages": case["messages"], "tools": case["tools"] }));
        let [system, tools, tool_results, conversation] = ["system", "tools", "tool_results", "conversation"]
            .map(|name| case["subtraction"][name].as_i64().unwrap());
        assert_eq!(ours.subtraction, Subtraction { system, tools, tool_results, conversation });
        assert_eq!((Some(ours.total), ours.basis), (case["total"].as_i64(), Basis::Exact));
        assert_eq!(ours.buckets.total(), ours.total);
    }
}
