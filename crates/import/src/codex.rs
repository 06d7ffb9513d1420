//! Codex rollouts: Responses API items in order, with events between them that carry the usage.

use std::sync::Arc;

use ctxscope_core::source::Sources;
use ctxscope_core::{
    Api, BlockId, Call, CallId, Compaction, ContextId, Coverage, EMPTY, Kind, Result, Role, Settings,
    ThreadId, ThreadKind, Usage, hash,
};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::{Builder, Importer};
use crate::dialect::responses::{Pushed, push_item};
use crate::dialect::usage::LoggedUsage;
use crate::draft::Draft;
use crate::json::{Parsed, Raw, Str};
use crate::kinship::Kinship;
use crate::{clock, subagents};

const CAPTURE_ADVICE: &str = "Mostly tool definitions, which Codex does not log; early versions leave out the \
    system prompt too. To see them, record the requests with a logging proxy and open that log.";

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    timestamp: Option<Str<'a>>,
    #[serde(rename = "type")]
    kind: Str<'a>,
    payload: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Session {
    id: String,
    forked_from_id: Option<String>,
    parent_thread_id: Option<String>,
    agent_role: Option<String>,
    #[serde(default)]
    source: Value,
    #[serde(default)]
    base_instructions: Value,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    turn_id: Option<Str<'a>>,
    num_turns: Option<usize>,
    info: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct TokenCount {
    total_token_usage: Option<LoggedUsage>,
    last_token_usage: Option<LoggedUsage>,
    model_context_window: Option<f64>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Compacted<'a> {
    message: Option<Raw<'a>>,
    replacement_history: Option<Vec<Raw<'a>>>,
}

#[derive(Deserialize)]
struct TurnContext {
    model: Option<String>,
    effort: Option<String>,
}

impl Session {
    fn parent(&self) -> Option<&str> {
        self.parent_thread_id
            .as_deref()
            .or(self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str())
    }
}

pub fn identify(json: &str) -> Option<Kinship> {
    let line: Line = serde_json::from_str(json).ok()?;
    let payload = line.payload?;
    match &*line.kind {
        "session_meta" => {
            let session: Session = payload.parse().ok()?;
            Some(Kinship {
                piece: None,
                parent: session.parent().map(str::to_owned),
                session: Some(session.id),
            })
        }
        "response_item" | "turn_context" | "event_msg" => Some(Kinship::default()),
        _ => None,
    }
}

/// What the model produced in one call.
struct Output {
    /// The context before its first item.
    input: ContextId,
    sent: Option<f64>,
    blocks: Vec<BlockId>,
    /// Nothing but the model's own items has followed.
    open: bool,
}

#[derive(Default)]
struct Rollout {
    thread: Option<ThreadId>,
    /// The base instructions.
    system: ContextId,
    context: ContextId,
    model: Option<Arc<str>>,
    options: Arc<Value>,
    /// When the latest item that the model did not write was logged, which is when the next request began.
    input_time: Option<f64>,
    total: Option<LoggedUsage>,
    /// A fork first replays its parent, until a turn whose time-ordered ID is not before this one.
    replaying_until: Option<String>,
    /// A call's usage may be logged before, among or after its items, so each waits for the other.
    output: Option<Output>,
    billed: Option<Billed>,
    /// Compactions that no call has followed yet start here.
    unplaced_compactions: usize,
    records: u64,
}

/// A call whose usage has been seen.
struct Billed {
    /// None if the call was the fork's parent's.
    call: Option<CallId>,
    usage: Usage,
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let mut rollout =
        Rollout { unplaced_compactions: builder.transcript.compactions.len(), ..Rollout::default() };
    builder.read_file(sources, &mut rollout)?;
    rollout.close_call(builder);
    builder.transcript.capture_advice = CAPTURE_ADVICE;
    Ok(())
}

impl Importer for Rollout {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let line: Line = serde_json::from_str(json)?;
        self.records += 1;
        match (&*line.kind, line.payload) {
            ("session_meta", Some(payload)) if self.thread.is_none() => {
                self.session(builder, payload.parse()?)
            }
            ("response_item", Some(item)) => self.item(builder, item, line.timestamp.as_deref())?,
            ("event_msg", Some(event)) => self.event(builder, event.parse()?, line.timestamp.as_deref())?,
            ("compacted", Some(payload)) => self.compact(builder, payload.parse()?)?,
            ("turn_context", Some(payload)) => {
                let TurnContext { model, effort } = payload.parse()?;
                self.model = model.map(|model| builder.name(&model)).or(self.model.take());
                self.options = serde_json::json!({"reasoning": {"effort": effort}}).into();
            }
            ("session_meta" | "world_state", _) => {}
            (unknown, _) => builder.note_unknown(unknown),
        }
        Ok(())
    }
}

impl Rollout {
    fn session(&mut self, builder: &mut Builder, session: Session) {
        let thread = match builder.file() {
            0 => builder.add_thread("main", ThreadKind::Main),
            _ => builder.add_thread(&subagents::thread_id(&session.id), ThreadKind::Subagent),
        };
        let role = session.agent_role.as_deref().or(session.source["subagent"].as_str());
        builder.transcript.threads[thread].role = role.map(|role| builder.name(role).to_string());
        self.thread = Some(thread);
        if let Some(instructions) = session.base_instructions["text"].as_str() {
            builder.open(Role::System);
            let block = builder.push(Draft::text(Kind::System, instructions));
            self.system = builder.extend(EMPTY, &[block]);
            self.context = self.system;
        }
        self.replaying_until = session.forked_from_id.map(|_| session.id);
    }

