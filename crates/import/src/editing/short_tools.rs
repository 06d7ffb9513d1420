//! Shortens the definition of a tool.

use serde_json::Value;

const SCHEMA_MAPS: [&str; 4] = ["properties", "$defs", "definitions", "patternProperties"];

/// Their values are data, in which a `description` is no prose.
const SCHEMA_DATA: [&str; 6] = ["default", "const", "enum", "examples", "input_examples", "cache_control"];

/// A function's definition, in any API's shape, with one sentence of description and none on its parameters.
pub fn shortened(definition: &Value) -> Value {
    let mut short = definition.clone();
    let function = if short.get("function").is_some() { &mut short["function"] } else { &mut short };
    for (key, value) in function.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(text) if key == "description" => *text = first_sentence(text).to_owned(),
            _ if SCHEMA_DATA.contains(&key.as_str()) => {}
            schema => strip_descriptions(schema),
        }
    }
    short
}

fn first_sentence(text: &str) -> &str {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let ends_sentence = |&(at, _): &(usize, &str)| line[at + 2..].starts_with(char::is_uppercase);
    line.match_indices(". ").find(ends_sentence).map_or(line, |(at, _)| &line[..=at])
}

fn strip_descriptions(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(strip_descriptions),
        Value::Object(fields) => {
            fields.shift_remove("description");
            for (key, value) in fields.iter_mut().filter(|(key, _)| !SCHEMA_DATA.contains(&key.as_str())) {
                match value {
                    Value::Object(named) if SCHEMA_MAPS.contains(&key.as_str()) => {
                        named.values_mut().for_each(strip_descriptions)
                    }
                    inner => strip_descriptions(inner),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_parameter_named_description_is_no_prose() {
        let tool = |description: &str, parameter: Value| json!({"name": "file", "description": description, "input_schema": {"properties": {"description": parameter}}});
        let long = tool(
            "Files a bug, e.g. a crash. Use it often.",
            json!({"type": "string", "description": "What broke"}),
        );
        assert_eq!(shortened(&long), tool("Files a bug, e.g. a crash.", json!({"type": "string"})));
    }
}
