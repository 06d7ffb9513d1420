//! What the lab keeps in the browser: models, and results without the user's own text. Keys never are.

use std::cell::RefCell;
use std::pin::pin;

use async_trait::async_trait;
use ctxscope_bridge::JsResult;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_recall::{ModelCache, Run};
use ctxscope_workers::fetch::scope;
use futures_channel::mpsc;
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use js_sys::{Array, Promise, Uint8Array, encode_uri_component};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};
use web_sys::{
    Blob, Cache, CacheStorage, ReadableStream, Response, TransformStream, TransformStreamDefaultController,
    Transformer,
};

use crate::browser::{Browser, message_of, settled, text_of};

/// The names hold the formats' versions.
const MODELS: &str = "ctxscope-models-v1";
const RUNS: &str = "ctxscope-recall-v1";

thread_local! {
    static LAST_SAVE: RefCell<Promise> = RefCell::new(Promise::resolve(&JsValue::UNDEFINED));
}

fn key(name: &str) -> String {
    format!("https://ctxscope.invalid/{}", encode_uri_component(name))
}

fn failure(thrown: JsValue) -> Error {
    let is_full = thrown.unchecked_ref::<js_sys::Error>().name() == "QuotaExceededError";
    Error::new(if is_full { ErrorCode::TooLarge } else { ErrorCode::Unreadable }, message_of(thrown))
}

fn caches() -> JsResult<CacheStorage> {
    let caches = scope().caches()?;
    if caches.is_undefined() {
        return Err(JsError::new("this page is not served securely, so it has no storage").into());
    }
    Ok(caches)
}

async fn open(cache: &str) -> JsResult<Cache> {
    settled(caches()?.open(cache)).await
}

async fn put(cache: &str, name: &str, content: Response) -> JsResult<JsValue> {
    settled(open(cache).await?.put_with_str(&key(name), &content)).await
}

/// None are where there is no storage.
async fn entries(cache: &str) -> Vec<Blob> {
    let read = async || -> JsResult<Vec<Blob>> {
        let mut blobs = Vec::new();
        for entry in settled::<Array>(open(cache).await?.match_all()).await? {
            blobs.push(settled(Response::from(entry).blob()?).await?);
        }
        Ok(blobs)
    };
    read().await.unwrap_or_default()
}

pub async fn saved_runs() -> Vec<Result<Run>> {
    let mut runs = Vec::new();
    for entry in entries(RUNS).await {
        runs.push(text_of("A saved run", &entry).await.and_then(|json| Run::parse(&json)));
    }
    runs
}

/// Saves take turns, so that the latest stays. Each goes on even if whoever waits for it is stopped.
pub fn save_run(run: &Run) -> JsFuture {
    let (name, json) =
        (run.started.clone(), serde_json::to_string(&run.shareable()).expect("a run has a JSON form"));
    let earlier = JsFuture::from(LAST_SAVE.with_borrow(Promise::clone));
    let saving = future_to_promise(async move {
        let _ = earlier.await;
        put(RUNS, &name, Response::new_with_opt_str(Some(&json))?).await
    });
    LAST_SAVE.set(saving.clone());
    saving.into()
}

pub async fn delete_run(started: &str) -> Result<()> {
    let runs = open(RUNS).await.map_err(failure)?;
    settled::<JsValue>(runs.delete_with_str(&key(started))).await.map(drop).map_err(failure)
}

pub async fn model_bytes() -> u64 {
    entries(MODELS).await.iter().map(|entry| entry.size() as u64).sum()
}

pub async fn clear_models() -> Result<()> {
    settled::<JsValue>(caches().map_err(failure)?.delete(MODELS)).await.map(drop).map_err(failure)
}

/// The files of one model from the hub.
pub struct SavedModel<'a> {
    pub id: &'a str,
    pub browser: &'a Browser,
}

impl SavedModel<'_> {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.id)
    }

    pub async fn blob(&self, name: &str) -> Result<Option<Blob>> {
        let read = async || -> JsResult<Option<Blob>> {
            let entry: Response = settled(open(MODELS).await?.match_with_str(&key(&self.path(name)))).await?;
            if entry.is_undefined() {
                return Ok(None);
            }
            settled(entry.blob()?).await.map(Some)
        };
        read().await.map_err(failure)
    }
}

#[async_trait(?Send)]
impl ModelCache for SavedModel<'_> {
    async fn has(&self, name: &str) -> Result<bool> {
        Ok(self.blob(name).await?.is_some())
    }

    async fn text(&self, name: &str) -> Result<Option<String>> {
        match self.blob(name).await? {
            Some(blob) => text_of(name, &blob).await.map(Some),
            None => Ok(None),
        }
    }

    async fn put_text(&self, name: &str, text: &str) -> Result<()> {
        let content = Response::new_with_opt_str(Some(text)).map_err(failure)?;
        put(MODELS, &self.path(name), content).await.map(drop).map_err(failure)
    }

    async fn download(
        &self,
        name: &str,
        request: http::Request<String>,
        received: &dyn Fn(usize),
    ) -> Result<()> {
        let response = self.browser.open(request).await.map_err(failure)?;
        let Some(body) = response.body().filter(|_| response.ok()) else {
            return Err(Error::new(ErrorCode::Unreadable, format!("{name} is gone from the hub")));
        };
        let (content, mut sizes) = watched(&body).map_err(failure)?;
        let path = self.path(name);
        let mut storing = pin!(put(MODELS, &path, content));
        let stored = loop {
            match select(&mut storing, sizes.next()).await {
                Either::Left((stored, _)) => break stored,
                Either::Right((Some(bytes), _)) => received(bytes),
                Either::Right((None, _)) => break storing.await,
            }
        };
        stored.map(drop).map_err(failure)
    }
}

/// The same bytes, which never enter WebAssembly's memory, and the size of each chunk as it passes.
fn watched(body: &ReadableStream) -> JsResult<(Response, mpsc::UnboundedReceiver<usize>)> {
    let (sender, sizes) = mpsc::unbounded();
    let pass_on = move |chunk: Uint8Array, output: TransformStreamDefaultController| {
        let _ = sender.unbounded_send(chunk.length() as usize);
        output.enqueue_with_chunk(&chunk)
    };
    let transformer = Transformer::new();
    transformer
        .set_transform(Closure::<dyn Fn(_, _) -> JsResult<()>>::new(pass_on).into_js_value().unchecked_ref());
    let passed = body.pipe_through(TransformStream::new_with_transformer(&transformer)?.unchecked_ref());
    Ok((Response::new_with_opt_readable_stream(Some(&passed))?, sizes))
}