    fn push(&self, builder: &mut Builder, item: Raw) -> Parsed {
        let place = format!("{}:{}", builder.file(), self.records);
        if let Pushed::Unknown(kind) = push_item(builder, item, Some(&place))? {
            builder.note_unknown(&kind);
        }
        Ok(())
    }

    fn item(&mut self, builder: &mut Builder, item: Raw, time: Option<&str>) -> Parsed {
        self.push(builder, item)?;
        let blocks = builder.take();
        let Some(role) = blocks.first().map(|&block| builder.transcript.blocks[block].role) else {
            return Ok(());
        };
        if role == Role::Assistant {
            if self.output.as_ref().is_some_and(|output| !output.open) && self.billed.is_some() {
                self.close_call(builder);
            }
            let output = self.output.get_or_insert(Output {
                input: self.context,
                sent: self.input_time,
                blocks: Vec::new(),
                open: true,
            });
            output.blocks.extend(&blocks);
        } else if role != Role::Tool {
            // A new prompt: whatever is still unpaired, such as an interrupted reply, stays so.
            self.close_call(builder);
        } else if let Some(output) = &mut self.output {
            output.open = false;
        }
        if role != Role::Assistant {
            self.input_time = time.and_then(clock::seconds);
        }
        self.context = builder.extend(self.context, &blocks);
        Ok(())
    }

    fn close_call(&mut self, builder: &mut Builder) {
        if let (Some(billed), Some(output)) = (self.billed.take(), self.output.take()) {
            builder.add_reply(&output.blocks, billed.usage);
            if let Some(call) = billed.call {
                builder.transcript.calls[call].output = output.blocks;
            }
        }
    }

    fn event(&mut self, builder: &mut Builder, event: Event, time: Option<&str>) -> Parsed {
        match (event.kind.as_deref(), event.info) {
            (Some("token_count"), Some(info)) => self.token_count(builder, info.parse()?, time),
            (Some("task_started"), _) => {
                self.replaying_until
                    .take_if(|fork| event.turn_id.as_deref().is_some_and(|turn| turn >= fork.as_str()));
            }
            (Some(end @ ("task_complete" | "turn_aborted")), _) if self.replaying_until.is_none() => {
                builder.add_task(end == "task_complete")
            }
            (Some("thread_rolled_back"), _) => self.roll_back(builder, event.num_turns.unwrap_or(0)),
            _ => {}
        }
        Ok(())
    }

    fn token_count(&mut self, builder: &mut Builder, count: TokenCount, time: Option<&str>) {
        let total = count.total_token_usage.unwrap_or_default();
        if self.total.replace(total) == Some(total) {
            return;
        }
        if self.billed.is_some() {
            self.close_call(builder);
        }
        let usage = Usage::from(count.last_token_usage.unwrap_or_default());
        let call = self.replaying_until.is_none().then(|| {
            let id = builder.transcript.calls.len();
            for compaction in &mut builder.transcript.compactions[self.unplaced_compactions..] {
                compaction.before_call = Some(id);
            }
            let thread = *self.thread.get_or_insert_with(|| builder.add_thread("main", ThreadKind::Main));
            builder.add_call(Call {
                thread,
                key: time.map(|time| hash((time, usage.input_tokens, usage.output_tokens))),
                model: self.model.clone(),
                time: time.and_then(clock::seconds).and_then(clock::utc),
                sent: self.output.as_ref().map_or(self.input_time, |output| output.sent),
                context: self.output.as_ref().map_or(self.context, |output| output.input),
                usage: Some(usage),
                settings: Settings {
                    api: Api::Responses,
                    options: self.options.clone(),
                    ..Settings::default()
                },
                coverage: Coverage::History,
                window: count.model_context_window.map(|tokens| tokens as u64),
                ..Call::default()
            })
        });
        self.unplaced_compactions = builder.transcript.compactions.len();
        self.billed = Some(Billed { call, usage });
    }

    fn roll_back(&mut self, builder: &mut Builder, turns: usize) {
        self.close_call(builder);
        let transcript = &builder.transcript;
        let opens_prompt = |&node: &ContextId| {
            transcript.last_block(node).is_some_and(|block| block.is_prompt() && block.opens_message)
        };
        if let Some(prompt) = transcript.ancestry(self.context).filter(opens_prompt).take(turns).last() {
            self.context = transcript.nodes[prompt].parent;
        }
    }

    fn compact(&mut self, builder: &mut Builder, compacted: Compacted) -> Parsed {
        let mut kept = Vec::new();
        if let Some(history) = compacted.replacement_history {
            history.into_iter().try_for_each(|item| self.push(builder, item))?;
        } else {
            // Before it logged the new history, Codex kept the user's messages and added the summary.
            kept = builder.transcript.blocks_of(self.context);
            kept.retain(|&block| builder.transcript.blocks[block].is_prompt());
            builder.open(Role::User);
            builder.push(Draft::raw(Kind::Summary { sealed_bytes: 0 }, compacted.message));
        }
        kept.extend(builder.take());
        self.close_call(builder);
        self.context = builder.extend(self.system, &kept);
        let file = builder.file();
        builder.transcript.compactions.push(Compaction {
            file,
            before_call: None,
            micro: false,
            automatic: None,
        });
        Ok(())
    }
}
