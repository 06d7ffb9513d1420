//! A response body of any of the four APIs, whole or streamed.

use ctxscope_core::{BlockId, RecordedMiss, Role, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::builder::Builder;
use crate::dialect::content::push_content;
use crate::dialect::messages::Message;
use crate::dialect::place::Place;
use crate::dialect::usage::LoggedUsage;
use crate::dialect::{caching, gemini, responses, stream};
use crate::json::{Parsed, Raw, Str};

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    id: Option<Str<'a>>,
    #[serde(alias = "modelVersion", alias = "model_version")]
    model: Option<Str<'a>>,
    #[serde(alias = "usageMetadata", alias = "usage_metadata")]
    usage: Option<Map<String, Value>>,
    error: Option<Raw<'a>>,
    #[serde(default, alias = "prompt_cache_diagnostics")]
    diagnostics: Value,
    #[serde(alias = "created_at", alias = "createTime")]
    created: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    output: Option<Raw<'a>>,
    #[serde(alias = "candidates")]
    choices: Option<Vec<Choice<'a>>>,
    /// A WebSocket's last event wraps the body, and so does Google's Code Assist.
    #[serde(alias = "message")]
    response: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    message: Option<Message<'a>>,
    content: Option<Raw<'a>>,
}

#[derive(Default)]
pub struct Response {
    pub id: Option<String>,
    pub model: Option<String>,
    pub output: Vec<BlockId>,
    pub failed: bool,
    pub created: Option<f64>,
    pub recorded_miss: Option<RecordedMiss>,
    usage: Map<String, Value>,
}

impl Response {
    /// `text` is a body, an array of stream events, or a server-sent event stream.
    pub fn read(builder: &mut Builder, text: &str, turns: &mut gemini::Turns) -> Parsed<Self> {
        let (text, mut response) = (text.trim_start(), Self::default());
        let assembled = (!text.starts_with('{')).then(|| stream::whole(text).map(|body| body.to_string()));
        let body = assembled.as_ref().map_or(Some(text), Option::as_deref).map(serde_json::from_str::<Body>);
        let mut body = match body {
            Some(Err(error)) if error.is_data() => return Err(error),
            Some(Ok(body)) => body,
            _ if text.is_empty() => return Ok(response),
            _ => {
                builder.note_unknown("response that is cut off, binary or compressed other than by gzip");
                return Ok(response);
            }
        };
        if let Some(inner) = body.response.filter(|inner| inner.is_object()) {
            body = inner.parse()?;
        }
        body.push_output(builder, turns)?;
        response.output = builder.take();
        response.usage.extend(body.usage.into_iter().flatten().filter(|(_, value)| !value.is_null()));
        Ok(Self {
            id: body.id.as_deref().map(str::to_owned),
            model: body.model.as_deref().filter(|model| !model.is_empty()).map(str::to_owned),
            created: body.created.and_then(crate::clock::seconds_of),
            recorded_miss: caching::recorded_miss(&body.diagnostics),
            failed: body.error.is_some() && response.usage.is_empty(),
            ..response
        })
    }

    pub fn usage(&self) -> Parsed<Option<Usage>> {
        let logged = (!self.usage.is_empty()).then(|| LoggedUsage::deserialize(&self.usage)).transpose()?;
        // Bedrock lists its writes by lifetime.
        let writes = self.usage.get("cacheDetails").and_then(Value::as_array).into_iter().flatten();
        let long: u64 = writes
            .filter(|write| write["ttl"] == "1h")
            .filter_map(|write| write["inputTokens"].as_u64())
            .max()
            .unwrap_or(0);
        Ok(logged
            .map(Usage::from)
            .map(|usage| Usage { long_cache_write_tokens: usage.long_cache_write_tokens.max(long), ..usage }))
    }
}

impl Body<'_> {
    fn push_output(&self, builder: &mut Builder, turns: &mut gemini::Turns) -> Parsed {
        match (self.choices.iter().flatten().next(), self.output, self.content) {
            (Some(Choice { message: Some(message), .. }), ..) => message.push(builder, &Default::default()),
            (Some(Choice { content: Some(turn), .. }), ..) => {
                turns.push(builder, *turn, Some(Role::Assistant))
            }
            (_, Some(output), _) if output.is_object() => output
                .parse::<Choice>()?
                .message
                .map_or(Ok(()), |message| message.push(builder, &Default::default())),
            (_, Some(items), _) => responses::push_items(builder, items).map(drop),
            (.., Some(content)) => {
                builder.open(Role::Assistant);
                push_content(builder, content, Place::default())
            }
            _ => Ok(()),
        }
    }
}
