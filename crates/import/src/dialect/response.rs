//! A response body of any of the four APIs, whole or streamed.

use ctxscope_core::{BlockId, RecordedMiss, Role, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::content::{Place, push_content};
use super::messages::Message;
use super::usage::LoggedUsage;
use super::{caching, gemini, responses, stream};
use crate::builder::Builder;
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
    /// Stream events wrap a body: Anthropic's first, and the Responses API's last.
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
        let mut response = Self::default();
        let text = text.trim_start();
        let events = match text.starts_with(['{', '[']) {
            true => serde_json::from_str::<Raw>(text)?.one_or_many()?,
            false => text
                .lines()
                .filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
                .collect(),
        };
        if events.is_empty() && !text.is_empty() {
            builder.note_unknown("response in an unexpected shape");
        }
        let is_stream = !text.starts_with('{');
        for event in &events {
            let mut body: Body = event.parse()?;
            let wrapped = body.response.filter(|inner| inner.is_object());
            if let Some(inner) = wrapped {
                body = inner.parse()?;
            }
            // The other events of a stream hold fragments, which the next request repeats whole.
            if wrapped.is_some() || !is_stream {
                body.push_output(builder, turns)?;
                response.output = builder.take();
            }
            response.absorb(body);
        }
        if let Some(content) = stream::content(if is_stream { &events } else { &[] })? {
            builder.open(Role::Assistant);
            push_content(builder, Raw::unchecked(&content), Place::default())?;
            response.output = builder.take();
        }
        Ok(response)
    }

    /// Later events overrule earlier ones, field by field.
    fn absorb(&mut self, body: Body) {
        self.id = body.id.as_deref().map(str::to_owned).or(self.id.take());
        self.model =
            body.model.as_deref().filter(|model| !model.is_empty()).map(str::to_owned).or(self.model.take());
        self.created = self.created.or(body.created.and_then(crate::clock::seconds_of));
        self.recorded_miss = caching::recorded_miss(&body.diagnostics).or(self.recorded_miss.take());
        self.usage.extend(body.usage.into_iter().flatten().filter(|(_, value)| !value.is_null()));
        self.failed = (self.failed || body.error.is_some()) && self.usage.is_empty();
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
