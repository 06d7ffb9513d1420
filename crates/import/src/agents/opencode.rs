//! What `opencode export` writes: messages made of parts, in which a tool's part holds both call and result.

use ctxscope_core::{Kind, Role, Usage};
use serde::Deserialize;

use crate::agents::{Count, push_call, push_output, push_summary, usage};
use crate::builder::Builder;
use crate::dialect::content::push_text;
use crate::dialect::place::Place;
use crate::draft::Draft;
use crate::json::{Fields, Parsed, Raw, Str};
use crate::media;
use crate::steps::{Reply, Steps};

#[derive(Deserialize)]
struct Export<'a> {
    #[serde(borrow)]
    messages: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    info: Info<'a>,
    parts: Vec<LoggedPart<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Info<'a> {
    role: Str<'a>,
    #[serde(rename = "modelID")]
    model: Option<String>,
    time: Option<Times>,
    tokens: Option<Tokens>,
    /// True on the reply that is a compaction's summary; an object on a user's message.
    summary: Option<Raw<'a>>,
}

/// In milliseconds.
#[derive(Clone, Copy, Deserialize)]
struct Times {
    created: Option<f64>,
    compacted: Option<f64>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct LoggedPart<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    text: Option<Raw<'a>>,
    ignored: Option<bool>,
    tool: Option<Str<'a>>,
    #[serde(rename = "callID")]
    call_id: Option<Str<'a>>,
    state: Option<State<'a>>,
    tokens: Option<Tokens>,
    mime: Option<Str<'a>>,
    url: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct State<'a> {
    input: Option<Raw<'a>>,
    output: Option<Raw<'a>>,
    error: Option<Raw<'a>>,
    time: Option<Times>,
}

/// The input leaves out the cache, and the output the reasoning.
#[derive(Clone, Copy, Deserialize)]
struct Tokens {
    input: Count,
    output: Count,
    reasoning: Count,
    cache: Option<Cache>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Cache {
    read: Count,
    write: Count,
}

impl From<Tokens> for Usage {
    fn from(Tokens { input, output, reasoning, cache }: Tokens) -> Self {
        let Cache { read, write } = cache.unwrap_or_default();
        let reasoning_tokens =
            reasoning.filter(|&tokens| tokens > 0.0).map(|tokens| u64::from(tokens as u32));
        Self { reasoning_tokens, ..usage(&[input, read, write], read, write, &[output, reasoning]) }
    }
}

pub fn recognises(fields: &Fields) -> bool {
    fields.has(&["messages"]) && fields.get("info").is_some_and(|info| info.json().contains("\"ses_"))
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    let (export, mut steps): (Export, _) = (serde_json::from_str(json)?, Steps::default());
    // Results that are to be cleared, each with the time when that happened.
    let mut pruned: Vec<(f64, String)> = Vec::new();
    for Entry { info, parts } in &export.messages {
        let created = info.time.and_then(|time| time.created);
        let when = created.map(|milliseconds| milliseconds / 1e3);
        if &*info.role != "assistant" {
            push_parts(builder, Role::User, parts);
            steps.add(builder, when);
            continue;
        }
        let cleared: Vec<String> =
            pruned.extract_if(.., |(at, _)| Some(*at) <= created).map(|(_, id)| id).collect();
        if !cleared.is_empty() {
            steps.clear_results(cleared);
        }
        // Older versions run a whole tool loop in one message.
        let mut calls: Vec<&[LoggedPart]> =
            parts.split_inclusive(|part| &*part.kind == "step-finish").collect();
        calls.pop_if(|last| {
            last.len() < parts.len()
                && last.iter().all(|part| !matches!(&*part.kind, "text" | "tool" | "step-finish"))
        });
        calls.extend(calls.is_empty().then_some(&[][..]));
        for parts in &calls {
            push_parts(builder, Role::Assistant, parts);
            let tokens =
                parts.last().and_then(|last| last.tokens).or(info.tokens.filter(|_| calls.len() == 1));
            steps.reply(
                builder,
                when,
                Reply {
                    model: info.model.clone(),
                    usage: tokens.map(Usage::from),
                    sent: when,
                    ..Reply::default()
                },
            );
            for (part, state) in parts.iter().filter_map(|part| Some((part, part.state.as_ref()?))) {
                push_output(
                    builder,
                    part.tool.as_deref(),
                    part.call_id.as_deref(),
                    state.output.or(state.error),
                    state.error.is_some(),
                )?;
                pruned.extend(
                    state
                        .time
                        .and_then(|time| time.compacted)
                        .zip(part.call_id.as_deref().map(str::to_owned)),
                );
            }
            steps.add(builder, None);
        }
        if info.summary.is_some_and(|summary| summary.json() == "true") {
            steps.restart(Vec::new(), true);
            parts
                .iter()
                .filter(|part| &*part.kind == "text")
                .for_each(|part| push_summary(builder, part.text));
            steps.add(builder, None);
        }
    }
    steps.finish(builder);
    Ok(())
}

fn push_parts(builder: &mut Builder, role: Role, parts: &[LoggedPart]) {
    builder.open(role);
    for part in parts.iter().filter(|part| part.ignored != Some(true)) {
        match (&*part.kind, part.mime.as_deref()) {
            ("text", _) => push_text(builder, part.text, Place::default()),
            ("reasoning", _) => _ = builder.push(Draft::raw(Kind::Thinking { sealed_bytes: 0 }, part.text)),
            ("tool", _) => push_call(
                builder,
                part.tool.as_deref(),
                part.call_id.as_deref(),
                part.state.as_ref().and_then(|state| state.input),
            ),
            // A text file or a folder is sent as text, in a part of its own.
            ("file", Some(mime)) if !matches!(mime, "text/plain" | "application/x-directory") => {
                builder.push(
                    Draft::text(Kind::Media(media::describe(part.url, mime, Default::default())), "")
                        .identified_by(part.url),
                );
            }
            _ => {}
        }
    }
}
