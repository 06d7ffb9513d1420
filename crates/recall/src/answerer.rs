//! A model under test.

use async_trait::async_trait;
use ctxscope_budget::replay::ChatMessage;
use ctxscope_core::Result;

use crate::forecast::Forecast;
use crate::plan::Trial;
use crate::platform::Progress;
use crate::run::ModelInfo;

pub struct Question<'a> {
    pub messages: &'a [ChatMessage],
    /// The start of the reply. Empty unless the answerer can be primed.
    pub prefix: &'a str,
    pub max_tokens: usize,
    /// Whether the text so far is enough.
    pub is_enough: &'a dyn Fn(&str) -> bool,
}

#[derive(Default)]
pub struct Reply {
    pub prompt_tokens: Option<u64>,
    pub tokens: Vec<u32>,
    /// None if the prompt is longer than the model takes.
    pub text: Option<String>,
    pub is_cut_off: bool,
}

#[async_trait(?Send)]
pub trait Answerer {
    fn info(&self) -> ModelInfo;

    /// Whether its answer can be begun for it.
    fn can_prime(&self) -> bool;

    fn count(&self, text: &str) -> usize;

    /// Gets ready for these groups of numbered trials, and says what they will take.
    async fn prepare(
        &self,
        groups: &[Vec<(usize, &Trial)>],
        is_primed: bool,
        progress: Progress<'_>,
    ) -> Result<Forecast>;

    /// Each of the forecast's lanes takes one question at a time.
    async fn answer(&self, question: Question<'_>, lane: usize) -> Result<Reply>;
}
