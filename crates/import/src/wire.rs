//! What was sent to an API: request bodies, `{request, response}` pairs, or a bare array of messages.

use ctxscope_core::source::Sources;
use ctxscope_core::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::builder::{Builder, Importer};
use crate::clock;
use crate::dialect::request::{Prompt, Request};
use crate::dialect::response::Response;
use crate::dialect::usage::LoggedUsage;
use crate::draft::Content;
use crate::json::{Parsed, Raw, Str, wrong_shape};

/// Endpoints that take a body like a model call's but generate nothing.
const NOT_CALLS: [&str; 5] =
    ["/count_tokens", ":countTokens", "/input_tokens", "/embeddings", "/moderations"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A record of calls: failed ones are left out, and an array of messages is one call for each reply.
    Log,
    /// Each record is one request to be counted.
    Requests,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    request: Option<Raw<'a>>,
    response: Option<Raw<'a>>,
    url: Option<Str<'a>>,
    model: Option<Str<'a>>,
    usage: Option<LoggedUsage>,
    timestamp: Option<Raw<'a>>,
    /// Marks an agent's saved session, whose `messages` are not a request.
    #[serde(rename = "sessionId")]
    session_id: Option<Raw<'a>>,
}

/// The HTTP details around a body. A log may leave them out and hold the body in their place.
#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    url: Option<Str<'a>>,
    path: Option<Str<'a>>,
    body: Option<Raw<'a>>,
    body_raw: Option<Raw<'a>>,
    status_code: Option<Raw<'a>>,
    status: Option<Raw<'a>>,
    ws_events: Option<Vec<Raw<'a>>>,
    timestamp: Option<Raw<'a>>,
}

/// One side of an exchange.
#[derive(Default)]
struct Side<'a> {
    url: Str<'a>,
    /// More than one on a WebSocket.
    bodies: Vec<Raw<'a>>,
    time: Option<f64>,
    failed: bool,
}

impl<'a> Side<'a> {
    fn new(raw: Raw<'a>) -> Parsed<Self> {
        let envelope: Envelope = if raw.is_object() { raw.parse()? } else { Envelope::default() };
        let is_whole = |event: &Raw| {
            ["\"response.create\"", "\"response.completed\""].iter().any(|kind| event.json().contains(kind))
        };
        let events: Vec<Raw> = envelope.ws_events.into_iter().flatten().filter(is_whole).collect();
        let bodies =
            if events.is_empty() { vec![envelope.body.or(envelope.body_raw).unwrap_or(raw)] } else { events };
        let status = envelope.status_code.or(envelope.status).and_then(|status| status.parse::<u16>().ok());
        Ok(Self {
            url: envelope.url.or(envelope.path).unwrap_or_default(),
            bodies,
            time: envelope.timestamp.and_then(clock::seconds_of),
            failed: status.is_some_and(|status| status >= 400),
        })
    }
}

/// A body may be logged as JSON, or as a string of it.
fn text_of(body: Raw<'_>) -> Str<'_> {
    body.text().unwrap_or(Str(body.json().into()))
}

struct Exchange<'a> {
    entry: Entry<'a>,
    request: Side<'a>,
    response: Side<'a>,
}

impl<'a> Exchange<'a> {
    fn new(json: &'a str) -> Parsed<Self> {
        let entry: Entry = if json.starts_with('{') { serde_json::from_str(json)? } else { Entry::default() };
        let mut request = match entry.request {
            Some(request) => Side::new(request)?,
            None if entry.session_id.is_some() => return Err(wrong_shape()),
            None => Side { bodies: vec![Raw::unchecked(json)], ..Side::default() },
        };
        request.url = entry.url.clone().unwrap_or(request.url);
        Ok(Self { response: entry.response.map(Side::new).transpose()?.unwrap_or_default(), request, entry })
    }
}

pub fn is_message(raw: Raw) -> bool {
    #[derive(Deserialize)]
    struct Shape<'a> {
        #[serde(borrow)]
        role: Option<Str<'a>>,
        #[serde(borrow)]
        parts: Option<Raw<'a>>,
        #[serde(borrow)]
        info: Option<Raw<'a>>,
    }
    raw.is_object()
        && raw
            .parse()
            .is_ok_and(|shape: Shape| shape.role.is_some() || (shape.parts.is_some() && shape.info.is_none()))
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

struct Wire {
    mode: Mode,
    thread: ThreadId,
    format: Option<&'static str>,
    /// By response ID: the history that the server holds after it, and whether we have all of that.
    stored: FxHashMap<String, (ContextId, bool)>,
    summaries: FxHashSet<BlockId>,
}

/// Returns the format's label.
pub fn read(sources: &dyn Sources, builder: &mut Builder, mode: Mode) -> Result<&'static str> {
    let thread = builder.add_thread("main", ThreadKind::Main);
    let mut wire =
        Wire { mode, thread, format: None, stored: FxHashMap::default(), summaries: FxHashSet::default() };
    builder.reads_requests = true;
    builder.read_file(sources, &mut wire)?;
    Ok(wire.format.unwrap_or("requests"))
}

