//! A message of the Anthropic Messages or OpenAI Chat API. Their fields do not clash, so one reader serves both.

use ctxscope_core::{Kind, Role};
use serde::Deserialize;

use crate::builder::Builder;
use crate::builder_state::Deferred;
use crate::dialect::caching;
use crate::dialect::content::{push_content, push_result, push_text};
use crate::dialect::place::Place;
use crate::draft::Draft;
use crate::json::{Parsed, Raw, Str};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    role: Str<'a>,
    content: Option<Raw<'a>>,
    name: Option<Str<'a>>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    tool_call_id: Option<Str<'a>>,
    function_call: Option<Function<'a>>,
    reasoning_content: Option<Raw<'a>>,
    reasoning: Option<Raw<'a>>,
    /// Gateways take a marker on a whole message.
    #[serde(default)]
    cache_control: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Option<Str<'a>>,
    #[serde(alias = "custom")]
    function: Function<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Option<Str<'a>>,
    #[serde(alias = "input")]
    arguments: Option<Raw<'a>>,
}

pub fn role(name: &str) -> Role {
    match name {
        "system" => Role::System,
        "developer" => Role::Developer,
        "assistant" | "model" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => Role::User,
    }
}

impl Message<'_> {
    pub fn push(&self, builder: &mut Builder, deferred: &Deferred) -> Parsed {
        builder.reading(&self.role);
        self.push_blocks(builder, deferred)?;
        caching::mark(builder, &self.cache_control);
        Ok(())
    }

    fn push_blocks(&self, builder: &mut Builder, deferred: &Deferred) -> Parsed {
        let role = role(&self.role);
        let place = Place { name: self.name.as_deref(), deferred: Some(deferred), ..Place::default() };
        builder.open(role);
        if role == Role::Tool {
            return push_result(
                builder,
                self.content,
                false,
                Place { call_id: self.tool_call_id.as_deref(), ..place },
            );
        }
        if let Some(thinking) =
            self.reasoning_content.or(self.reasoning).filter(|text| !text.opening().starts_with('"'))
        {
            builder.push(Draft::raw(Kind::Thinking { sealed_bytes: 0 }, Some(thinking)));
        }
        let listed = self.tool_calls.iter().flatten().map(|call| (call.id.as_deref(), &call.function));
        let calls: Vec<_> =
            listed.chain(self.function_call.iter().map(|function| (None, function))).collect();
        match self.content.filter(|content| !matches!(content.json(), "\"\"" | "[]")) {
            Some(content) => push_content(builder, content, place)?,
            None if calls.is_empty() => push_text(builder, None, place),
            None => {}
        }
        for (id, function) in calls {
            let name = function.name.as_deref();
            builder.push(Draft::raw(Kind::ToolCall, function.arguments).named(name).in_call(id.or(name)));
        }
        Ok(())
    }
}
