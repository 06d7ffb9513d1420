//! Gemini CLI's chats: one object, or a journal in which a message is written again as it grows.

use ctxscope_core::source::Sources;
use ctxscope_core::{Kind, Result, Role, Usage};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::agents::{Count, push_call, time, usage};
use crate::builder::{Builder, Importer};
use crate::dialect::gemini::Turns;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::steps::{Reply, StepId, Steps};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    messages: Option<Vec<Record<'a>>>,
    #[serde(rename = "$set")]
    set: Option<Box<Record<'a>>>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<Str<'a>>,
    id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
    timestamp: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    tokens: Option<Tokens>,
    model: Option<String>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    args: Option<Raw<'a>>,
    result: Option<Raw<'a>>,
    timestamp: Option<Raw<'a>>,
}

#[derive(Clone, Copy, Deserialize)]
struct Tokens {
    input: Count,
    output: Count,
    cached: Count,
    thoughts: Count,
}

#[derive(Default)]
struct Chat {
    steps: Steps,
    /// A reply's step is followed by one for its results.
    by_id: FxHashMap<String, (StepId, Option<StepId>)>,
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["sessionId", "projectHash"])
}

pub fn read(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let mut chat = Chat::default();
    builder.read_file(sources, &mut chat)?;
    chat.steps.finish(builder);
    Ok(())
}

impl Importer for Chat {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let record: Record = serde_json::from_str(json)?;
        if let Some(&(step, _)) = record.rewind_to.as_deref().and_then(|id| self.by_id.get(id)) {
            self.steps.tip = self.steps.parent(step);
        }
        let Some(messages) = record.set.as_ref().map_or(&record.messages, |set| &set.messages) else {
            return self.message(builder, &record).map(drop);
        };
        // They replace the history.
        let (before, mut kept) = (self.steps.window(), Vec::new());
        let is_known = |message: &Record| message.id.as_ref().is_some_and(|id| self.by_id.contains_key(id));
        let is_start = before.is_empty() && !messages.iter().any(is_known);
        for message in messages {
            kept.extend(self.message(builder, message)?);
        }
        if !is_start {
            let is_new_summary =
                |step: &StepId| {
                    !before.contains(step)
                        && self.steps.blocks(*step).iter().any(|&block| {
                            matches!(builder.transcript.blocks[block].kind, Kind::Summary { .. })
                        })
                };
            let is_compaction = kept.iter().any(is_new_summary);
            self.steps.restart(kept, is_compaction);
        }
        Ok(())
    }
}

impl Chat {
    /// Returns its steps.
    fn message(&mut self, builder: &mut Builder, message: &Record) -> Parsed<Vec<StepId>> {
        let (Some(id), Some(kind @ ("user" | "gemini"))) = (&message.id, message.kind.as_deref()) else {
            return Ok(Vec::new());
        };
        let (known, when) = (self.by_id.get(id).copied(), time(message.timestamp));
        let role = if kind == "user" { Role::User } else { Role::Assistant };
        builder.open(role);
        if let Some(content) = message.content.filter(|content| content.json() != "\"\"") {
            Turns::default().push(builder, content, Some(role))?;
        }
        let steps = match known {
            _ if role == Role::Assistant => self.reply(builder, message, known)?,
            Some(known) => {
                builder.take();
                known
            }
            None => {
                // Results are logged with their calls, and in newer versions again here.
                let logged = self.steps.tip.map_or(&[][..], |tip| self.steps.blocks(tip));
                let mut blocks = builder.take();
                let call_of = |block: usize| builder.transcript.blocks[block].call_id.as_ref();
                blocks.retain(|&block| {
                    call_of(block).is_none() || logged.iter().all(|&result| call_of(result) != call_of(block))
                });
                builder.push_again(&blocks);
                (self.steps.add(builder, when), None)
            }
        };
        self.by_id.insert(id.clone(), steps);
        Ok([Some(steps.0), steps.1].into_iter().flatten().collect())
    }

    fn reply(
        &mut self,
        builder: &mut Builder,
        message: &Record,
        known: Option<(StepId, Option<StepId>)>,
    ) -> Parsed<(StepId, Option<StepId>)> {
        let calls = || message.tool_calls.iter().flatten();
        let is_in_content =
            builder.pending().iter().any(|&block| builder.transcript.blocks[block].kind == Kind::ToolCall);
        calls()
            .filter(|_| !is_in_content)
            .for_each(|call| push_call(builder, call.name.as_deref(), call.id.as_deref(), call.args));
        let usage = message.tokens.map(|tokens| Usage {
            reasoning_tokens: tokens.thoughts.map(|thoughts| u64::from(thoughts as u32)),
            ..usage(&[tokens.input], tokens.cached, None, &[tokens.output, tokens.thoughts])
        });
        let reply = Reply { model: message.model.clone(), usage, ..Reply::default() };
        let step = match known {
            Some((step, _)) => {
                self.steps.rewrite(builder, step, usage.and(Some(reply)));
                step
            }
            None => self.steps.reply(builder, time(message.timestamp), reply),
        };
        for result in calls().filter_map(|call| call.result) {
            Turns::default().push(builder, result, Some(Role::User))?;
        }
        let results = match known.and_then(|(_, results)| results) {
            Some(results) => {
                self.steps.rewrite(builder, results, None);
                results
            }
            None => self.steps.add(builder, calls().next_back().and_then(|call| time(call.timestamp))),
        };
        Ok((step, Some(results)))
    }
}
