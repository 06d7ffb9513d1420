//! The vocabularies that are loaded, which all threads share. A native program has their files in it. In WebAssembly
//! they are fetched when they are first needed.

use std::io::Read;
use std::pin::Pin;
use std::sync::OnceLock;

use ctxscope_core::{Error, ErrorCode, Result};

use crate::text::bpe::Ranks;
use crate::text::claude::Trie;
use crate::text::encoding::Vocabulary;

pub(super) enum Table {
    Bpe(Ranks),
    Claude(Trie),
}

/// Gets a vocabulary's file, and passes it to [`install`].
pub type Fetch = fn(Vocabulary) -> Pin<Box<dyn Future<Output = Result<()>>>>;

static TABLES: [OnceLock<Table>; Vocabulary::ALL.len()] = [const { OnceLock::new() }; Vocabulary::ALL.len()];
static FETCH: OnceLock<Fetch> = OnceLock::new();

pub fn fetch_with(fetch: Fetch) {
    FETCH.get_or_init(|| fetch);
}

/// Makes sure that these can be counted with.
pub async fn load(vocabularies: impl IntoIterator<Item = Vocabulary>) -> Result<()> {
    let Some(fetch) = FETCH.get() else { return Ok(()) };
    for vocabulary in vocabularies {
        if TABLES[vocabulary as usize].get().is_none() {
            fetch(vocabulary).await?;
        }
    }
    Ok(())
}

pub fn install(vocabulary: Vocabulary, file: &[u8]) -> Result<()> {
    let table = unpack(vocabulary, file).ok_or_else(|| {
        Error::new(ErrorCode::Tokenizer, format!("The vocabulary {} is damaged.", vocabulary.file_name()))
    })?;
    TABLES[vocabulary as usize].get_or_init(|| table);
    Ok(())
}

fn unpack(vocabulary: Vocabulary, file: &[u8]) -> Option<Table> {
    let mut bytes = Vec::with_capacity(file.len() * 3);
    flate2::bufread::GzDecoder::new(file).read_to_end(&mut bytes).ok()?;
    match vocabulary {
        Vocabulary::O200k | Vocabulary::Cl100k => Ranks::new(bytes).map(Table::Bpe),
        Vocabulary::Claude3 | Vocabulary::Claude47 => Trie::new(bytes).ok().map(Table::Claude),
    }
}

#[cfg(target_family = "wasm")]
pub(super) fn table(vocabulary: Vocabulary) -> &'static Table {
    TABLES[vocabulary as usize].get().expect("the vocabulary was loaded")
}

#[cfg(not(target_family = "wasm"))]
pub(super) fn table(vocabulary: Vocabulary) -> &'static Table {
    let file: &[u8] = match vocabulary {
        Vocabulary::O200k => include_bytes!("../../data/o200k.vocab"),
        Vocabulary::Cl100k => include_bytes!("../../data/cl100k.vocab"),
        Vocabulary::Claude3 => include_bytes!("../../data/claude-3.vocab"),
        Vocabulary::Claude47 => include_bytes!("../../data/claude-4-7.vocab"),
    };
    TABLES[vocabulary as usize].get_or_init(|| unpack(vocabulary, file).expect("the file is whole"))
}
