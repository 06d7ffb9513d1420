//! Counting a string with a built-in vocabulary. Text that spells a special token is ordinary text.

mod bpe;
mod cache;
mod claude;
mod split;

use std::io::Read;

use ctxscope_core::{Error, ErrorCode, Result};
use serde::Deserialize;

/// A vocabulary's file: gzip, so that it is small wherever it is served from. `cargo xtask data` writes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vocabulary {
    O200k,
    Cl100k,
    Claude3,
    Claude47,
}

impl Vocabulary {
    pub const ALL: [Self; 4] = [Self::O200k, Self::Cl100k, Self::Claude3, Self::Claude47];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::O200k => "o200k.vocab",
            Self::Cl100k => "cl100k.vocab",
            Self::Claude3 => "claude-3.vocab",
            Self::Claude47 => "claude-4-7.vocab",
        }
    }
}

/// A vocabulary with the rules for applying it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    O200k,
    Cl100k,
    /// A stand-in for Gemini's: o200k's pieces, on text split the way that Gemini's tokenizer splits it.
    Gemini,
    /// Claude 3 to 4.6.
    Claude3,
    Claude47,
    /// The vocabulary of 4.7, in a frame that does not open a word.
    Claude48,
}

impl Encoding {
    pub fn vocabulary(self) -> Vocabulary {
        match self {
            Self::O200k | Self::Gemini => Vocabulary::O200k,
            Self::Cl100k => Vocabulary::Cl100k,
            Self::Claude3 => Vocabulary::Claude3,
            Self::Claude47 | Self::Claude48 => Vocabulary::Claude47,
        }
    }
}

enum Loaded {
    Bpe(bpe::Bpe),
    Claude(claude::Tiler),
}

/// The vocabularies loaded so far.
#[derive(Default)]
pub struct Tokenizers {
    loaded: [Option<Loaded>; Vocabulary::ALL.len()],
    splitter: split::Splitter,
}

impl Tokenizers {
    pub fn has(&self, vocabulary: Vocabulary) -> bool {
        self.loaded[vocabulary as usize].is_some()
    }

    pub fn load(&mut self, vocabulary: Vocabulary, file: &[u8]) -> Result<()> {
        let mut bytes = Vec::with_capacity(file.len() * 3);
        let unpacked = flate2::bufread::GzDecoder::new(file).read_to_end(&mut bytes).ok();
        let loaded = unpacked.and_then(|_| match vocabulary {
            Vocabulary::O200k | Vocabulary::Cl100k => bpe::Bpe::new(bytes).map(Loaded::Bpe),
            Vocabulary::Claude3 => claude::Tiler::new(bytes, claude::Generation::Three).map(Loaded::Claude),
            Vocabulary::Claude47 => {
                claude::Tiler::new(bytes, claude::Generation::FourSeven).map(Loaded::Claude)
            }
        });
        let damaged = || {
            Error::new(ErrorCode::Tokenizer, format!("The vocabulary {} is damaged.", vocabulary.file_name()))
        };
        self.loaded[vocabulary as usize] = Some(loaded.ok_or_else(damaged)?);
        Ok(())
    }

    /// # Panics
    /// If the encoding's vocabulary has not been loaded.
    pub fn count(&mut self, encoding: Encoding, text: &str) -> usize {
        match self.loaded[encoding.vocabulary() as usize].as_mut().expect("the vocabulary is loaded") {
            Loaded::Claude(tiler) => tiler.count(text, encoding != Encoding::Claude48),
            Loaded::Bpe(bpe) => {
                let pieces = self.splitter.split(encoding, text);
                pieces
                    .iter()
                    .map(|piece| bpe.count(text.as_bytes(), piece.start as usize..piece.end as usize))
                    .sum()
            }
        }
    }
}
