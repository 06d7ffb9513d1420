//! A model that runs on this machine, with plain greedy decoding.

use std::sync::Arc;

use async_trait::async_trait;
use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_llm::Config;
use ctxscope_tokenize::OpenModel;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::answerer::{Answerer, Question, Reply};
use crate::forecast::Forecast;
use crate::plan::Trial;
use crate::platform::{Platform, Progress};
use crate::run::ModelInfo;

/// A longer prompt is not run.
pub const MAX_TOKENS: usize = 16_384;
/// What a copy needs beside its weights and its cache.
const WORKING_BYTES: f64 = 250e6;
/// The time of a run is forecast from a prompt of this size, and for answers of this size.
const TIMED_TOKENS: usize = 192;
const ANSWER_TOKENS: f64 = 6.0;
const WARM_UP_TOKENS: usize = 24;

/// Copies of a model, each in a thread or a worker of its own.
#[async_trait(?Send)]
pub trait Lanes {
    /// Whether the copies hold one set of weights between them.
    fn share_weights(&self) -> bool;

    /// Loads copies until there are this many.
    async fn grow_to(&self, lanes: usize) -> Result<()>;

    /// The likeliest next token.
    async fn next(&self, lane: usize, tokens: Vec<u32>) -> Result<u32>;
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most copies to run at once, and the most memory for them together.
    pub lanes: usize,
    pub memory_bytes: f64,
}

/// The contents of a model's small files.
pub struct Texts<'a> {
    pub config: &'a str,
    pub generation_config: Option<&'a str>,
    pub tokenizer_config: Option<&'a str>,
}

pub struct LocalModel<'a> {
    info: ModelInfo,
    config: Config,
    tokenizer: Arc<dyn OpenModel>,
    /// The tokens that end an answer.
    stops: Vec<u32>,
    lanes: &'a dyn Lanes,
    limits: Limits,
    platform: &'a dyn Platform,
}

