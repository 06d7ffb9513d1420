//! Counts a prompt whose blocks come and go: each is sized once, and any sequence of them can then be added up.

use std::sync::Arc;

use ctxscope_core::{Api, Basis, Block, Result, Settings, ToolChoice};

use crate::counter::TEMPLATE_FAMILY;
use crate::family::Family;
use crate::open_model::OpenModel;
use crate::sizes::{Guess, Size, Sizer};
use crate::tally::Tally;
use crate::text;

#[derive(Clone)]
pub struct Meter {
    family: &'static Family,
    is_known: bool,
    open: Option<Arc<dyn OpenModel>>,
}

pub struct Measure {
    /// By block, with its framing.
    pub tokens: Vec<i64>,
    /// What belongs to no block.
    pub overhead: i64,
    pub basis: Basis,
    /// Blocks whose size is a wild guess, such as a PDF or a video.
    pub unsized_blocks: usize,
}

impl Meter {
    pub fn new(model: Option<&str>, api: Api, open: Option<Arc<dyn OpenModel>>) -> Self {
        let (family, is_known) =
            Family::nearest(if open.is_some() { Some(TEMPLATE_FAMILY) } else { model }, api);
        Self { family, is_known, open }
    }

    /// Gets the vocabulary that it counts with.
    pub async fn load(&self) -> Result<()> {
        if self.open.is_some() {
            return Ok(());
        }
        text::load([self.family.encoding.vocabulary()]).await
    }

    /// Our error at p90, if it was measured. A count with an open model is checked against its template instead.
    pub fn p90(&self) -> Option<f64> {
        self.open.as_ref().map(|_| 0.0).or(self.family.error.filter(|_| self.is_known).map(|error| error.p90))
    }

    pub fn sizes_like(&self, other: &Self) -> bool {
        std::ptr::eq(self.family, other.family)
    }

    pub fn count(&self, text: &str) -> Result<usize> {
        match &self.open {
            Some(model) => model.count_text(text),
            None => Ok(text::count(self.family.encoding, text)),
        }
    }

    pub fn size(&self, block: &Block, text: String) -> Result<Size> {
        Sizer { family: self.family, count: &|text| self.count(text) }.size(block, text)
    }

    /// Each block comes with whether it now opens its message. An unsized block gets `unsized_tokens` more.
    pub fn add_up<'b>(
        &self,
        blocks: impl Iterator<Item = (&'b Block, Size, bool)>,
        settings: &Settings,
        unsized_tokens: i32,
    ) -> Result<Measure> {
        let (mut tally, mut tokens, mut after) = (Tally::default(), Vec::new(), None);
        let (mut thinking, keeps_thinking) = (Vec::new(), self.family.keeps_thinking(settings));
        let mut unsized_blocks = 0;
        for (block, mut size, opens_message) in blocks {
            if size.guess.is_some_and(Guess::is_wild) {
                (size.tokens, unsized_blocks) =
                    (size.tokens.saturating_add(unsized_tokens), unsized_blocks + 1);
            }
            let opens_turn = block.opens_turn(after.replace(block.role));
            if opens_turn && !keeps_thinking {
                thinking.drain(..).for_each(|place| tokens[place] = 0);
            }
            thinking.extend(block.is_thinking().then_some(tokens.len()));
            let moved =
                (opens_message && !block.opens_message).then(|| Block { opens_message, ..block.clone() });
            tokens.push(tally.add(self.family, opens_turn, moved.as_ref().unwrap_or(block), size).into());
        }
        let forced_name =
            if let ToolChoice::Named(name) = &settings.tool_choice { self.count(name)? } else { 0 };
        Ok(Measure {
            tokens,
            unsized_blocks,
            overhead: tally.scaffolding(self.family, settings, forced_name as i32).total(),
            basis: if tally.guesses().any(Guess::omits) { Basis::Partial } else { Basis::Estimated },
        })
    }
}