impl Importer for Wire {
    fn record(&mut self, builder: &mut Builder, json: &str) -> Parsed {
        let exchange = Exchange::new(json)?;
        let is_call =
            !exchange.response.failed && !NOT_CALLS.iter().any(|path| exchange.request.url.contains(path));
        if self.mode == Mode::Log && !is_call {
            builder.note_unknown(if exchange.response.failed { "failed request" } else { "other endpoint" });
            return Ok(());
        }
        for (index, body) in exchange.request.bodies.iter().enumerate() {
            match Request::parse(&text_of(*body)) {
                Ok(request) => self.call(builder, &exchange, &request, index)?,
                Err(error) if self.mode == Mode::Requests || exchange.request.url.is_empty() => {
                    return Err(error);
                }
                Err(_) => builder.note_unknown("other endpoint"),
            }
        }
        Ok(())
    }

    fn takes_array(&self, first: Raw) -> bool {
        is_message(first)
    }
}

impl Wire {
    fn call(
        &mut self,
        builder: &mut Builder,
        exchange: &Exchange,
        request: &Request,
        index: usize,
    ) -> Parsed {
        let (entry, url) = (&exchange.entry, &*exchange.request.url);
        let mut prompt = request.read(builder, url)?;
        let is_log = self.mode == Mode::Log;
        if is_log && exchange.request.bodies[index].is_array() {
            self.format.get_or_insert("messages");
            self.conversation(builder, &prompt);
            return Ok(());
        }
        self.format.get_or_insert(label(prompt.settings.api));
        let response = match exchange.response.bodies.get(index).filter(|_| is_log) {
            Some(body) => Response::read(builder, &text_of(*body), &mut prompt.turns)?,
            None => Response::default(),
        };
        if response.failed {
            builder.note_unknown("failed request");
            return Ok(());
        }
        let (earlier, earlier_is_whole) = match request.previous_response_id.as_deref() {
            Some(id) => self.stored.get(id).copied().unwrap_or((EMPTY, false)),
            None => (EMPTY, true),
        };
        let is_whole = earlier_is_whole && !prompt.server_held;
        let is_instruction = |&&block: &&BlockId| builder.transcript.blocks[block].kind == Kind::System;
        let leading =
            prompt.history.iter().take_while(is_instruction).count() * usize::from(earlier == EMPTY);
        let (instructions, blocks) = prompt.history.split_at(leading);
        let preamble = builder.extend(EMPTY, &[&prompt.preamble, instructions].concat());
        let context = builder.extend(earlier, blocks);
        for marker in prompt
            .settings
            .caching
            .markers
            .iter_mut()
            .filter(|marker| marker.position >= prompt.preamble.len())
        {
            marker.position += builder.transcript.ancestry(earlier).count();
        }
        if let Some(id) = response.id.clone().filter(|_| prompt.settings.api == Api::Responses) {
            let held = builder.extend(earlier, &[&prompt.history[..], &response.output].concat());
            self.stored.insert(id, (held, is_whole));
        }
        let in_url = url
            .split_once("/models/")
            .or(url.split_once("/model/"))
            .and_then(|(_, rest)| rest.split([':', '?', '/']).next());
        let model =
            response.model.as_deref().or(request.model.as_deref()).or(in_url).or(entry.model.as_deref());
        let sent = exchange.request.time.or(entry.timestamp.and_then(clock::seconds_of)).or(response.created);
        let call = Call {
            thread: self.thread,
            model: model.map(|model| builder.name(model)),
            time: sent.and_then(clock::utc),
            sent,
            answered: exchange.response.time,
            preamble,
            context,
            request: Some(builder.body(Content::Raw(exchange.request.bodies[index]))),
            usage: response.usage()?.or(entry.usage.filter(|_| is_log).map(Usage::from)),
            settings: prompt.settings,
            coverage: if is_whole { Coverage::Whole } else { Coverage::ServerHeld },
            output: response.output,
            recorded_miss: response.recorded_miss,
            ..Call::default()
        };
        let id = builder.add_call(call);
        // A summary that no earlier request had is the only trace that a compaction leaves on the wire.
        let summaries = blocks
            .iter()
            .filter(|&&block| matches!(builder.transcript.blocks[block].kind, Kind::Summary { .. }));
        if summaries.filter(|&&block| self.summaries.insert(block)).count() > 0 && id > 0 {
            let file = builder.file();
            builder.transcript.compactions.push(Compaction {
                file,
                before_call: Some(id),
                micro: false,
                automatic: None,
            });
        }
        Ok(())
    }

    /// Each reply in a history was a call on what precedes it. A history that ends without one is about to be sent.
    fn conversation(&mut self, builder: &mut Builder, prompt: &Prompt) {
        let is_reply: Vec<bool> = prompt
            .history
            .iter()
            .map(|&block| builder.transcript.blocks[block].role == Role::Assistant)
            .collect();
        let (mut context, mut start) = (EMPTY, 0);
        for run in is_reply.chunk_by(|a, b| a == b) {
            let blocks = &prompt.history[start..start + run.len()];
            start += run.len();
            let before = context;
            context = builder.extend(before, blocks);
            let (context, output) = match run[0] {
                true if before != EMPTY => (before, blocks.to_vec()),
                false if start == is_reply.len() => (context, Vec::new()),
                _ => continue,
            };
            builder.add_call(Call {
                thread: self.thread,
                context,
                settings: prompt.settings.clone(),
                output,
                ..Call::default()
            });
        }
    }
}

fn label(api: Api) -> &'static str {
    match api {
        Api::Messages => "anthropic-messages",
        Api::ChatCompletions => "openai-chat",
        Api::Responses => "openai-responses",
        Api::GenerateContent | Api::Vertex => "gemini",
    }
}
