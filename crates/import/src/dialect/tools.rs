//! Tool definitions and response schemas of every API, in the model's one shape for each.

use ctxscope_core::{Availability, Kind};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::builder::Builder;
use crate::builder_state::Deferred;
use crate::dialect::caching;
use crate::draft::Draft;
use crate::json::{Parsed, Raw};

pub const GROUP_KEYS: [&str; 3] = ["functionDeclarations", "function_declarations", "tools"];
/// A Chat tool's wrapper, and an MCP server's credentials.
const UNHASHED_KEYS: [&str; 4] = ["function", "authorization", "authorization_token", "headers"];
const SCHEMA_KEYS: [&str; 5] =
    ["parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema", "format"];

/// A tool's name as the model calls it. MCP namespaces follow the `mcp__<server>__<tool>` convention.
pub fn qualified(namespace: Option<&str>, name: &str) -> String {
    match namespace.filter(|namespace| namespace.starts_with("mcp__")) {
        Some(namespace) => format!("{}__{name}", namespace.trim_end_matches('_')),
        None => name.to_owned(),
    }
}

pub fn push_all(builder: &mut Builder, tools: Option<Raw>, availability: Availability) -> Parsed<Deferred> {
    let mut deferred = Deferred::default();
    for tool in tools.map(Raw::one_or_many).transpose()?.unwrap_or_default() {
        let marker = push_group_or_tool(builder, tool, None, availability, &mut deferred)?;
        caching::mark(builder, &marker);
    }
    Ok(deferred)
}

/// Gemini's function declarations, or a namespace.
#[derive(Deserialize)]
struct Group<'a> {
    #[serde(borrow, alias = "functionDeclarations", alias = "function_declarations")]
    tools: Vec<Raw<'a>>,
}

/// Returns the cache marker, which is no part of the definition.
fn push_group_or_tool(
    builder: &mut Builder,
    raw: Raw,
    namespace: Option<&str>,
    availability: Availability,
    deferred: &mut Deferred,
) -> Parsed<Value> {
    builder.reading(raw.json());
    let mut tool: Value = raw.parse()?;
    if let Some(marker) = tool.get("cachePoint") {
        return Ok(marker.clone());
    }
    if let Some(spec) = tool.get("toolSpec") {
        tool = json!({"name": spec["name"], "description": spec["description"], "input_schema": spec["inputSchema"]["json"]});
    }
    let marker = tool.as_object_mut().and_then(|fields| fields.shift_remove("cache_control"));
    if GROUP_KEYS.iter().any(|key| tool[key].is_array()) {
        for member in raw.parse::<Group>()?.tools {
            push_group_or_tool(builder, member, tool["name"].as_str(), availability, deferred)?;
        }
    } else {
        push(builder, &tool, namespace, availability, deferred);
    }
    Ok(marker.unwrap_or_default())
}

fn push(
    builder: &mut Builder,
    tool: &Value,
    namespace: Option<&str>,
    availability: Availability,
    deferred: &mut Deferred,
) {
    let function = tool.get("function").or(tool.get("custom")).unwrap_or(tool);
    let identity = &as_hashed(tool);
    let is_ours = matches!(tool["type"].as_str(), None | Some("function" | "custom"));
    let Some(name) = function["name"].as_str().filter(|_| is_ours).map(|name| qualified(namespace, name))
    else {
        // Gemini names its own tools by their only key.
        let key =
            || tool.as_object()?.iter().find(|(_, value)| !value.is_null()).map(|(key, _)| key.as_str());
        let kind = tool["type"].as_str().or_else(key).unwrap_or_default();
        builder.push(Draft {
            identity,
            ..Draft::text(Kind::Tool(Availability::Provider), kind)
                .named(tool["name"].as_str().or(Some(kind)))
        });
        return;
    };
    // Chat templates print a Chat tool exactly as it was passed.
    let definition =
        if tool.get("function").is_some() { tool.to_string() } else { chat_shape(function).to_string() };
    let is_deferred = tool["defer_loading"] == true && availability == Availability::Declared;
    let kind = Kind::Tool(if is_deferred { Availability::Deferred } else { availability });
    builder.push(Draft { identity, ..Draft::text(kind, &definition).named(Some(&name)) });
    if is_deferred {
        deferred.insert(name, definition);
    }
}

/// A server reads a tool's own fields by name. Only inside them does key order count.
fn as_hashed(tool: &Value) -> String {
    let fields = |object: &Value| {
        object
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, value)| {
                !UNHASHED_KEYS.contains(&key.as_str())
                    && !value.is_null()
                    && (*key != "type" || *value != "custom")
            })
            .map(|(key, value)| format!("{key}:{value}"))
            .collect::<Vec<_>>()
    };
    let mut fields = [fields(tool), fields(&tool["function"])].concat();
    fields.sort();
    fields.join(",")
}

fn chat_shape(function: &Value) -> Value {
    let schema =
        SCHEMA_KEYS.iter().map(|key| &function[key]).find(|schema| !schema.is_null()).unwrap_or(&Value::Null);
    let fields = [
        ("name", &function["name"]),
        ("description", &function["description"]),
        ("parameters", schema),
        ("input_examples", &function["input_examples"]),
    ];
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    json!({"type": "function", "function": present.map(|(key, value)| (key.to_owned(), value.clone())).collect::<Map<_, _>>()})
}

/// `format` is OpenAI's `response_format` or `text.format`, or Anthropic's output format.
pub fn push_response_schema(builder: &mut Builder, format: &Value) {
    let format = format.get("json_schema").unwrap_or(format);
    if format["schema"].is_object() {
        let body =
            json!({"name": format["name"], "description": format["description"], "schema": format["schema"]});
        builder.push(Draft::text(Kind::ResponseSchema, &body.to_string()));
    }
}
