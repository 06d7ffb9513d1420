//! Finds a block in its request. Paths are needed only where something is wrong, so they are not kept: the request
//! is read again.

use std::collections::BTreeMap;

use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{Call, Result, Transcript};
use serde_json::Value;

use crate::builder::Builder;
use crate::dialect::request::Request;
use crate::json::{Extent, Parsed, Raw};

/// A value in a request.
#[derive(Clone)]
pub struct Level {
    pub path: String,
    pub value: serde_json::Value,
}

pub fn child_path(path: &str, key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$');
    match (is_plain, path.is_empty()) {
        (true, true) => key.to_owned(),
        (true, false) => format!("{path}.{key}"),
        (false, _) => format!("{path}[{}]", Value::from(key)),
    }
}

/// A value, and the parts and the message that hold it.
const LEVELS: usize = 4;

/// Finds a block in the request that a call sent, given its position in the prompt. The result is the JSON value that
/// holds it and the values around that, innermost first; empty if the request is not in the log.
pub fn locate(
    sources: &dyn Sources,
    transcript: &Transcript,
    call: &Call,
    position: usize,
) -> Result<Vec<Level>> {
    let Some(body) = &call.request else { return Ok(Vec::new()) };
    let mut reader = BodyReader::new(sources);
    let json = reader.text(body)?;
    let from_end = transcript.prompt(call).count() - position;
    let is_early = position < transcript.ancestry(call.preamble).count();
    match offset_of_block(&json, is_early.then_some(position), from_end) {
        Ok(Some(offset)) => Ok(levels_at(&json, offset).unwrap_or_default()),
        _ => Ok(Vec::new()),
    }
}

/// The server may put stored history between a request's preamble and its own, so that is counted from the end.
fn offset_of_block(json: &str, in_preamble: Option<usize>, from_end: usize) -> Parsed<Option<usize>> {
    let trace = |request: Request| {
        let mut builder = Builder::default();
        builder.trace(json);
        let prompt = request.read(&mut builder, "")?;
        Parsed::Ok((prompt, builder.traces.unwrap_or_default()))
    };
    if let Some(position) = in_preamble {
        let (_, traces) = trace(Request::parse(json)?.preamble_only())?;
        if let Some((_, trace)) = traces.get(position) {
            return Ok(trace.offset);
        }
    }
    let (prompt, traces) = trace(Request::parse(json)?)?;
    if from_end > prompt.history.len() {
        return Ok(None);
    }
    Ok(traces[traces.len() - from_end].1.offset)
}

fn children<'a>(path: &str, value: Raw<'a>) -> Parsed<Vec<(String, Raw<'a>)>> {
    if value.is_array() {
        let items = value.parse::<Vec<Raw>>()?.into_iter().enumerate();
        return Ok(items.map(|(index, item)| (format!("{path}[{index}]"), item)).collect());
    }
    if value.is_object() {
        let fields = value.parse::<BTreeMap<String, Raw>>()?.into_iter();
        return Ok(fields.map(|(key, field)| (child_path(path, &key), field)).collect());
    }
    Ok(Vec::new())
}

/// The value at an offset and those around it, innermost first.
fn levels_at(json: &str, offset: usize) -> Parsed<Vec<Level>> {
    let request = Extent::of(json);
    let mut chain: Vec<(String, Raw)> = Vec::new();
    let (mut path, mut value) = (String::new(), Raw::unchecked(json));
    while request.offset_of(value.json()) != Some(offset) {
        let holder = children(&path, value)?.into_iter().find(|&(_, child)| request.covers(child, offset));
        let Some(holder) = holder else { break };
        (path, value) = holder.clone();
        chain.push(holder);
    }
    // A whole list, such as all the messages, says nothing about one block.
    let own =
        chain.into_iter().rev().enumerate().filter(|(depth, (_, value))| *depth == 0 || !value.is_array());
    own.take(LEVELS).map(|(_, (path, value))| Ok(Level { path, value: value.parse()? })).collect()
}
