//! The built-in vocabularies, and the rules for applying them.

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
