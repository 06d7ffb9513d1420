//! Counting a string with a built-in vocabulary. Text that spells a special token is ordinary text.

mod bpe;
mod cache;
mod claude;
mod encoding;
mod split;
mod vocabularies;

use std::cell::RefCell;

use claude::Generation;
pub use encoding::{Encoding, Vocabulary};
use vocabularies::Table;
pub use vocabularies::{fetch_with, install, load};

/// A shared vocabulary with one thread's cache of counts.
enum Tokenizer {
    Bpe(bpe::Bpe, split::Splitter),
    Claude(claude::Tiler),
}

thread_local! {
    static TOKENIZERS: RefCell<[Option<Tokenizer>; Vocabulary::ALL.len()]> = RefCell::default();
}

impl Tokenizer {
    fn new(vocabulary: Vocabulary) -> Self {
        let generation =
            if vocabulary == Vocabulary::Claude3 { Generation::Three } else { Generation::FourSeven };
        match vocabularies::table(vocabulary) {
            Table::Bpe(ranks) => Self::Bpe(bpe::Bpe::new(ranks), split::Splitter::default()),
            Table::Claude(trie) => Self::Claude(claude::Tiler::new(trie, generation)),
        }
    }

    fn count(&mut self, encoding: Encoding, text: &str) -> usize {
        match self {
            Self::Claude(tiler) => tiler.count(text, encoding != Encoding::Claude48),
            Self::Bpe(bpe, splitter) => {
                let pieces = splitter.split(encoding, text).iter();
                pieces.map(|piece| bpe.count(text.as_bytes(), piece.start as usize..piece.end as usize)).sum()
            }
        }
    }
}

/// # Panics
/// In WebAssembly, unless the encoding's vocabulary was [`load`]ed.
pub fn count(encoding: Encoding, text: &str) -> usize {
    let vocabulary = encoding.vocabulary();
    TOKENIZERS.with_borrow_mut(|tokenizers| {
        tokenizers[vocabulary as usize]
            .get_or_insert_with(|| Tokenizer::new(vocabulary))
            .count(encoding, text)
    })
}
