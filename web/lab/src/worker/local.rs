//! A model that runs in this browser, from a folder of the user's or from the hub.

use std::collections::BTreeMap;
use std::sync::Arc;

use ctxscope_bridge::JsTokenizer;
use ctxscope_core::Result;
use ctxscope_core::numbers::megabytes;
use ctxscope_model::Weights;
use ctxscope_recall::{Hub, HubModel, Limits, LocalModel, ModelInfo, Texts, check_present, is_weights};
use ctxscope_tokenize::{TOKENIZER_FILES, TokenizerFiles};
use ctxscope_workers::fetch::GENERATED;
use ctxscope_workers::{Dropped, site_url};
use web_sys::Blob;

use crate::browser::{self, Browser, text_of};
use crate::copies::{Copies, ModelWorker};
use crate::gate::Gate;
use crate::page::Page;
use crate::storage::SavedModel;

const CONFIG: &str = "config.json";
const GENERATION_CONFIG: &str = "generation_config.json";
/// Of WebAssembly's 4 GiB, less room for the work.
const MAX_CPU_BYTES: f64 = 3.6e9;
const MAX_WORKERS: usize = 8;
/// For all copies of a model together: this, or half of the machine's memory where the browser says.
const MEMORY_BYTES: f64 = 4e9;

/// By name.
type Blobs = BTreeMap<String, Blob>;

#[derive(Clone)]
pub struct Folder {
    pub name: String,
    files: Blobs,
}

impl Folder {
    /// None if it is empty. A model's own files are at its top.
    pub fn of(dropped: Vec<Dropped>) -> Option<Self> {
        let name = dropped.first()?.path.split('/').next()?.to_owned();
        let own = dropped.into_iter().filter(|each| each.path.split('/').count() == 2);
        Some(Self { name, files: own.map(|each| (each.file.name(), each.file.into())).collect() })
    }
}

pub struct Loader<'b, 'p> {
    pub browser: &'b Browser,
    pub page: &'p Page,
    /// The name of the GPU to run on.
    pub gpu: Option<String>,
}

/// All that a [`LocalModel`] borrows.
pub struct Parts<'p> {
    info: ModelInfo,
    limits: Limits,
    copies: Copies<'p>,
    config: String,
    generation_config: Option<String>,
    tokenizer_config: Option<String>,
    tokenizer: JsTokenizer,
}

impl<'p> Loader<'_, 'p> {
    pub async fn folder(&self, Folder { name, files }: &Folder) -> Result<Parts<'p>> {
        check_present(name, &files.keys().map(String::as_str).collect::<Vec<_>>())?;
        let config = text_of(CONFIG, &files[CONFIG]).await?;
        self.check(name, &config)?;
        self.parts(name, None, config, files, ModelWorker::start().await?).await
    }

    /// Nothing large is downloaded unasked, or for a model that cannot be run.
    pub async fn hub(&self, id: &str, url: &str, gate: &Gate) -> Result<Parts<'p>> {
        let hub = Hub { url: url.into(), token: None, platform: self.browser };
        let cache = SavedModel { id, browser: self.browser };
        let model = HubModel::find(id, &hub, &cache).await?;
        let memory = megabytes(self.check(id, model.config())?);
        let first = ModelWorker::start().await?;
        if model.missing_bytes() > 0 {
            let size = megabytes(model.missing_bytes());
            let text = format!(
                "{id} is a download of {size}, which this browser then keeps. It needs up to {memory} of memory."
            );
            gate.confirm(self.page, text, "Download").await;
        }
        model.download(&|label, share| self.page.progress(label, share)).await?;
        let mut files = Blobs::new();
        for name in model.names() {
            files.extend(cache.blob(name).await?.map(|blob| (name.into(), blob)));
        }
        self.parts(id, model.revision(), model.config().into(), &files, first).await
    }

    /// Returns the most memory that the model needs.
    fn check(&self, id: &str, config: &str) -> Result<u64> {
        LocalModel::check(id, config, if self.gpu.is_some() { f64::MAX } else { MAX_CPU_BYTES })
    }

    async fn parts(
        &self,
        id: &str,
        revision: Option<String>,
        config: String,
        files: &Blobs,
        first: ModelWorker,
    ) -> Result<Parts<'p>> {
        let mut texts = BTreeMap::new();
        for (name, blob) in files {
            if name == GENERATION_CONFIG || TOKENIZER_FILES.contains(&name.as_str()) {
                texts.insert(name.as_str(), text_of(name, blob).await?);
            }
        }
        let tokenizer = TokenizerFiles::read(|name| Ok(texts.get(name).cloned()))?;
        let weights =
            files.iter().filter(|(name, _)| is_weights(name)).map(|(_, blob)| Weights(blob.clone()));
        Ok(Parts {
            info: ModelInfo::local(id, revision, self.gpu.as_deref()),
            limits: Limits {
                lanes: if self.gpu.is_some() { 1 } else { browser::cores().min(MAX_WORKERS) },
                memory_bytes: browser::memory_bytes()
                    .map_or(MEMORY_BYTES, |bytes| MEMORY_BYTES.min(bytes / 2.0)),
            },
            copies: Copies::new(first, config.clone(), weights.collect(), self.gpu.is_some(), self.page),
            config,
            generation_config: texts.remove(GENERATION_CONFIG),
            tokenizer: JsTokenizer::load(&site_url(GENERATED), &tokenizer).await?,
            tokenizer_config: tokenizer.config,
        })
    }
}

impl Parts<'_> {
    pub async fn load<'a>(&'a self, browser: &'a Browser) -> Result<LocalModel<'a>> {
        let texts = Texts {
            config: &self.config,
            generation_config: self.generation_config.as_deref(),
            tokenizer_config: self.tokenizer_config.as_deref(),
        };
        let tokenizer = Arc::new(self.tokenizer.clone());
        LocalModel::load(self.info.clone(), texts, tokenizer, &self.copies, self.limits, browser).await
    }
}

impl Drop for Parts<'_> {
    fn drop(&mut self) {
        self.tokenizer.free();
    }
}
