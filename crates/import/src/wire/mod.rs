//! What was sent to an API: request bodies, `{request, response}` pairs, or a bare array of messages.
//!
//! Calls are first gathered loose, and then sorted into [`conversations`].

pub mod cassette;
pub mod conversations;
mod exchange;
pub mod har;

use ctxscope_core::source::Body;
use ctxscope_core::{Api, BlockId, Call, ContextId, Coverage, EMPTY, Kind, Role, Usage, hash};

use crate::builder::Builder;
use crate::builder_state::Stored;
use crate::clock;
use crate::dialect::frameworks::{chat_request, is_ai_sdk, is_langchain, is_langchain_message};
use crate::dialect::request::{Prompt, Request};
use crate::dialect::response::Response;
use crate::draft::Content;
use crate::json::{Fields, Parsed, Raw};
use crate::steps::{Reply, Steps};
use exchange::{Exchange, text_of};

/// Endpoints that take a body like a model call's but generate nothing.
const NOT_CALLS: [&str; 5] =
    ["/count_tokens", ":countTokens", "/input_tokens", "/embeddings", "/moderations"];
const CALLS: [&str; 7] =
    ["/messages", "/chat/completions", "/responses", "enerateContent", "awPredict", "/converse", "/invoke"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A record of calls: failed ones are left out, and an array of messages is one call for each reply.
    Log,
    /// A record of all HTTP traffic, of which only some went to a model.
    Traffic,
    /// The request was put together from a trace, so it is not quite what was sent.
    Rebuilt,
    /// Each record is one request to be counted.
    Requests,
}

/// Past this many calls in one chain, cache causes are inferred: comparing whole prompts would take the square of the
/// log's size.
const MOST_CHAINED: usize = 1_000;

pub fn is_message(raw: Raw) -> bool {
    let fields = Fields::of(raw.json());
    fields.has(&["role"]) || (fields.has(&["parts"]) && !fields.has(&["info"])) || is_langchain_message(raw)
}

pub fn recognises(json: &str) -> bool {
    let is_request = |body: &Raw| {
        let body = &text_of(*body);
        let messages =
            Request::parse(body).and_then(|request| request.messages().map(Raw::one_or_many).transpose());
        let is_history =
            |messages: Vec<Raw>| messages.first().map_or(body.starts_with('{'), |&first| is_message(first));
        messages.is_ok_and(|messages| messages.is_none_or(is_history))
    };
    Exchange::new(json).is_ok_and(|exchange| exchange.request.bodies.iter().any(is_request))
}

pub fn record(builder: &mut Builder, json: &str) -> Parsed {
    add(builder, json, Mode::Log)
}

pub fn record_to_count(builder: &mut Builder, json: &str) -> Parsed {
    let is_of_framework = || {
        let fields = Fields::of(json);
        is_langchain(&fields) || is_ai_sdk(&fields)
    };
    match *builder.wire.of_framework.get_or_insert_with(is_of_framework) {
        true => add(builder, &chat_request(&serde_json::from_str(json)?).to_string(), Mode::Requests),
        false => add(builder, json, Mode::Requests),
    }
}

/// For one exchange among many in a record, whose fault should not cost the others.
pub fn add_or_note(builder: &mut Builder, json: &str, mode: Mode) {
    if add(builder, json, mode).is_err() {
        builder.take();
        builder.note_unknown("call in an unexpected shape");
    }
}

fn add(builder: &mut Builder, json: &str, mode: Mode) -> Parsed {
    let exchange = Exchange::new(json)?;
    let is_at = |paths: &[&str]| paths.iter().any(|path| exchange.request.url.contains(path));
    let is_elsewhere = is_at(&NOT_CALLS) || (mode == Mode::Traffic && !is_at(&CALLS));
    if mode != Mode::Requests && (is_elsewhere || exchange.response.failed) {
        builder.note_unknown(if is_elsewhere { "other endpoint" } else { "failed request" });
        return Ok(());
    }
    builder.reads_requests = true;
    for (index, body) in exchange.request.bodies.iter().enumerate() {
        match Request::parse(&text_of(*body)) {
            Ok(request) => add_call(builder, &exchange, &request, index, mode)?,
            Err(error) if mode == Mode::Requests || exchange.request.url.is_empty() => return Err(error),
            Err(_) => builder.note_unknown("other endpoint"),
        }
    }
    Ok(())
}

