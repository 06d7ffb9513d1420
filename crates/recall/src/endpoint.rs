//! A model behind an OpenAI-compatible or an Anthropic API.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use async_trait::async_trait;
use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::mask::MASK;
use ctxscope_core::{Api, Error, ErrorCode, Result, Usage};
use ctxscope_tokenize::Meter;
use http::{Request, Response, Uri};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answerer::{Answerer, Question, Reply};
use crate::forecast::Forecast;
use crate::plan::Trial;
use crate::platform::{Platform, Progress, header};
use crate::run::ModelInfo;

/// Both providers' SDKs retry these, and any 5xx, after half a second and then twice as long each time.
const RETRIED: [u16; 3] = [408, 409, 429];
const RETRIES: u32 = 5;
const FIRST_WAIT_SECONDS: f64 = 0.5;
const LONGEST_WAIT_SECONDS: f64 = 60.0;
const LANES: usize = 2;
/// A hosted model may reason before it answers.
const HOSTED_OUTPUT_TOKENS: u64 = 1_024;
const OUTPUT_TOKENS: u64 = 64;
const LIKELY_OUTPUT_TOKENS: u64 = 20;
const TOKENS_A_MESSAGE: usize = 5;
const MOST_QUOTED_CHARS: usize = 300;

static TOO_LONG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)too long|context.(length|window|size|limit)").expect("the pattern is valid")
});

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum EndpointApi {
    OpenAi,
    Anthropic,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EndpointOptions {
    pub api: EndpointApi,
    /// Such as `https://api.openai.com/v1`.
    pub url: String,
    pub model: String,
    pub key: String,
}

pub struct Endpoint<'a> {
    options: EndpointOptions,
    /// Of its calls.
    url: String,
    host: String,
    meter: Meter,
    prices: ctxscope_core::Config,
    revision: RefCell<Option<String>>,
    platform: &'a dyn Platform,
}

impl<'a> Endpoint<'a> {
    /// Sends nothing.
    pub async fn open(options: EndpointOptions, platform: &'a dyn Platform) -> Result<Self> {
        let (url, host) = call_address(&options).filter(|_| !options.model.is_empty()).ok_or_else(|| {
            Error::bad_input(
                "An endpoint needs a model's name and an http or https address, without a password in it.",
            )
        })?;
        if !options.key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::bad_input("The key holds a space, or a character that a header cannot."));
        }
        let meter = Meter::new(Some(&options.model), Api::default(), None);
        meter.load().await?;
        Ok(Self {
            options,
            url,
            host,
            meter,
            prices: Default::default(),
            revision: RefCell::default(),
            platform,
        })
    }

    /// At list prices, without caching.
    fn price(&self, input_tokens: usize, output_tokens: u64) -> Option<f64> {
        let usage = Usage { input_tokens: input_tokens as u64, output_tokens, ..Usage::default() };
        self.prices.model(&self.options.model)?.cost_usd(&usage, None)
    }

    /// The providers' own newer models refuse a temperature.
    fn is_hosted(&self) -> bool {
        self.options.api == EndpointApi::Anthropic || self.price(0, 0).is_some()
    }

    fn output_tokens(&self) -> u64 {
        if self.is_hosted() { HOSTED_OUTPUT_TOKENS } else { OUTPUT_TOKENS }
    }

    fn request(&self, messages: &[ChatMessage]) -> Request<String> {
        let EndpointOptions { api, model, key, .. } = &self.options;
        let limit = self.output_tokens();
        let body = match (api, messages) {
            (EndpointApi::Anthropic, [system, rest @ ..]) if system.role == "system" => {
                json!({"model": model, "max_tokens": limit, "system": system.content, "messages": rest})
            }
            (EndpointApi::Anthropic, _) => json!({"model": model, "max_tokens": limit, "messages": messages}),
            _ if self.is_hosted() => {
                json!({"model": model, "messages": messages, "max_completion_tokens": limit})
            }
            _ => json!({"model": model, "messages": messages, "max_tokens": limit, "temperature": 0}),
        };
        let request = Request::post(&self.url).header("content-type", "application/json");
        let request = match api {
            EndpointApi::Anthropic => request
                .header("x-api-key", key)
                .header("anthropic-version", "2023-06-01")
                .header("anthropic-dangerous-direct-browser-access", "true"),
            EndpointApi::OpenAi if key.is_empty() => request,
            EndpointApi::OpenAi => request.header("authorization", format!("Bearer {key}")),
        };
        request.body(body.to_string()).expect("the address and the key were checked")
    }

    fn reply(&self, json: &str) -> Result<Reply> {
        let body: Value = serde_json::from_str(json).unwrap_or_default();
        let choice = &body["choices"][0];
        let text: String = match body["content"].as_array() {
            _ if !choice.is_null() => choice["message"]["content"].as_str().unwrap_or_default().into(),
            Some(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
            None => return Err(self.failure("did not answer as this API does. Check the address.")),
        };
        if self.revision.borrow().is_none() {
            self.revision.replace(body["model"].as_str().map(|model| self.without_key(model)));
        }
        Ok(Reply {
            prompt_tokens: ctxscope_import::editing::billed_input(&body).ok().map(|tokens| tokens as u64),
            tokens: Vec::new(),
            text: Some(self.without_key(&text)),
            is_cut_off: choice["finish_reason"] == "length" || body["stop_reason"] == "max_tokens",
        })
    }

    /// A stand-in of a few letters, as local servers take, would match answers.
    fn without_key(&self, text: &str) -> String {
        let key = &self.options.key;
        if key.len() < 8 { text.into() } else { text.replace(key, MASK) }
    }

    fn quoted(&self, text: &str) -> String {
        let body: Value = serde_json::from_str(text).unwrap_or_default();
        let message = body["error"]["message"].as_str().or(body["message"].as_str()).unwrap_or(text);
        self.without_key(message).chars().take(MOST_QUOTED_CHARS).collect()
    }

    fn failure(&self, what: &str) -> Error {
        Error::new(ErrorCode::Model, format!("{} {what}", self.host))
    }

    /// The seconds that a busy server asks to be left alone for.
    fn asked_wait(&self, response: &Response<String>) -> Option<f64> {
        let number = |name| header(response, name)?.parse::<f64>().ok();
        let until_date = || {
            let date = httpdate::parse_http_date(header(response, "retry-after")?).ok()?;
            Some(date.duration_since(UNIX_EPOCH).ok()?.as_secs_f64() - self.platform.now())
        };
        let seconds =
            number("retry-after-ms").map(|ms| ms / 1e3).or(number("retry-after")).or_else(until_date)?;
        (seconds > 0.0).then(|| seconds.min(LONGEST_WAIT_SECONDS))
    }
}

