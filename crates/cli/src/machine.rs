//! The clock and the network, for the hub and for endpoints.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use ctxscope_recall::{FINAL_URL_HEADER, Hub, Platform};
use futures_channel::oneshot;
use http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);
/// The largest is a `tokenizer.json`, of tens of megabytes.
const MAX_TEXT_BYTES: u64 = 500_000_000;

#[derive(Clone)]
pub struct Machine(Agent);

/// In seconds since 1970.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// Lets other work go on while this blocks.
pub async fn in_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || sender.send(work()).is_ok());
    receiver.await.expect("the thread does not panic")
}

impl Machine {
    pub fn new() -> Self {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT));
        Self(config.build().into())
    }

    pub fn hub(&self) -> Hub<'_> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        Hub {
            url: variable("HF_ENDPOINT").unwrap_or(Hub::URL.into()),
            token: variable("HF_TOKEN"),
            platform: self,
        }
    }

    /// Blocks until the response's headers are in.
    pub fn open(&self, request: Request<String>) -> std::result::Result<Response<Body>, ureq::Error> {
        if request.method() == Method::POST {
            return self.0.run(self.0.configure_request(request).max_redirects(0).build());
        }
        self.0.run(request.map(drop))
    }
}

#[async_trait(?Send)]
impl Platform for Machine {
    fn now(&self) -> f64 {
        now()
    }

    async fn sleep(&self, seconds: f64) {
        in_thread(move || std::thread::sleep(Duration::from_secs_f64(seconds))).await;
    }

    async fn send(&self, request: Request<String>) -> std::result::Result<Response<String>, String> {
        use ureq::ResponseExt;

        let machine = self.clone();
        let exchange = move || {
            let response = machine.open(request)?;
            let address = response.get_uri().to_string();
            let (mut head, body) = response.into_parts();
            if let Ok(address) = address.parse() {
                head.headers.insert(FINAL_URL_HEADER, address);
            }
            let text = body.into_with_config().limit(MAX_TEXT_BYTES).lossy_utf8(true).read_to_string()?;
            Ok(Response::from_parts(head, text))
        };
        in_thread(exchange).await.map_err(|error: ureq::Error| error.to_string())
    }
}
