//! Finds a block in its request. Paths are needed only where something is wrong, so they are not kept: the request
//! is read again.

use std::collections::BTreeMap;

use ctxscope_core::cache::{Level, child_path};
use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{Call, Result, Transcript};

use crate::builder::Builder;
use crate::dialect::request::Request;
use crate::json::{Parsed, Raw};

/// A value, and the parts and the message that hold it.
const LEVELS: usize = 4;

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
    Ok(levels(&json, is_early.then_some(position), from_end).unwrap_or_default())
}

/// The server may put stored history between a request's preamble and its own, so that is counted from the end.
fn levels(json: &str, in_preamble: Option<usize>, from_end: usize) -> Parsed<Vec<Level>> {
    let trace = |request: Request| {
        let mut builder = Builder::default();
        builder.trace(json);
        let prompt = request.read(&mut builder, "")?;
        Parsed::Ok((
            prompt,
            builder.traces.into_iter().flatten().map(|(_, trace)| trace.anchor).collect::<Vec<_>>(),
        ))
    };
    let early = match in_preamble {
        Some(position) => trace(Request::parse(json)?.preamble_only())?.1.get(position).copied(),
        None => None,
    };
    let anchor = match early {
        Some(anchor) => anchor,
        None => match trace(Request::parse(json)?)? {
            (prompt, anchors) if from_end <= prompt.history.len() => anchors[anchors.len() - from_end],
            _ => return Ok(Vec::new()),
        },
    };
    let holds_anchor = |value: &Raw| value.json().as_bytes().as_ptr_range().contains(&(anchor as *const u8));
    let mut chain: Vec<(String, Raw)> = Vec::new();
    let (mut path, mut value): (String, Raw) = (String::new(), Raw::unchecked(json));
    while value.json().as_ptr() as usize != anchor {
        let inner = if value.is_array() {
            value
                .parse::<Vec<Raw>>()?
                .into_iter()
                .enumerate()
                .find(|(_, item)| holds_anchor(item))
                .map(|(index, item)| (format!("{path}[{index}]"), item))
        } else if value.is_object() {
            value
                .parse::<BTreeMap<String, Raw>>()?
                .into_iter()
                .find(|(_, field)| holds_anchor(field))
                .map(|(key, field)| (child_path(&path, &key), field))
        } else {
            None
        };
        let Some(inner) = inner else { break };
        (path, value) = inner.clone();
        chain.push(inner);
    }
    // A whole list, such as all the messages, says nothing about one block.
    let own =
        chain.into_iter().rev().enumerate().filter(|(depth, (_, value))| *depth == 0 || !value.is_array());
    own.take(LEVELS).map(|(_, (path, value))| Ok(Level { path, value: value.parse()? })).collect()
}
