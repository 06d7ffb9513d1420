//! OpenHands' events. They have no usage; its logged completions do, and are read as requests.

use ctxscope_core::source::Sources;
use ctxscope_core::{Result, Role, hash};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agents::{add_message, push_call, push_output, push_said, push_summary, time};
use crate::builder::{Builder, Importer};
use crate::clock;
use crate::dialect::frameworks::first;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::kinship::Kinship;
use crate::steps::{Reply, StepId, Steps};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    kind: Str<'a>,
    id: Option<String>,
    timestamp: Option<Raw<'a>>,
    system_prompt: Option<Raw<'a>>,
    tools: Option<Vec<Value>>,
    llm_message: Option<Raw<'a>>,
    llm_response_id: Option<String>,
    thought: Option<Raw<'a>>,
    tool_name: Option<Str<'a>>,
    tool_call_id: Option<String>,
    tool_call: Option<Inner<'a>>,
    action: Option<Raw<'a>>,
    action_id: Option<Str<'a>>,
    observation: Option<Inner<'a>>,
    #[serde(alias = "error")]
    rejection_reason: Option<Raw<'a>>,
    forgotten_event_ids: Option<Vec<Str<'a>>>,
    summary: Option<Raw<'a>>,
    summary_offset: Option<usize>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Inner<'a> {
    arguments: Option<Raw<'a>>,
    #[serde(alias = "output")]
    content: Option<Raw<'a>>,
    is_error: Option<bool>,
}

#[derive(Default)]
struct Events {
    steps: Steps,
    /// By event: its step, and for an action its call's ID.
    by_id: FxHashMap<String, (StepId, Option<String>)>,
    /// One reply's parallel calls are an event each.
    responses: FxHashMap<String, StepId>,
    summary: Option<StepId>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["id", "timestamp"]) && fields.text("kind").ends_with("Event")
}

/// The SDK saves each event as `event-00012-<id>.json`. Returns the folder and the number.
pub fn folder_of_event(path: &str) -> Option<(&str, f64)> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    Some((folder, name.strip_prefix("event-")?.split_once('-')?.0.parse().ok()?))
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let (mut events, own_file) = (Events::default(), builder.file());
    builder.read_file(sources, &mut events)?;
    while builder.file() + 1 < sources.count() && folder_of_event(&sources.name(builder.file() + 1)).is_some()
    {
        builder.begin_file(sources.name(builder.file() + 1));
        builder.transcript.files.last_mut().into_iter().for_each(|file| file.is_piece = true);
        builder.read_file(sources, &mut events)?;
    }
    let first_thread = builder.transcript.threads.len();
    events.steps.finish(builder);
    builder.transcript.threads[first_thread..].iter_mut().for_each(|thread| thread.file = own_file);
    builder
        .transcript
        .compactions
        .iter_mut()
        .for_each(|compaction| compaction.file = compaction.file.min(own_file));
    Ok(())
}

impl Importer for Events {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let event: Event = serde_json::from_str(json)?;
        if event.id.as_ref().is_some_and(|id| self.by_id.contains_key(id)) {
            return Ok(());
        }
        let (when, mut call_id) = (time(event.timestamp), None);
        let step = match (&*event.kind, event.llm_message) {
            ("SystemPromptEvent", _) => {
                // Later versions log a tool's description, but only the name of its schema.
                let defined = |tool: &Value| match tool.get("function") {
                    Some(_) => tool.clone(),
                    None => {
                        json!({"name": first(tool, &["name", "title", "kind"]), "description": tool["description"]})
                    }
                };
                let tools: Value = event.tools.iter().flatten().map(defined).collect();
                self.steps.set_tools(builder, Some(Raw::unchecked(&tools.to_string())))?;
                let parts = event.system_prompt.map(|part| format!("[{}]", part.json()));
                push_said(builder, Role::System, parts.as_deref().map(Raw::unchecked))?;
                self.steps.add(builder, when)
            }
            ("MessageEvent", Some(message)) => {
                add_message(builder, &mut self.steps, message, when, Reply::default())?;
                self.steps.tip.unwrap_or_default()
            }
            ("ActionEvent", _) => {
                call_id = event.tool_call_id.clone().or(event.id.clone());
                self.action(builder, &event, call_id.as_deref())?
            }
            ("ObservationEvent" | "UserRejectObservation" | "AgentErrorEvent", _) => {
                let of_action = event.action_id.as_deref().and_then(|id| self.by_id.get(id)?.1.as_deref());
                let content =
                    event.observation.as_ref().and_then(|seen| seen.content).or(event.rejection_reason);
                let failed = event.observation.as_ref().is_none_or(|seen| seen.is_error == Some(true));
                push_output(
                    builder,
                    event.tool_name.as_deref(),
                    of_action.or(event.tool_call_id.as_deref()),
                    content,
                    failed,
                )?;
                self.steps.add(builder, when)
            }
            ("Condensation", _) => self.condense(builder, &event),
            (other, _) => {
                builder.note_unknown(other);
                return Ok(());
            }
        };
        self.by_id.extend(event.id.map(|id| (id, (step, call_id))));
        Ok(())
    }
}

impl Events {
    fn action(&mut self, builder: &mut Builder, event: &Event, call_id: Option<&str>) -> Parsed<StepId> {
        let earlier = event.llm_response_id.as_ref().and_then(|id| self.responses.get(id)).copied();
        match earlier {
            Some(_) => builder.resume(Role::Assistant),
            None => push_said(builder, Role::Assistant, event.thought)?,
        }
        push_call(
            builder,
            event.tool_name.as_deref(),
            call_id,
            event.tool_call.as_ref().and_then(|call| call.arguments).or(event.action),
        );
        let step =
            earlier.unwrap_or_else(|| self.steps.reply(builder, time(event.timestamp), Reply::default()));
        self.steps.extend(builder, step);
        self.responses.extend(event.llm_response_id.clone().map(|id| (id, step)));
        Ok(step)
    }

    /// A new summary takes the place of the last.
    fn condense(&mut self, builder: &mut Builder, event: &Event) -> StepId {
        let forgotten =
            event.forgotten_event_ids.iter().flatten().filter_map(|id| Some(self.by_id.get(&**id)?.0));
        let forgotten: FxHashSet<StepId> =
            forgotten.chain(self.summary.filter(|_| event.summary.is_some())).collect();
        let mut kept = self.steps.window();
        kept.retain(|step| !forgotten.contains(step));
        if event.summary.is_some() {
            push_summary(builder, event.summary);
            kept.insert(
                event.summary_offset.unwrap_or(0).min(kept.len()),
                *self.summary.insert(self.steps.add(builder, None)),
            );
        }
        self.steps.restart(kept, true)
    }
}

/// OpenHands can also write a file for each call.
pub fn is_completion(fields: &Fields) -> bool {
    fields.has(&["messages", "kwargs", "response"])
}

/// The files of one task start with the same two messages.
pub fn kinship_of_completion(fields: &Fields) -> Option<Kinship> {
    let messages: Vec<serde_json::Value> = fields.get("messages")?.parse().ok()?;
    let opening: Vec<Option<&str>> = messages
        .iter()
        .take(2)
        .map(|message| message["content"][0]["text"].as_str().or(message["content"].as_str()))
        .collect();
    let made = fields.get("timestamp").and_then(clock::seconds_of);
    Some(Kinship { session: None, parent: Some(hash(opening).to_string()), piece: made.or(Some(0.0)) })
}
