//! What a run needs of the machine or the browser that it is in.

use async_trait::async_trait;
use http::{Request, Response};

/// A header that a platform adds to each response: the address that it came from, after any redirects.
pub const FINAL_URL_HEADER: &str = "x-ctxscope-final-url";

#[async_trait(?Send)]
pub trait Platform {
    /// In seconds since 1970.
    fn now(&self) -> f64;

    async fn sleep(&self, seconds: f64);

    /// A POST follows no redirect, which could take a key elsewhere. The error says why there was no response.
    async fn send(&self, request: Request<String>) -> Result<Response<String>, String>;
}

/// Is told what is being done, and how much of it is done, from 0 to 1.
pub type Progress<'a> = &'a dyn Fn(&str, Option<f64>);

pub fn header<'a>(response: &'a Response<String>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
