//! The site's own files, as a worker fetches them.

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_tokenize::text::{self, Vocabulary};
use js_sys::Uint8Array;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Response, WorkerGlobalScope};

use crate::site::site_url;

/// Where the vocabularies and the tokenizer module are. The npm package reads them there too.
pub const GENERATED: &str = "lib/generated/";

pub fn scope() -> WorkerGlobalScope {
    js_sys::global().unchecked_into()
}

/// A failure of the browser's to read the named file.
pub fn unreadable(name: &str, thrown: JsValue) -> Error {
    Error::unreadable(name, String::from(thrown.unchecked_into::<js_sys::Error>().message()))
}

pub async fn bytes(path: &str) -> Result<Uint8Array> {
    let address = site_url(path);
    let failed = |thrown| unreadable(&address, thrown);
    let response = JsFuture::from(scope().fetch_with_str(&address)).await.map_err(failed)?;
    let response: Response = response.unchecked_into();
    if !response.ok() {
        return Err(Error::new(ErrorCode::Unreadable, format!("{address} answered {}.", response.status())));
    }
    let buffer = JsFuture::from(response.array_buffer().map_err(failed)?).await.map_err(failed)?;
    Ok(Uint8Array::new(&buffer))
}

pub async fn json<T: DeserializeOwned>(path: &str) -> Result<T> {
    serde_json::from_slice(&bytes(path).await?.to_vec()).map_err(|error| Error::unreadable(path, error))
}

pub fn vocabularies_when_needed() {
    text::fetch_with(|wanted| Box::pin(vocabulary(wanted)));
}

async fn vocabulary(vocabulary: Vocabulary) -> Result<()> {
    let file = bytes(&format!("{GENERATED}{}", vocabulary.file_name())).await?;
    text::install(vocabulary, &file.to_vec())
}
