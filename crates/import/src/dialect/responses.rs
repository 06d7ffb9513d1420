//! An input or output item of the OpenAI Responses API.

use ctxscope_core::{Availability, Kind, Role};
use serde::Deserialize;

use crate::builder::Builder;
use crate::dialect::content::{push_as_json, push_content, push_result, push_text};
use crate::dialect::place::Place;
use crate::dialect::{injected, messages, tools};
use crate::draft::Draft;
use crate::json::{Parsed, Raw, Str, sealed_bytes};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    id: Option<Raw<'a>>,
    role: Option<Str<'a>>,
    content: Option<Raw<'a>>,
    call_id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    namespace: Option<Str<'a>>,
    #[serde(alias = "input", alias = "operation", alias = "code", alias = "queries")]
    arguments: Option<Raw<'a>>,
    action: Option<Raw<'a>>,
    #[serde(alias = "outputs", alias = "results")]
    output: Option<Raw<'a>>,
    summary: Option<Vec<SummaryPart<'a>>>,
    encrypted_content: Option<Raw<'a>>,
    tools: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct SummaryPart<'a> {
    #[serde(borrow)]
    text: Str<'a>,
}

pub enum Pushed {
    Item,
    /// It names an item that only the server has.
    Reference,
    /// Its type is unknown, and nothing was added.
    Unknown(String),
}

/// `agent_log` is the record's place in an agent's own log: there a developer message is the agent's doing, and
/// only its place tells one stripped reasoning item from the next.
pub fn push_item(builder: &mut Builder, raw: Raw, agent_log: Option<&str>) -> Parsed<Pushed> {
    let item: Item = raw.parse()?;
    builder.reading(raw.json());
    match item.kind.as_deref().unwrap_or(if item.role.is_some() { "message" } else { "item_reference" }) {
        "message" => {
            let role = messages::role(item.role.as_deref().unwrap_or_default());
            let place = match agent_log.is_some() && role == Role::Developer {
                true => Place {
                    kind: Some(injected::INJECTED),
                    name: Some("Developer message"),
                    ..Place::default()
                },
                false => Place::default(),
            };
            builder.open(role);
            match item.content {
                Some(content) => push_content(builder, content, place)?,
                None => push_text(builder, None, place),
            }
        }
        "reasoning" => {
            // An open model returns its reasoning whole, as content.
            let content = item
                .content
                .and_then(|parts| parts.parse::<Vec<SummaryPart>>().ok())
                .filter(|parts| !parts.is_empty());
            let summary: Vec<&str> = content
                .as_ref()
                .or(item.summary.as_ref())
                .into_iter()
                .flatten()
                .map(|part| &*part.text)
                .collect();
            let kind = Kind::Thinking { sealed_bytes: sealed_bytes(item.encrypted_content) };
            let identity =
                item.id.or(item.encrypted_content).map(Raw::json).or(agent_log).unwrap_or_default();
            builder.open(Role::Assistant);
            builder.push(Draft { identity, ..Draft::text(kind, &summary.join("\n\n")) });
        }
        "compaction" | "compaction_summary" => {
            let kind = Kind::Summary { sealed_bytes: sealed_bytes(item.encrypted_content) };
            builder.open(Role::User);
            builder.push(Draft::text(kind, "").identified_by(item.encrypted_content));
        }
        "additional_tools" | "tool_search_output" => {
            builder.open(Role::Developer);
            tools::push_all(builder, item.tools, Availability::Loaded)?;
        }
        "item_reference" => return Ok(Pushed::Reference),
        kind if kind.ends_with("_call") => {
            let name = item.name.as_deref().unwrap_or(kind.trim_end_matches("_call"));
            let name = tools::qualified(item.namespace.as_deref(), name);
            let call_id = item.call_id.as_deref().or(item.id.map(Raw::json)).or(agent_log).unwrap_or(&name);
            builder.open(Role::Assistant);
            // The provider's own tools have no call ID, and carry their result with them.
            let is_server_side = item.call_id.is_none();
            let call = Draft::raw(Kind::ToolCall, item.arguments.or(item.action)).named(Some(&name));
            builder.push(Draft { is_server_side, ..call.in_call(Some(call_id)) });
            if item.output.is_some() {
                push_result(
                    builder,
                    item.output,
                    false,
                    Place { call_id: Some(call_id), is_server_side, ..Place::default() },
                )?;
            }
        }
        kind if kind.ends_with("_call_output") => {
            let place = Place { call_id: item.call_id.as_deref(), ..Place::default() };
            builder.open(Role::Tool);
            match item.output.filter(|output| output.is_object()) {
                // Such as a computer call's screenshot, whose bytes must not be counted as text.
                Some(object) => {
                    let part = format!(
                        "[{}]",
                        object.json().replacen("\"computer_screenshot\"", "\"input_image\"", 1)
                    );
                    push_result(builder, Some(serde_json::from_str(&part)?), false, place)?;
                }
                None => push_result(builder, item.output, false, place)?,
            }
        }
        kind => return Ok(Pushed::Unknown(kind.to_owned())),
    }
    Ok(Pushed::Item)
}

/// Adds a request's or a response's items. Returns whether any refers to what only the server has.
pub fn push_items(builder: &mut Builder, items: Raw) -> Parsed<bool> {
    if items.is_string() {
        builder.open(Role::User);
        push_text(builder, Some(items), Place::default());
        return Ok(false);
    }
    let mut refers_to_server = false;
    for item in items.one_or_many()? {
        match push_item(builder, item, None)? {
            Pushed::Item => {}
            Pushed::Reference => refers_to_server = true,
            Pushed::Unknown(_) => {
                builder.open(Role::Developer);
                push_as_json(builder, item, Place::default())?;
            }
        }
    }
    Ok(refers_to_server)
}
