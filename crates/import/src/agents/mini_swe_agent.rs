//! mini-swe-agent's trajectories: plain messages, in which a command's output is written as the user's.

use ctxscope_core::Usage;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{add_message, push_output, time};
use crate::builder::Builder;
use crate::dialect::responses;
use crate::dialect::usage::LoggedUsage;
use crate::json::{Fields, Parsed, Raw};
use crate::steps::{Reply, Steps};

const OUTPUT: &str = "<returncode>";

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Trajectory<'a> {
    messages: Vec<Raw<'a>>,
    #[serde(default)]
    info: Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    role: Option<String>,
    content: Option<Raw<'a>>,
    /// With the Responses API, a reply is the whole response.
    object: Option<String>,
    output: Option<Raw<'a>>,
    timestamp: Option<Raw<'a>>,
    #[serde(default)]
    extra: Value,
}

impl Entry<'_> {
    fn is_output(&self) -> bool {
        self.role.as_deref() == Some("user")
            && self.content.is_some_and(|text| text.opening().starts_with(OUTPUT))
    }
}

pub fn recognises(fields: &Fields) -> bool {
    let has_output = || {
        serde_json::from_str::<Vec<Entry>>(fields.json)
            .is_ok_and(|entries| entries.iter().any(Entry::is_output))
    };
    fields.text("trajectory_format").starts_with("mini-swe-agent")
        || (fields.json.starts_with('[') && has_output())
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let Trajectory { messages, info } = match json.starts_with('[') {
        true => Trajectory { messages: serde_json::from_str(json)?, info: Value::Null },
        false => serde_json::from_str(json)?,
    };
    let mut steps = Steps::default();
    for (number, message) in messages.into_iter().enumerate() {
        let entry: Entry = message.parse()?;
        let (response, when) =
            (&entry.extra["response"], time(entry.timestamp).or(entry.extra["timestamp"].as_f64()));
        let reply = |response: &Value| -> Parsed<Reply> {
            let model = response["model"].as_str().or(info["config"]["model"]["model_name"].as_str());
            let usage = Option::<LoggedUsage>::deserialize(&response["usage"])?.map(Usage::from);
            Ok(Reply { model: model.map(str::to_owned), usage, ..Reply::default() })
        };
        // A reply that broke the format was billed, and only the complaint about it is kept.
        if entry.role.as_deref() != Some("assistant") && response["usage"].is_object() {
            steps.reply(builder, when, reply(response)?);
        }
        if entry.is_output() {
            push_output(builder, Some("bash"), Some(&number.to_string()), entry.content, false)?;
            steps.add(builder, when);
        } else if entry.role.as_deref().is_some_and(|role| role != "exit") {
            add_message(builder, &mut steps, message, when, reply(response)?)?;
        } else if let Some(items) = entry.output.filter(|_| entry.object.as_deref() == Some("response")) {
            responses::push_items(builder, items)?;
            steps.reply(builder, when, reply(&message.parse()?)?);
        } else if entry.role.is_none() {
            responses::push_items(builder, message)?;
            steps.add(builder, when);
        }
    }
    info["exit_status"].as_str().inspect(|status| builder.add_task(*status == "Submitted"));
    steps.finish(builder);
    Ok(())
}
