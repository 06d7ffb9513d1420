//! Reads a request's `messages`. In a log most of them repeat the request before byte for byte, and are not parsed again.

use ctxscope_core::Marker;
use xxhash_rust::xxh3::xxh3_64;

use crate::builder::Builder;
use crate::builder_state::{Deferred, Known, LastHistory};
use crate::dialect::messages::Message;
use crate::json::{Parsed, Raw, wrong_shape};

/// `messages` is an array, and the builder has no pending block.
pub fn push(builder: &mut Builder, messages: Raw, deferred: &Deferred) -> Parsed {
    let (json, mut last) = (messages.json(), std::mem::take(&mut builder.last_history));
    let (preamble, preamble_markers) = (builder.request.blocks, builder.request.markers.len());
    let hash = |start: usize, end: usize| json.as_bytes().get(start..end).map(xxh3_64);

    let mut known = Known::default();
    let mut repeated = 0;
    for message in last.messages.iter().filter(|_| last.deferred == *deferred) {
        if hash(known.bytes, message.bytes) != Some(message.hash) {
            break;
        }
        (known, repeated) = (*message, repeated + 1);
    }
    last.messages.truncate(repeated);
    builder.push_again(&last.blocks[..known.blocks]);
    let moved = |marker: &Marker| Marker {
        position: (marker.position + preamble).saturating_sub(last.preamble),
        ..*marker
    };
    builder.request.markers.extend(last.markers[..known.markers].iter().map(moved));
    builder.request.asks_for_citations |= known.asks_for_citations;

    while let Some(rest) = json[known.bytes..]
        .trim_start()
        .strip_prefix(['[', ','])
        .filter(|rest| !rest.trim_start().starts_with(']'))
    {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Message>();
        values.next().ok_or_else(wrong_shape)??.push(builder, deferred)?;
        let bytes = json.len() - rest.len() + values.byte_offset();
        known = Known {
            hash: hash(known.bytes, bytes).unwrap_or_default(),
            bytes,
            blocks: builder.request.blocks - preamble,
            markers: builder.request.markers.len() - preamble_markers,
            asks_for_citations: builder.request.asks_for_citations,
        };
        last.messages.push(known);
    }
    builder.last_history = LastHistory {
        deferred: deferred.clone(),
        messages: last.messages,
        blocks: builder.pending().to_vec(),
        markers: builder.request.markers[preamble_markers..].to_vec(),
        preamble,
    };
    Ok(())
}
