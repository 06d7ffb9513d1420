//! A run as what each call added to its conversation, with the agent's own compactions undone.

use ctxscope_core::source::BodyReader;
use ctxscope_core::{BlockId, CallId, Result, Transcript};
use ctxscope_import::editing::text_of;
use rustc_hash::FxHashMap;

use crate::options::WindowOptions;
use crate::piece::Piece;

pub struct Need {
    /// The sources of a tool call and of its result.
    pub call: usize,
    pub result: usize,
    pub terms: Vec<u32>,
}

/// A distinct piece of the run.
pub struct Source {
    pub piece: Piece,
    pub blocks: Vec<BlockId>,
    /// The terms in it that some call went on to use.
    pub terms: Vec<u32>,
}

/// One call. Pieces are named by their place among the sources.
pub struct Round {
    pub call: CallId,
    pub conversation: usize,
    /// The tools and system prompt, where they differ from the last call's.
    pub preamble: Option<Vec<usize>>,
    pub added: Vec<usize>,
    /// The whole history as it was sent, where that is not the last call's and what was added.
    pub recorded: Option<Vec<usize>>,
    /// Input that belongs to no piece.
    pub overhead: i64,
    /// The model drops its thinking when a turn ends.
    pub forgets_thinking: bool,
    pub needs: Vec<Need>,
}

#[derive(Default)]
pub struct Script {
    pub sources: Vec<Source>,
    pub rounds: Vec<Round>,
    /// By hash: the number of each term that some call went on to use.
    pub terms: FxHashMap<u64, u32>,
    /// The conversation with the most calls.
    pub main: usize,
    /// Its peak input, and what of that no policy can trim.
    pub(super) peak: (i64, i64),
}

impl Source {
    pub fn text(&self, transcript: &Transcript, reader: &mut BodyReader) -> Result<String> {
        let read = |&id: &BlockId| {
            Ok((&transcript.blocks[id], reader.text(&transcript.blocks[id].body)?.into_owned()))
        };
        Ok(text_of(self.blocks.iter().map(read).collect::<Result<Vec<_>>>()?.into_iter()))
    }
}

impl Script {
    pub fn followed(&self) -> impl Iterator<Item = &Round> {
        self.rounds.iter().filter(|round| round.conversation == self.main)
    }

    /// Halfway from what cannot be trimmed to the peak, in two digits.
    pub fn usual_budget(&self) -> i64 {
        let middle = (self.peak.0 + self.peak.1).max(20) / 2;
        let unit = 10_i64.pow(middle.ilog10() - 1);
        (middle + unit - 1) / unit * unit
    }

    /// The sources' pieces, with what the options pin or call retrieved.
    pub fn marked(
        &self,
        transcript: &Transcript,
        options: &WindowOptions,
        reader: &mut BodyReader,
    ) -> Result<Vec<Piece>> {
        let mark = |source: &Source| {
            let mut piece = source.piece.clone();
            options.mark(
                &mut piece,
                &if options.marks_by_text() { source.text(transcript, reader)? } else { String::new() },
            );
            Ok(piece)
        };
        self.sources.iter().map(mark).collect()
    }
}