fn add_call(
    builder: &mut Builder,
    exchange: &Exchange,
    request: &Request,
    index: usize,
    mode: Mode,
) -> Parsed {
    let (entry, url, body) = (&exchange.entry, &*exchange.request.url, exchange.request.bodies[index]);
    let mut prompt = request.read(builder, url)?;
    let is_log = mode != Mode::Requests;
    if is_log && body.is_array() {
        builder.wire.label.get_or_insert("messages");
        add_history(builder, &prompt);
        return Ok(());
    }
    builder.wire.label.get_or_insert(label(prompt.settings.api));
    let response = match exchange.response.bodies.get(index).filter(|_| is_log) {
        Some(body) => Response::read(builder, &text_of(*body), &mut prompt.turns)?,
        None => Response::default(),
    };
    if response.failed {
        builder.note_unknown("failed request");
        return Ok(());
    }
    let (preamble, Stored { context, is_whole, depth }) = place(builder, request, &mut prompt, &response);
    let is_deep = depth > MOST_CHAINED;
    let in_url = url
        .split_once("/models/")
        .or(url.split_once("/model/"))
        .and_then(|(_, rest)| rest.split([':', '?', '/']).next())
        .map(|name| name.replace("%3A", ":").replace("%2F", "/"));
    let model = response
        .model
        .as_deref()
        .or(request.model.as_deref())
        .or(in_url.as_deref())
        .or(entry.model.as_deref());
    let sent = exchange.request.time.or(entry.timestamp.and_then(clock::seconds_of)).or(response.created);
    let usage = response.usage()?.or(entry.usage.filter(|_| is_log).map(Usage::from));
    // Recorders that scrub IDs give every response the same one, and mocks do too.
    let bill = usage.map(|usage| [usage.input_tokens, usage.cache_read_tokens, usage.output_tokens]);
    let key = response.id.as_ref().map(|id| hash((id, sent.map(f64::to_bits), bill)));
    if key
        .filter(|_| sent.is_some())
        .is_some_and(|key| !builder.wire.keys.insert(hash((key, preamble, context))))
    {
        builder.note_unknown("duplicate");
        return Ok(());
    }
    let call = Call {
        key,
        model: model.map(|model| builder.name(model)),
        time: sent.and_then(clock::utc),
        sent,
        answered: exchange.response.time,
        preamble,
        context,
        request: (mode != Mode::Rebuilt && !is_deep).then(|| request_body(builder, body)),
        usage,
        settings: prompt.settings,
        coverage: match mode {
            Mode::Rebuilt => Coverage::History,
            _ if is_whole => Coverage::Whole,
            _ => Coverage::ServerHeld,
        },
        window: entry.context_window,
        output: response.output,
        recorded_miss: response.recorded_miss,
        ..Call::default()
    };
    builder.wire.calls.push(call);
    Ok(())
}

fn request_body(builder: &Builder, body: Raw) -> Body {
    let is_encoded = body.is_string() && !body.json().contains('{');
    if is_encoded { builder.body(Content::Text(&text_of(body))) } else { builder.body(Content::Raw(body)) }
}

/// A request's preamble and its history, with what the server holds put before its own.
fn place(
    builder: &mut Builder,
    request: &Request,
    prompt: &mut Prompt,
    response: &Response,
) -> (ContextId, Stored) {
    let held = request.held();
    let Stored { context: earlier, is_whole, depth } = match &held.continues {
        Some(id) => builder.wire.stored.get(id).copied().unwrap_or_default(),
        None => Stored { is_whole: true, ..Stored::default() },
    };
    let is_whole = is_whole && !prompt.server_held;
    let is_instruction = |&&block: &&BlockId| builder.transcript.blocks[block].kind == Kind::System;
    let leading = prompt.history.iter().take_while(is_instruction).count() * usize::from(earlier == EMPTY);
    let (instructions, blocks) = prompt.history.split_at(leading);
    let preamble = builder.extend(EMPTY, &[&prompt.preamble, instructions].concat());
    let context = builder.extend(earlier, blocks);
    for marker in
        prompt.settings.caching.markers.iter_mut().filter(|marker| marker.position >= prompt.preamble.len())
    {
        marker.position += builder.transcript.ancestry(earlier).count();
    }
    if held.is_thread || prompt.settings.api == Api::Responses {
        let context = builder.extend(earlier, &[&prompt.history[..], &response.output].concat());
        let stored = Stored { context, is_whole, depth: depth + 1 };
        builder
            .wire
            .stored
            .extend([&response.id, &held.conversation].into_iter().flatten().map(|id| (id.clone(), stored)));
    }
    (preamble, Stored { context, is_whole, depth })
}

/// Each reply in a history was a call on what precedes it. A history that ends without one is about to be sent.
fn add_history(builder: &mut Builder, prompt: &Prompt) {
    let is_reply: Vec<bool> = prompt
        .history
        .iter()
        .map(|&block| builder.transcript.blocks[block].role == Role::Assistant)
        .collect();
    let (mut steps, mut blocks) = (Steps::of_api(prompt.settings.api), &prompt.history[..]);
    for run in is_reply.chunk_by(|a, b| a == b) {
        builder.push_again(blocks.split_off(..run.len()).unwrap_or_default());
        match run[0] && steps.tip.is_some() {
            true => steps.reply(builder, None, Reply::default()),
            false => steps.add(builder, None),
        };
    }
    if is_reply.last() == Some(&false) {
        steps.reply(builder, None, Reply::default());
    }
    steps.finish(builder);
}

fn label(api: Api) -> &'static str {
    match api {
        Api::Messages => "anthropic-messages",
        Api::ChatCompletions => "openai-chat",
        Api::Responses => "openai-responses",
        Api::GenerateContent | Api::Vertex => "gemini",
    }
}
