//! SWE-agent's trajectories. `history` is the conversation, and there is usage only for the whole run.

use ctxscope_core::Role;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{add_message, push_output, usage};
use crate::builder::Builder;
use crate::dialect::content::push_text;
use crate::dialect::injected::INJECTED;
use crate::dialect::place::Place;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Trajectory<'a> {
    history: Vec<Raw<'a>>,
    #[serde(default)]
    info: Value,
    /// An object, or its JSON in a string.
    replay_config: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    role: Str<'a>,
    content: Option<Raw<'a>>,
    is_demo: Option<bool>,
    action: Option<Str<'a>>,
    tool_call_ids: Option<Vec<Str<'a>>>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["trajectory", "history"])
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let Trajectory { history, info, replay_config } = serde_json::from_str(json)?;
    let config: Value =
        replay_config.and_then(|config| serde_json::from_str(&config.canonical()).ok()).unwrap_or_default();
    let model = config["agent"]["model"]["name"].as_str().map(str::to_owned);
    // Without function calling, a command is text in the reply, and its output is the user's next message.
    let (mut steps, mut has_command) = (Steps::default(), false);
    for (number, message) in history.into_iter().enumerate() {
        let entry: Entry = message.parse()?;
        let follows_command = std::mem::replace(&mut has_command, entry.action.is_some());
        match (&*entry.role, entry.tool_call_ids.iter().flatten().next()) {
            _ if entry.is_demo == Some(true) => {
                builder.open(Role::User);
                push_text(
                    builder,
                    entry.content,
                    Place { kind: Some(INJECTED), name: Some("Demonstration"), ..Place::default() },
                );
            }
            ("tool", Some(call_id)) => push_output(builder, None, Some(call_id), entry.content, false)?,
            ("user", _) if follows_command => {
                push_output(builder, Some("command"), Some(&number.to_string()), entry.content, false)?
            }
            _ => add_message(
                builder,
                &mut steps,
                message,
                None,
                Reply { model: model.clone(), ..Reply::default() },
            )?,
        }
        steps.add(builder, None);
    }
    if config["agent"]["history_processors"].to_string().contains("last_n_observations") {
        builder.note("The agent was set to send only its latest observations, so its windows were smaller than the history shown here.".into());
    }
    let stats = &info["model_stats"];
    builder.add_run_usage(usage(
        &[stats["tokens_sent"].as_f64()],
        None,
        None,
        &[stats["tokens_received"].as_f64()],
    ));
    info["exit_status"].as_str().inspect(|status| builder.add_task(status.starts_with("submitted")));
    steps.finish(builder);
    Ok(())
}
