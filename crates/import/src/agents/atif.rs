//! The Agent Trajectory Interchange Format: a step holds a reply, its tool calls and their results.

use ctxscope_core::Role;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::{Count, push_call, push_output, push_said, time, usage};
use crate::builder::Builder;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Trajectory<'a> {
    agent: Option<Agent<'a>>,
    steps: Vec<Step<'a>>,
    subagent_trajectories: Option<Vec<Raw<'a>>>,
    #[serde(default)]
    final_metrics: Value,
}

#[derive(Default, Deserialize)]
struct Agent<'a> {
    model_name: Option<String>,
    #[serde(borrow)]
    tool_definitions: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Step<'a> {
    source: Str<'a>,
    timestamp: Option<Raw<'a>>,
    model_name: Option<String>,
    message: Option<Raw<'a>>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    observation: Option<Observation<'a>>,
    metrics: Option<Metrics>,
    is_copied_context: Option<bool>,
    #[serde(default)]
    extra: Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    tool_call_id: Option<Str<'a>>,
    function_name: Option<Str<'a>>,
    arguments: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Observation<'a> {
    #[serde(borrow)]
    results: Option<Vec<Output<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Output<'a> {
    source_call_id: Option<Str<'a>>,
    content: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Metrics {
    prompt_tokens: Count,
    completion_tokens: Count,
    cached_tokens: Count,
    #[serde(default)]
    extra: Value,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.text("schema_version").starts_with("ATIF-")
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let trajectory: Trajectory = serde_json::from_str(json)?;
    let agent = trajectory.agent.unwrap_or_default();
    let mut steps = Steps::with_tools(builder, agent.tool_definitions)?;
    let mut billed = 0;
    for step in trajectory.steps {
        let (time, management) = (time(step.timestamp), &step.extra["context_management"]);
        if management.is_object() {
            let kept = if management["boundary"] == "replace" { Vec::new() } else { steps.window() };
            steps.restart(kept, true);
            continue;
        }
        let role = match &*step.source {
            "agent" => Role::Assistant,
            "system" => Role::System,
            _ => Role::User,
        };
        push_said(builder, role, step.message)?;
        for call in step.tool_calls.iter().flatten() {
            push_call(builder, call.function_name.as_deref(), call.tool_call_id.as_deref(), call.arguments);
        }
        if role == Role::Assistant && step.is_copied_context != Some(true) {
            let usage = step.metrics.map(|metrics| {
                let written = metrics.extra["cache_creation_input_tokens"].as_f64();
                usage(&[metrics.prompt_tokens], metrics.cached_tokens, written, &[metrics.completion_tokens])
            });
            billed += usage.map_or(0, |usage| usage.input_tokens);
            steps.reply(
                builder,
                time,
                Reply { model: step.model_name.or(agent.model_name.clone()), usage, ..Reply::default() },
            );
        }
        for output in step.observation.and_then(|observation| observation.results).iter().flatten() {
            let name = output.source_call_id.is_none().then_some("observation");
            push_output(builder, name, output.source_call_id.as_deref(), output.content, false)?;
        }
        steps.add(builder, time);
    }
    if let Some(all) = trajectory.final_metrics["total_prompt_tokens"]
        .as_u64()
        .filter(|&all| all > billed && trajectory.subagent_trajectories.is_none())
    {
        let rest = ctxscope_core::numbers::thousands((all - billed) as i64);
        builder.note(format!("The log's own total has {rest} more input tokens than its steps, from calls that are not in this file."));
    }
    steps.finish(builder);
    // Each is a conversation of its own. Parsing it whole bounds its depth.
    for inner in trajectory.subagent_trajectories.into_iter().flatten() {
        inner.parse::<Value>()?;
        record(builder, inner.json())?;
    }
    Ok(())
}
