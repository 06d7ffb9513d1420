//! Claude reads a tool as one line of JSON, and a call as its name and tagged arguments.

use serde_json::{Value, json};

use crate::python_json::{DEFAULT, Dumps, Texts, python};

pub fn tool(function: &Value) -> String {
    let mut fields = json!({"name": function["name"], "parameters": function["parameters"]});
    if function["description"].as_str().is_some_and(|description| !description.is_empty()) {
        fields["description"] = function["description"].clone();
    }
    if function["input_examples"].is_array() {
        fields["input_examples"] = function["input_examples"].clone();
    }
    format!("<function>{}</function>", Dumps { sort_keys: true, ..DEFAULT }.to_string(&fields))
}

/// Strings stand in their tags unquoted. The tags are the frame's `argument`.
pub fn call<'a>(name: &'a str, arguments: &'a Value) -> Texts<'a> {
    let bare = |value: &'a Value| value.as_str().map_or_else(|| python(value).into(), Into::into);
    let mut texts = vec![name.into()];
    match arguments {
        Value::Object(fields) => {
            texts.extend(fields.iter().flat_map(|(key, value)| [key.into(), bare(value)]))
        }
        other => texts.push(bare(other)),
    }
    texts
}
