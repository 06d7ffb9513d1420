//! Joins the request bodies that Claude Code can save to the calls of its transcript. The two share no key, so a
//! request is known by how its history ends.

use ctxscope_core::catalog::base_name;
use ctxscope_core::source::{BodyReader, Sources};
use ctxscope_core::{Call, Coverage, Kind, Result, Role, Transcript, hash};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::builder::Builder;
use crate::json::Fields;

/// The session that a request body belongs to, if Claude Code sent it.
pub fn session(fields: &Fields) -> Option<String> {
    let metadata: Value = fields.get("metadata").filter(|_| fields.has(&["messages"]))?.parse().ok()?;
    let user = metadata["user_id"].as_str()?;
    match serde_json::from_str::<Value>(user) {
        Ok(user) => user["session_id"].as_str().map(str::to_owned),
        Err(_) => user.split_once("_session_").map(|(_, session)| session.to_owned()),
    }
}

/// Its model, its last tool call, the replies since that, and the prompt after those.
fn ending(transcript: &Transcript, reader: &mut BodyReader, call: &Call) -> Result<u64> {
    let (mut tool_call, mut replies, mut prompt) = (None, 0, None);
    for block in transcript.ancestry(call.context).filter_map(|node| transcript.last_block(node)) {
        match block.kind {
            Kind::ToolCall => tool_call = block.call_id.as_ref(),
            Kind::Text if block.role == Role::Assistant => replies += 1,
            Kind::Text | Kind::Summary { .. } if replies == 0 && prompt.is_none() => {
                prompt = Some(hash(reader.text(&block.body)?.trim()))
            }
            _ => {}
        }
        if tool_call.is_some() {
            break;
        }
    }
    Ok(hash((call.model.as_deref().map(base_name), tool_call, replies, prompt)))
}

/// Gives each call that has a request among the builder's loose ones that request's prompt, and keeps its own bill.
pub fn join(sources: &dyn Sources, builder: &mut Builder) -> Result<()> {
    let (mut reader, mut requests) = (BodyReader::new(sources), FxHashMap::default());
    let count = builder.wire.calls.len();
    // A retry comes after the request that failed, and takes its place.
    for request in std::mem::take(&mut builder.wire.calls) {
        requests.insert(ending(&builder.transcript, &mut reader, &request)?, request);
    }
    let mut joined = 0;
    for id in 0..builder.transcript.calls.len() {
        let key = ending(&builder.transcript, &mut reader, &builder.transcript.calls[id])?;
        if let Some(Call { preamble, context, request, settings, coverage: Coverage::Whole, .. }) =
            requests.remove(&key)
        {
            let call = &mut builder.transcript.calls[id];
            *call = Call {
                preamble,
                context,
                request,
                settings,
                coverage: Coverage::Whole,
                ..std::mem::take(call)
            };
            joined += 1;
        }
    }
    let calls = builder.transcript.calls.len();
    builder.note(format!("{joined} of {calls} calls were joined to their saved requests. Other saved requests, such as retries and titles: {}.", count - joined));
    Ok(())
}
