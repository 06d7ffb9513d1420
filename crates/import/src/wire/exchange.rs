//! A request and its response, however a recorder wrapped them. Headers, cookies and queries are never looked at.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ctxscope_core::source::json_text;
use serde::Deserialize;

use crate::clock;
use crate::dialect::usage::LoggedUsage;
use crate::json::{Fields, Parsed, Raw, Str, wrong_shape};

/// Above any provider's limit on a body.
const MAX_BODY_BYTES: u64 = 128 << 20;

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Entry<'a> {
    #[serde(alias = "when")]
    request: Option<Raw<'a>>,
    #[serde(alias = "then")]
    response: Option<Raw<'a>>,
    url: Option<Str<'a>>,
    pub model: Option<Str<'a>>,
    pub usage: Option<LoggedUsage>,
    #[serde(alias = "startedDateTime")]
    pub timestamp: Option<Raw<'a>>,
    pub context_window: Option<u64>,
    /// Marks an agent's saved session, whose `messages` are not a request.
    #[serde(rename = "sessionId")]
    session_id: Option<Raw<'a>>,
}

/// The HTTP details around a body. A log may leave them out and hold the body in their place.
#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Envelope<'a> {
    #[serde(alias = "uri")]
    url: Option<Str<'a>>,
    path: Option<Str<'a>>,
    body: Option<Raw<'a>>,
    body_raw: Option<Raw<'a>>,
    #[serde(alias = "json_body")]
    parsed_body: Option<Raw<'a>>,
    /// As a HAR has them.
    #[serde(rename = "postData")]
    post_data: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
    status_code: Option<Raw<'a>>,
    status: Option<Raw<'a>>,
    ws_events: Option<Vec<Raw<'a>>>,
    timestamp: Option<Raw<'a>>,
}

/// One side of an exchange.
#[derive(Default)]
pub struct Side<'a> {
    pub url: Str<'a>,
    /// More than one on a WebSocket.
    pub bodies: Vec<Raw<'a>>,
    pub time: Option<f64>,
    pub failed: bool,
}

impl<'a> Side<'a> {
    fn new(raw: Raw<'a>) -> Parsed<Self> {
        let envelope: Envelope = if raw.is_object() { raw.parse()? } else { Envelope::default() };
        let is_whole = |event: &Raw| {
            ["\"response.create\"", "\"response.completed\""].iter().any(|kind| event.json().contains(kind))
        };
        let events: Vec<Raw> = envelope.ws_events.into_iter().flatten().filter(is_whole).collect();
        let code = |status: Raw| {
            let code =
                status.parse::<f64>().ok().or_else(|| Fields::of(status.json()).get("code")?.parse().ok());
            code.map(|code| code as u16)
        };
        let status = envelope.status_code.or(envelope.status).and_then(code);
        let in_har = envelope.post_data.or(envelope.content.filter(|_| status.is_some()));
        let in_har = in_har.map(|holder| {
            Fields::of(holder.json()).get("text").unwrap_or(if holder.is_string() {
                holder
            } else {
                Raw::unchecked("\"\"")
            })
        });
        // VCR wraps a body once more. A request is too large to look into for that.
        let unwrapped = |body: Raw<'a>| {
            let fields = Fields::of(
                if body.json().get(..40).unwrap_or(body.json()).contains("string\"")
                    || body.json().starts_with("{\"encoding\"")
                {
                    body.json()
                } else {
                    ""
                },
            );
            fields.get("string").or(fields.get("base64_string")).unwrap_or(body)
        };
        let body = envelope.parsed_body.or(envelope.body.map(unwrapped)).or(envelope.body_raw).or(in_har);
        Ok(Self {
            url: envelope.url.or(envelope.path).unwrap_or_default(),
            bodies: if events.is_empty() { vec![body.unwrap_or(raw)] } else { events },
            time: envelope.timestamp.and_then(clock::seconds_of),
            // A browser logs zero for a request that got no answer.
            failed: status.is_some_and(|status| status >= 400 || status == 0),
        })
    }
}

/// A body may be logged as JSON, as a string of it, or as its bytes in base64, gzipped or not.
pub fn text_of(body: Raw<'_>) -> Str<'_> {
    let Some(text) = body.text() else { return Str(body.json().into()) };
    if text.contains('{') {
        return text;
    }
    let Ok(mut bytes) = STANDARD.decode(text.split_whitespace().collect::<String>()) else { return text };
    let mut unpacked = Vec::new();
    if flate2::read::GzDecoder::new(&bytes[..]).take(MAX_BODY_BYTES).read_to_end(&mut unpacked).is_ok() {
        bytes = unpacked;
    }
    Str(json_text(&mut bytes).to_owned().into())
}

pub struct Exchange<'a> {
    pub entry: Entry<'a>,
    pub request: Side<'a>,
    pub response: Side<'a>,
}

impl<'a> Exchange<'a> {
    pub fn new(json: &'a str) -> Parsed<Self> {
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
