//! Open models' tokenizer files: taken from a drop, and kept in the browser's cache. Transcripts never are.

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_tokenize::{TOKENIZER_FILES, TokenizerFiles};
use ctxscope_web::protocol::NamedTokenizer;
use ctxscope_workers::fetch::scope;
use ctxscope_workers::{Dropped, site_url};
use js_sys::{Array, Promise, decode_uri_component, encode_uri_component};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Cache, CacheStorage, Request, Response};

use crate::files::text_of;

/// The name holds the format's version. An entry is the JSON of [`TokenizerFiles`].
const CACHE: &str = "ctxscope-tokenizers-v1";

/// The tokenizer among dropped files, if there is one.
pub async fn among(dropped: &[Dropped]) -> Result<Option<NamedTokenizer>> {
    let Some(main) = dropped.iter().find(|each| each.file.name() == TOKENIZER_FILES[0]) else {
        return Ok(None);
    };
    let folder = main.path.trim_end_matches(TOKENIZER_FILES[0]);
    let text = async |name: &str| match dropped.iter().find(|each| each.path == format!("{folder}{name}")) {
        Some(file) => text_of(file).await.map(Some),
        None => Ok(None),
    };
    let files = TokenizerFiles {
        tokenizer: text_of(main).await?,
        config: text(TOKENIZER_FILES[1]).await?,
        template: text(TOKENIZER_FILES[2]).await?,
    };
    let name = match folder.rsplit('/').nth(1) {
        Some(own_folder) => own_folder.to_owned(),
        None => format!("tokenizer.json ({:.2} MB)", files.tokenizer.encode_utf16().count() as f64 / 1e6),
    };
    Ok(Some(NamedTokenizer { name, files }))
}

pub async fn saved_names() -> Vec<String> {
    let Some(cache) = cache().await else { return Vec::new() };
    let entries: Array = settled(cache.keys()).await.unwrap_or_default();
    let prefix = key("");
    let name =
        |entry: Request| decode_uri_component(entry.url().strip_prefix(&prefix)?).ok().map(String::from);
    entries.iter().filter_map(|entry| name(entry.unchecked_into())).collect()
}

/// A full quota costs only the saving.
pub async fn save(NamedTokenizer { name, files }: &NamedTokenizer) {
    let json = serde_json::to_string(files).expect("texts have a JSON form");
    if let (Some(cache), Ok(entry)) = (cache().await, Response::new_with_opt_str(Some(&json))) {
        let _ = JsFuture::from(cache.put_with_str(&key(name), &entry)).await;
    }
}

pub async fn saved(name: String) -> Result<NamedTokenizer> {
    let Some(files) = saved_files(&name).await else {
        let message = format!("The tokenizer {name} is no longer saved. Drop its files again.");
        return Err(Error::new(ErrorCode::Tokenizer, message));
    };
    Ok(NamedTokenizer { name, files })
}

async fn saved_files(name: &str) -> Option<TokenizerFiles> {
    let entry: Response = settled(cache().await?.match_with_str(&key(name))).await?;
    let json = JsFuture::from(entry.text().ok()?).await.ok()?.as_string()?;
    serde_json::from_str(&json).ok()
}

pub async fn forget_all() {
    if let Some(storage) = storage() {
        let _ = JsFuture::from(storage.delete(CACHE)).await;
    }
}

fn key(name: &str) -> String {
    format!("{}{}", site_url("tokenizers/"), encode_uri_component(name))
}

/// A page served over plain HTTP, or in some private windows, has none.
fn storage() -> Option<CacheStorage> {
    scope().caches().ok().filter(|storage| !storage.is_undefined())
}

async fn cache() -> Option<Cache> {
    settled(storage()?.open(CACHE)).await
}

/// None if it fails, or gives something else.
async fn settled<T: JsCast>(promise: Promise) -> Option<T> {
    JsFuture::from(promise).await.ok()?.dyn_into().ok()
}
