//! Each generation of Gemini reads tools in a notation of its own.

use serde_json::{Map, Value};

use crate::python_json::{Texts, python};
use crate::render::schema::{Document, Schema};

/// Stands for the special token that quotes a string: it is one token, and joins with nothing.
const QUOTE: &str = "0";

/// A tool's names and descriptions, and a token for each type.
pub fn tool_strings(function: &Value) -> Texts<'static> {
    fn gather(schema: &Schema, texts: &mut Vec<String>) {
        let listed = ["enum", "required"].iter().flat_map(|key| schema.list(key)).filter_map(Value::as_str);
        texts.extend(
            listed.chain([schema.text("description"), schema.text("format"), QUOTE]).map(str::to_owned),
        );
        for (name, _, field) in schema.properties() {
            texts.push(name.to_owned());
            gather(&field, texts);
        }
        schema.items().iter().for_each(|items| gather(items, texts));
    }
    let mut texts: Vec<String> =
        ["name", "description"].iter().filter_map(|key| function[key].as_str()).map(str::to_owned).collect();
    gather(&Document::new(&function["parameters"]).root(), &mut texts);
    texts.into_iter().map(Into::into).collect()
}

/// A name, and the keys and strings of a value.
pub fn strings<'a>(name: &'a str, value: &'a Value) -> Texts<'a> {
    let mut texts = vec![name.into()];
    match value {
        Value::String(text) => texts.push(text.into()),
        Value::Array(items) => texts.extend(items.iter().flat_map(|item| strings("", item))),
        Value::Object(fields) => texts.extend(fields.iter().flat_map(|(key, field)| strings(key, field))),
        _ => {}
    }
    texts
}

/// A function with a docstring, after a dataclass for each object among its parameters.
pub fn python_stub(function: &Value) -> String {
    let (name, description) =
        (function["name"].as_str().unwrap_or_default(), function["description"].as_str().unwrap_or_default());
    let mut classes = String::new();
    let (fields, docs) =
        python_fields(&Document::new(&function["parameters"]).root(), &camel_case(name), &mut classes);
    let parameters: String = fields.iter().map(|field| format!("    {field},\n")).collect();
    format!(
        "{classes}def {name}(\n{parameters}) -> dict:\n  \"\"\"{description}\n\n  Args:\n{docs}  \"\"\"\n"
    )
}

fn python_fields(schema: &Schema, owner: &str, classes: &mut String) -> (Vec<String>, String) {
    let field = |(name, required, field): &(&str, bool, Schema)| {
        let annotation = python_type(field, &format!("{owner}{}", camel_case(name)), classes);
        let default = if *required { "" } else { " | None = None" };
        (format!("{name}: {annotation}{default}"), format!("    {name}: {}\n", field.text("description")))
    };
    schema.properties().iter().map(field).unzip()
}

fn python_type(schema: &Schema, class: &str, classes: &mut String) -> String {
    let choices: Vec<String> =
        schema.list("enum").iter().map(|choice| choice.to_string().replace('"', "'")).collect();
    let union: Vec<String> =
        schema.alternatives().iter().map(|choice| python_type(choice, class, classes)).collect();
    match schema.types().first().map_or("", String::as_str) {
        _ if !choices.is_empty() => format!("Literal[{}]", choices.join(", ")),
        _ if !union.is_empty() => union.join(" | "),
        "array" => format!(
            "list[{}]",
            schema.items().map_or("Any".into(), |items| python_type(&items, class, classes))
        ),
        "object" => {
            let (fields, docs) = python_fields(schema, class, classes);
            if fields.is_empty() {
                return "dict".into();
            }
            let (description, fields) = (schema.text("description"), fields.join("\n  "));
            classes.push_str(&format!(
                "@dataclasses.dataclass(kw_only=True)\nclass {class}:\n  \"\"\"{description}\n\n  Attributes:\n{docs}  \"\"\"\n  {fields}\n\n\n"
            ));
            class.into()
        }
        "string" => "str".into(),
        "integer" => "int".into(),
        "number" => "float".into(),
        "boolean" => "bool".into(),
        "null" => "None".into(),
        _ => "Any".into(),
    }
}

fn camel_case(name: &str) -> String {
    let capitalised = |word: &str| {
        word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
    };
    name.split('_').map(capitalised).collect()
}

pub fn python_call(name: &str, arguments: &Value) -> String {
    let arguments = match arguments {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| format!("{key}={}", python(value)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.as_str().map_or_else(|| python(other), str::to_owned),
    };
    format!("print(default_api.{name}({arguments}))")
}

pub fn declaration(function: &Value) -> String {
    let mut fields = Map::new();
    if function["description"].as_str().is_some_and(|description| !description.is_empty()) {
        fields.insert("description".into(), function["description"].clone());
    }
    fields.insert("parameters".into(), simplified(&Document::new(&function["parameters"]).root()));
    tagged("declaration", function["name"].as_str().unwrap_or_default(), &fields.into())
}

/// A schema with its references expanded and only the keywords that Gemini prompts with.
fn simplified(schema: &Schema) -> Value {
    let properties: Map<_, _> =
        schema.properties().iter().map(|(name, _, field)| (name.to_string(), simplified(field))).collect();
    let fields: [(&str, Value); 8] = [
        ("anyOf", schema.alternatives().iter().map(simplified).collect()),
        ("description", schema.text("description").into()),
        ("enum", schema.list("enum").into()),
        ("items", schema.items().as_ref().map(simplified).into()),
        ("nullable", schema.get("nullable").cloned().into()),
        ("properties", properties.into()),
        ("required", schema.list("required").into()),
        ("type", schema.types().first().map(|name| name.to_uppercase()).into()),
    ];
    let is_empty = |value: &Value| {
        value.is_null()
            || *value == ""
            || *value == Value::Array(Vec::new())
            || *value == Value::Object(Map::new())
    };
    fields.into_iter().filter(|(_, value)| !is_empty(value)).collect()
}

pub fn tagged(tag: &str, name: &str, value: &Value) -> String {
    fn notation(value: &Value) -> String {
        match value {
            Value::String(text) => format!("{QUOTE}{text}{QUOTE}"),
            Value::Array(items) => format!("[{}]", items.iter().map(notation).collect::<Vec<_>>().join(",")),
            Value::Object(fields) => {
                format!(
                    "{{{}}}",
                    fields
                        .iter()
                        .map(|(key, field)| format!("{key}:{}", notation(field)))
                        .collect::<Vec<_>>()
                        .join(",")
                )
            }
            other => other.to_string(),
        }
    }
    format!("{tag}:default_api:{name}{}", notation(value))
}
