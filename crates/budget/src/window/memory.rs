//! What a window keeps outside the request: notes, and the texts that its stubs point at.

use std::sync::Arc;

use ctxscope_core::source::json_text;
use ctxscope_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use ts_rs::TS;

use crate::caller::Store;

const NOTES_KEY: &str = "notes";

/// How long a note lasts: until a handoff, as long as the state, or as long as the store.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    Window,
    Run,
    Durable,
}

pub fn add_once(notes: &mut Vec<String>, text: &str) {
    if !notes.iter().any(|note| note == text) {
        notes.push(text.to_owned());
    }
}

pub async fn durable_notes(store: Option<&dyn Store>) -> Result<Vec<String>> {
    let Some(store) = store else { return Ok(Vec::new()) };
    let Some(json) = store.get(NOTES_KEY).await? else { return Ok(Vec::new()) };
    serde_json::from_str(json_text(&mut json.into_bytes())).map_err(|_| {
        Error::new(ErrorCode::Unreadable, format!("The store's entry {NOTES_KEY} is damaged.")).at("store")
    })
}

/// Returns all the durable notes.
pub async fn add_durable_note(store: Option<&dyn Store>, text: &str) -> Result<Vec<String>> {
    let store = store.ok_or_else(|| Error::bad_input("A durable note needs a store."))?;
    let mut notes = durable_notes(Some(store)).await?;
    add_once(&mut notes, text);
    store.set_all(vec![(NOTES_KEY.into(), serde_json::json!(notes).to_string())]).await?;
    Ok(notes)
}

pub fn text_key(id: &str) -> String {
    format!("text-{id}")
}

/// Returns the texts that the state must hold, for want of a store.
pub async fn offload(
    store: Option<&dyn Store>,
    texts: Vec<(String, String)>,
) -> Result<Vec<(String, Arc<str>)>> {
    let Some(store) = store else {
        return Ok(texts.into_iter().map(|(id, text)| (id, text.into())).collect());
    };
    if !texts.is_empty() {
        store.set_all(texts.into_iter().map(|(id, text)| (text_key(&id), text)).collect()).await?;
    }
    Ok(Vec::new())
}
