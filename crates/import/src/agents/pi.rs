//! pi's sessions: a list of entries, which from version 2 on is a tree.

use ctxscope_core::source::Sources;
use ctxscope_core::{Result, Role};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::agents::{Count, push_output, push_said, push_summary, time, usage};
use crate::builder::{Builder, Importer};
use crate::dialect::content::push_content;
use crate::dialect::injected::INJECTED;
use crate::dialect::place::Place;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::steps::{Reply, StepId, Steps};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    id: Option<String>,
    parent_id: Option<Str<'a>>,
    timestamp: Option<Raw<'a>>,
    message: Option<Said<'a>>,
    #[serde(alias = "content")]
    summary: Option<Raw<'a>>,
    first_kept_entry_index: Option<usize>,
    first_kept_entry_id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Said<'a> {
    role: Str<'a>,
    #[serde(alias = "output")]
    content: Option<Raw<'a>>,
    timestamp: Option<Raw<'a>>,
    model: Option<String>,
    usage: Option<Tokens>,
    stop_reason: Option<Str<'a>>,
    tool_call_id: Option<Str<'a>>,
    tool_name: Option<Str<'a>>,
    is_error: Option<bool>,
    exclude_from_context: Option<bool>,
}

/// The input leaves out the cache, whoever the provider is.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    input: Count,
    output: Count,
    cache_read: Count,
    cache_write: Count,
}

#[derive(Default)]
struct Session {
    steps: Steps,
    /// Each entry's step, the header's first.
    by_index: Vec<StepId>,
    by_id: FxHashMap<String, StepId>,
}

pub fn recognises(fields: &Fields) -> bool {
    &*fields.text("type") == "session" && fields.has(&["id", "cwd"])
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let mut session = Session::default();
    builder.read_file(sources, &mut session)?;
    session.steps.finish(builder);
    Ok(())
}

impl Importer for Session {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let entry: Entry = serde_json::from_str(json)?;
        if entry.id.as_ref().is_some_and(|id| self.by_id.contains_key(id)) {
            return Ok(());
        }
        // A parent that is missing was most likely just above.
        let parent = entry.parent_id.as_deref().and_then(|id| self.by_id.get(id));
        self.steps.tip = parent.copied().or(self.steps.tip);
        let when = time(entry.timestamp);
        let step = match (&*entry.kind, &entry.message) {
            ("message", Some(said)) => self.message(builder, said, when)?,
            ("compaction", _) => {
                let by_id = entry.first_kept_entry_id.as_deref().and_then(|id| self.by_id.get(id));
                let first = by_id.or(entry.first_kept_entry_index.and_then(|index| self.by_index.get(index)));
                let kept = self.steps.window().into_iter().skip_while(|step| Some(step) != first);
                push_summary(builder, entry.summary);
                let kept = std::iter::once(self.steps.add(builder, when)).chain(kept).collect();
                self.steps.restart(kept, true)
            }
            ("branch_summary" | "custom_message", _) => {
                push_injected(builder, entry.summary, "Message from the agent")?;
                self.steps.add(builder, when)
            }
            _ => self.steps.add(builder, None),
        };
        self.by_index.push(step);
        self.by_id.extend(entry.id.map(|id| (id, step)));
        Ok(())
    }
}

fn push_injected(builder: &mut Builder, content: Option<Raw>, name: &str) -> Parsed {
    builder.open(Role::User);
    content.map_or(Ok(()), |content| {
        push_content(builder, content, Place { kind: Some(INJECTED), name: Some(name), ..Place::default() })
    })
}

impl Session {
    fn message(&mut self, builder: &mut Builder, said: &Said, when: Option<f64>) -> Parsed<StepId> {
        match &*said.role {
            "assistant" => {
                push_said(builder, Role::Assistant, said.content)?;
                let usage =
                    said.usage.map(|Tokens { input, output, cache_read: read, cache_write: write }| {
                        usage(&[input, read, write], read, write, &[output])
                    });
                let is_dropped = matches!(said.stop_reason.as_deref(), Some("error" | "aborted"));
                return Ok(self.steps.reply(
                    builder,
                    when,
                    Reply { model: said.model.clone(), usage, sent: time(said.timestamp), is_dropped },
                ));
            }
            "user" => push_said(builder, Role::User, said.content)?,
            "toolResult" => push_output(
                builder,
                said.tool_name.as_deref(),
                said.tool_call_id.as_deref(),
                said.content,
                said.is_error == Some(true),
            )?,
            _ if said.exclude_from_context == Some(true) => {}
            "bashExecution" => push_injected(builder, said.content, "Command output")?,
            _ => push_injected(builder, said.content, "Message from the agent")?,
        }
        Ok(self.steps.add(builder, when))
    }
}
