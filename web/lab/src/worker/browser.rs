//! The clock, the network and the machine, as a worker has them.

use async_trait::async_trait;
use ctxscope_bridge::JsResult;
use ctxscope_core::{Error, Result};
use ctxscope_recall::{FINAL_URL_HEADER, Platform};
use ctxscope_workers::fetch::scope;
use gloo::net::http::Headers;
use gloo::timers::future::TimeoutFuture;
use http::Method;
use js_sys::{Array, Date, Promise, Reflect, Uint8Array};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, AbortSignal, Blob, RequestInit, RequestRedirect, Response};

const ANSWER_TIMEOUT_MS: u32 = 600_000;

pub async fn settled<T: JsCast>(promise: Promise) -> JsResult<T> {
    Ok(JsFuture::from(promise).await?.unchecked_into())
}

pub fn message_of(thrown: JsValue) -> String {
    thrown.unchecked_into::<js_sys::Error>().message().into()
}

pub fn cores() -> usize {
    scope().navigator().hardware_concurrency() as usize
}

/// Only some browsers say.
pub fn memory_bytes() -> Option<f64> {
    let gibibytes = Reflect::get(&scope().navigator(), &"deviceMemory".into()).ok()?.as_f64()?;
    Some(gibibytes * f64::from(1 << 30))
}

pub async fn bytes_of(name: &str, blob: &Blob) -> Result<Vec<u8>> {
    let buffer =
        settled(blob.array_buffer()).await.map_err(|thrown| Error::unreadable(name, message_of(thrown)))?;
    Ok(Uint8Array::new(&buffer).to_vec())
}

/// Without a byte order mark.
pub async fn text_of(name: &str, blob: &Blob) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes_of(name, blob).await?).trim_start_matches('\u{feff}').into())
}

/// Dropping it ends the requests that are under way.
pub struct Browser(AbortController);

impl Drop for Browser {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Browser {
    pub fn new() -> Self {
        Self(AbortController::new().expect("every browser has one"))
    }

    /// Returns once the response's headers are in.
    pub async fn open(&self, request: http::Request<String>) -> JsResult<Response> {
        let (options, headers, signals) = (RequestInit::new(), Headers::new(), Array::of1(&self.0.signal()));
        for (name, value) in request.headers() {
            headers.append(name.as_str(), value.to_str().unwrap_or_default());
        }
        if request.method() == Method::POST {
            options.set_body(&request.body().into());
            options.set_redirect(RequestRedirect::Error);
            signals.push(&AbortSignal::timeout_with_u32(ANSWER_TIMEOUT_MS));
        }
        options.set_method(request.method().as_str());
        options.set_headers(&headers.into_raw());
        options.set_signal(Some(&AbortSignal::any(&signals)));
        settled(scope().fetch_with_str_and_init(&request.uri().to_string(), &options)).await
    }
}

#[async_trait(?Send)]
impl Platform for Browser {
    fn now(&self) -> f64 {
        Date::now() / 1e3
    }

    async fn sleep(&self, seconds: f64) {
        TimeoutFuture::new((seconds * 1e3) as u32).await;
    }

    async fn send(
        &self,
        request: http::Request<String>,
    ) -> std::result::Result<http::Response<String>, String> {
        let response = gloo::net::http::Response::from(self.open(request).await.map_err(message_of)?);
        let mut whole =
            http::Response::builder().status(response.status()).header(FINAL_URL_HEADER, response.url());
        for (name, value) in response.headers().entries() {
            whole = whole.header(name, value);
        }
        let text = response.text().await.map_err(|error| error.to_string())?;
        whole.body(text).map_err(|error| error.to_string())
    }
}
