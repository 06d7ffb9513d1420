//! An open model's tokenizer and chat template, from a folder or from the Hugging Face hub.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ctxscope_core::{Api, Error, ErrorCode, Result};
use ctxscope_tokenize::{Family, OpenModel, TOKENIZER_FILES, TokenizerFiles, is_hub_id};
use futures_util::future::try_join_all;

use crate::disk::{cache_folder, text_if_present};
use crate::machine::Machine;

/// `source` is a folder or a hub ID.
pub async fn load(source: &str) -> Result<Arc<dyn OpenModel>> {
    let files = match folder_at(source) {
        Some(folder) => read(&folder)?,
        None if is_hub_id(source) => from_hub(source).await?,
        None => {
            let message = format!("{source} is neither a folder that holds tokenizer.json nor a hub ID.");
            return Err(Error::new(ErrorCode::Tokenizer, message));
        }
    };
    open(&files)
}

/// For a `--model` that is not built in, and may have files of its own.
pub async fn load_if_open(model: &str) -> Result<Option<Arc<dyn OpenModel>>> {
    let is_location = is_hub_id(model) || folder_at(model).is_some();
    if !is_location || Family::nearest(Some(model), Api::default()).1 {
        return Ok(None);
    }
    match load(model).await {
        // Gateways spell hosted models the same way. If the hub lacks it, it is an unknown model, and the count says so.
        Err(error) if error.code == ErrorCode::Unreadable => Ok(None),
        loaded => loaded.map(Some),
    }
}

pub fn read(folder: &Path) -> Result<TokenizerFiles> {
    TokenizerFiles::read(|name| text_if_present(&folder.join(name)))
}

pub fn open(files: &TokenizerFiles) -> Result<Arc<dyn OpenModel>> {
    let local_time = jiff::Zoned::now().strftime("%FT%T").to_string();
    Ok(Arc::new(ctxscope_open::HubModel::new(files, &local_time)?))
}

fn folder_at(source: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(source.trim_end_matches(TOKENIZER_FILES[0]));
    folder.join(TOKENIZER_FILES[0]).exists().then_some(folder)
}

async fn from_hub(id: &str) -> Result<TokenizerFiles> {
    let cache = cache_folder("tokenizers", id);
    if cache.join(TOKENIZER_FILES[0]).exists() {
        return read(&cache);
    }
    let machine = Machine::new();
    let hub = machine.hub();
    let texts =
        try_join_all(TOKENIZER_FILES.map(|name| hub.text(id, None, name, name == TOKENIZER_FILES[0])))
            .await?;
    let files: BTreeMap<&str, String> =
        TOKENIZER_FILES.into_iter().zip(texts).filter_map(|(name, text)| Some((name, text?))).collect();
    // Without a writable cache, the next process downloads them again.
    let _ = save(&files, &cache);
    TokenizerFiles::read(|name| Ok(files.get(name).cloned()))
}

/// All the files appear at once or not at all.
fn save(files: &BTreeMap<&str, String>, folder: &Path) -> std::io::Result<()> {
    let publisher = folder.parent().unwrap_or(folder);
    fs::create_dir_all(publisher)?;
    let draft = tempfile::tempdir_in(publisher)?;
    for (name, text) in files {
        fs::write(draft.path().join(name), text)?;
    }
    fs::rename(draft.path(), folder)
}