/// The address that calls go to, and its host. The user may have given either it or the API's base.
fn call_address(options: &EndpointOptions) -> Option<(String, String)> {
    let url: Uri = options.url.parse().ok()?;
    let (scheme, host) = (url.scheme_str()?, url.authority()?.as_str());
    if !["http", "https"].contains(&scheme) || host.contains('@') {
        return None;
    }
    let base =
        url.path().trim_end_matches('/').trim_end_matches("/chat/completions").trim_end_matches("/messages");
    let base = if base.is_empty() { "/v1" } else { base };
    let call = if options.api == EndpointApi::Anthropic { "messages" } else { "chat/completions" };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    Some((format!("{scheme}://{host}{base}/{call}{query}"), host.into()))
}

fn is_passing(refusal: &Response<String>) -> bool {
    if let Some(advice) = header(refusal, "x-should-retry") {
        return advice == "true";
    }
    let is_busy =
        RETRIED.contains(&refusal.status().as_u16()) && !refusal.body().contains("insufficient_quota");
    is_busy || refusal.status().is_server_error()
}

#[async_trait(?Send)]
impl Answerer for Endpoint<'_> {
    fn info(&self) -> ModelInfo {
        let (id, revision) = (self.options.model.clone(), self.revision.borrow().clone());
        ModelInfo { id, revision, device: format!("endpoint {}", self.host), precision: None }
    }

    /// Claude refuses a begun reply from 4.6 on, and the Chat API has none.
    fn can_prime(&self) -> bool {
        false
    }

    fn count(&self, text: &str) -> usize {
        self.meter.count(text).unwrap_or(0)
    }

    async fn prepare(&self, groups: &[Vec<(usize, &Trial)>], _: bool, _: Progress<'_>) -> Result<Forecast> {
        let size = |trial: &Trial| {
            trial.messages.iter().map(|message| self.count(&message.content) + TOKENS_A_MESSAGE).sum()
        };
        let sizes: Vec<usize> = groups.iter().flatten().map(|(_, trial)| size(trial)).collect();
        let cost =
            |output_tokens| sizes.iter().map(|&size| self.price(size, output_tokens)).sum::<Option<f64>>();
        let cost_usd = cost(LIKELY_OUTPUT_TOKENS).zip(cost(self.output_tokens()));
        Ok(Forecast::Endpoint {
            lanes: LANES,
            calls: sizes.len(),
            input_tokens: sizes.iter().sum(),
            cost_usd,
        })
    }

    async fn answer(&self, question: Question<'_>, _: usize) -> Result<Reply> {
        let mut attempt = 0;
        loop {
            let may_retry = attempt < RETRIES;
            let asked_wait = match self.platform.send(self.request(question.messages)).await {
                Ok(response) if response.status().is_success() => return self.reply(response.body()),
                Ok(refusal) => {
                    let status = refusal.status().as_u16();
                    if [400, 413].contains(&status) && TOO_LONG.is_match(refusal.body()) {
                        return Ok(Reply::default());
                    }
                    if !may_retry || !is_passing(&refusal) {
                        return Err(
                            self.failure(&format!("answered {status}: {}", self.quoted(refusal.body())))
                        );
                    }
                    self.asked_wait(&refusal)
                }
                Err(_) if may_retry => None,
                Err(cause) => {
                    let cause = self.quoted(&cause);
                    return Err(self.failure(&format!(
                        "cannot be reached ({cause}). From a browser, it must also allow this page's origin."
                    )));
                }
            };
            self.platform.sleep(asked_wait.unwrap_or(FIRST_WAIT_SECONDS * f64::from(1 << attempt))).await;
            attempt += 1;
        }
    }
}
