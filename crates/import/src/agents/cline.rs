//! Cline's saved sessions: Anthropic's messages, each with its own metrics.

use ctxscope_core::Role;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{Count, add_message, push_said, time, usage};
use crate::builder::Builder;
use crate::json::{Fields, Parsed, Raw};
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Session<'a> {
    system_prompt: Option<Raw<'a>>,
    messages: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Extras<'a> {
    #[serde(borrow)]
    ts: Option<Raw<'a>>,
    #[serde(default)]
    model_info: Value,
    metrics: Option<Metrics>,
}

/// The input includes the cache, even for Claude.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_tokens: Count,
    cache_write_tokens: Count,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["version", "sessionId", "messages"])
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let (session, mut steps): (Session, _) = (serde_json::from_str(json)?, Steps::default());
    push_said(builder, Role::System, session.system_prompt)?;
    steps.add(builder, None);
    for message in session.messages {
        let Extras { ts, model_info, metrics } = message.parse()?;
        let usage = metrics.map(|logged| {
            usage(
                &[logged.input_tokens],
                logged.cache_read_tokens,
                logged.cache_write_tokens,
                &[logged.output_tokens],
            )
        });
        let reply = Reply { model: model_info["id"].as_str().map(str::to_owned), usage, ..Reply::default() };
        add_message(builder, &mut steps, message, time(ts), reply)?;
    }
    steps.finish(builder);
    Ok(())
}