impl<'a> LocalModel<'a> {
    /// Refuses a model that cannot be run, before anything large is downloaded. Returns the most memory that it needs.
    pub fn check(id: &str, config: &str, available_bytes: f64) -> Result<u64> {
        let config = parsed(config)?;
        let bytes = config.bytes(MAX_TOKENS.min(config.positions));
        if bytes > available_bytes {
            let (needed, available) = (bytes / 1e9, available_bytes / 1e9);
            let message = format!(
                "{id} needs {needed:.1} GB in full precision, and on the CPU at most {available:.1} fit."
            );
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        Ok(bytes as u64)
    }

    pub async fn load(
        info: ModelInfo,
        texts: Texts<'_>,
        tokenizer: Arc<dyn OpenModel>,
        lanes: &'a dyn Lanes,
        limits: Limits,
        platform: &'a dyn Platform,
    ) -> Result<Self> {
        let config = parsed(texts.config)?;
        lanes.grow_to(1).await?;
        Ok(Self { stops: stop_tokens(&texts, &*tokenizer), info, config, tokenizer, lanes, limits, platform })
    }

    fn encode(&self, messages: &[ChatMessage], prefix: &str) -> Result<Vec<u32>> {
        let messages: Vec<Value> = messages.iter().map(|message| json!(message)).collect();
        self.tokenizer.encode_prompt(&messages, &[], prefix)
    }

    fn takes(&self, prompt: &[u32]) -> bool {
        prompt.len() <= MAX_TOKENS.min(self.config.positions)
    }

    /// For a prompt of this size, in tokens' worth of the work that does not grow with position.
    fn work(&self, tokens: usize) -> f64 {
        let tokens = tokens as f64;
        tokens + tokens * tokens / (2.0 * self.config.attention_parity())
    }

    fn lanes_that_fit(&self, longest: usize) -> usize {
        let shared = if self.lanes.share_weights() { self.config.bytes(0) } else { 0.0 };
        let each = self.config.bytes(longest) - shared + WORKING_BYTES;
        ((self.limits.memory_bytes - shared) / each) as usize
    }

    /// Of one pass in every lane at once.
    async fn seconds_for(&self, tokens: &[u32], lanes: usize) -> Result<f64> {
        let start = self.platform.now();
        try_join_all((0..lanes).map(|lane| self.lanes.next(lane, tokens.to_vec()))).await?;
        Ok(self.platform.now() - start)
    }
}

fn parsed(config: &str) -> Result<Config> {
    Config::parse(config).map_err(|message| Error::new(ErrorCode::Model, message))
}

/// Each file may name them: by ID, as a list of IDs, or by their text.
fn stop_tokens(texts: &Texts, tokenizer: &dyn OpenModel) -> Vec<u32> {
    let mut stops = Vec::new();
    for json in [Some(texts.config), texts.generation_config, texts.tokenizer_config].into_iter().flatten() {
        let file: Value = serde_json::from_str(json).unwrap_or_default();
        let ids = file["eos_token_id"]
            .as_array()
            .map_or(std::slice::from_ref(&file["eos_token_id"]), Vec::as_slice);
        stops.extend(ids.iter().filter_map(Value::as_u64).map(|id| id as u32));
        let text = file["eos_token"].as_str().or(file["eos_token"]["content"].as_str());
        stops.extend(text.and_then(|text| tokenizer.token(text)));
    }
    stops
}

#[async_trait(?Send)]
impl Answerer for LocalModel<'_> {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    fn can_prime(&self) -> bool {
        true
    }

    fn count(&self, text: &str) -> usize {
        self.tokenizer.count_text(text).unwrap_or(0)
    }

    async fn prepare(
        &self,
        groups: &[Vec<(usize, &Trial)>],
        is_primed: bool,
        progress: Progress<'_>,
    ) -> Result<Forecast> {
        let (mut last, mut longest) = (Vec::new(), Vec::new());
        let (mut work, mut trials) = (0.0, 0.0);
        for (_, trial) in groups.iter().flatten() {
            let prompt = self.encode(&trial.messages, if is_primed { &trial.answer_prefix } else { "" })?;
            if !self.takes(&prompt) {
                continue;
            }
            let cached = prompt.iter().zip(&last).take_while(|(new, old)| new == old).count();
            work += self.work(prompt.len()) - self.work(cached);
            trials += 1.0;
            if prompt.len() > longest.len() {
                longest.clone_from(&prompt);
            }
            last = prompt;
        }
        if longest.is_empty() {
            return Ok(Forecast::Local { lanes: 1, seconds: 0.0 });
        }
        let lanes = self.lanes_that_fit(longest.len()).min(self.limits.lanes).min(groups.len()).max(1);
        self.lanes.grow_to(lanes).await?;

        progress("Timing the model", None);
        // The first pass compiles the kernels. Reversed, it leaves nothing in the cache that the next could use.
        let warm_up: Vec<u32> = longest.iter().take(WARM_UP_TOKENS).rev().copied().collect();
        self.seconds_for(&warm_up, lanes).await?;
        let sample = &longest[..longest.len().min(TIMED_TOKENS)];
        let prefill = self.seconds_for(sample, lanes).await?;
        // All but its last token is now cached, as in a step of decoding.
        let step = self.seconds_for(sample, lanes).await?;
        let seconds = work * prefill / self.work(sample.len()) + trials * ANSWER_TOKENS * step;
        Ok(Forecast::Local { lanes, seconds: seconds / lanes as f64 })
    }

    async fn answer(&self, question: Question<'_>, lane: usize) -> Result<Reply> {
        let prompt = self.encode(question.messages, question.prefix)?;
        let mut reply = Reply { prompt_tokens: Some(prompt.len() as u64), ..Reply::default() };
        if !self.takes(&prompt) {
            return Ok(reply);
        }
        while reply.tokens.len() < question.max_tokens {
            let token = self.lanes.next(lane, [&prompt[..], &reply.tokens].concat()).await?;
            reply.tokens.push(token);
            let text = reply.text.insert(self.tokenizer.decode(&reply.tokens)?);
            if self.stops.contains(&token) || (question.is_enough)(text) {
                return Ok(reply);
            }
        }
        Ok(Reply { is_cut_off: true, ..reply })
    }
}
