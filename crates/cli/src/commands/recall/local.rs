//! A model's files on disk: a folder of the user's, or the cache of those from the hub.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use ctxscope_core::numbers::megabytes;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{Disk, File};
use ctxscope_recall::{
    HubModel, Lanes, Limits, LocalModel, ModelCache, ModelInfo, Texts, check_present, is_weights,
};
use http::Request;

use crate::disk::{LocalDisk, cache_folder, text_if_present, unreadable};
use crate::input::file_at;
use crate::machine::Machine;
use crate::progress::Stages;
use crate::terminal::warn;
use crate::{output, tokenizers};

const DEFAULT_MODEL: &str = "Qwen/Qwen2.5-0.5B-Instruct";
/// For all workers together, unless their number is given.
const MEMORY_BYTES: f64 = 6e9;

pub struct ModelFiles {
    id: String,
    revision: Option<String>,
    folder: PathBuf,
    /// The contents of `config.json`.
    pub config: String,
    pub weights: Vec<Arc<dyn File>>,
}

/// Without limit, where the system does not say.
fn available_bytes() -> f64 {
    let Ok(mut system) = sysinfo::System::new() else { return f64::MAX };
    system.refresh_memory();
    system.available_memory() as f64
}

/// `name` is a folder or a hub ID. A model that cannot be run is refused before it is downloaded.
pub async fn find(name: Option<&str>, machine: &Machine, stages: &Stages) -> Result<ModelFiles> {
    let name = name.unwrap_or(DEFAULT_MODEL);
    if Path::new(name).is_dir() {
        let folder = std::fs::canonicalize(name).map_err(|error| unreadable(name, error))?;
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let listed = LocalDisk.list(name)?;
        let names: Vec<&str> = listed.iter().map(|(name, _)| name.as_str()).collect();
        check_present(&id, &names)?;
        let config = text_if_present(&folder.join("config.json"))?.unwrap_or_default();
        LocalModel::check(&id, &config, available_bytes())?;
        return Ok(ModelFiles { weights: weights(&folder, names)?, id, revision: None, folder, config });
    }
    let (hub, cache) = (machine.hub(), DiskCache { folder: cache_folder("models", name), machine });
    let model = HubModel::find(name, &hub, &cache).await?;
    LocalModel::check(name, model.config(), available_bytes())?;
    if model.missing_bytes() > 0 {
        stages.aside(|| warn(&format!("Downloading {name}: {}.", megabytes(model.missing_bytes()))));
    }
    model.download(&|label, share| stages.show(label, share)).await?;
    Ok(ModelFiles {
        id: name.into(),
        revision: model.revision(),
        folder: cache.folder.clone(),
        config: model.config().into(),
        weights: weights(&cache.folder, model.names())?,
    })
}

fn weights<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Arc<dyn File>>> {
    names
        .into_iter()
        .filter(|name| is_weights(name))
        .map(|name| file_at(&folder.join(name).to_string_lossy()))
        .collect()
}

impl ModelFiles {
    pub async fn load<'a>(
        &self,
        lanes: &'a dyn Lanes,
        workers: Option<u32>,
        machine: &'a Machine,
    ) -> Result<LocalModel<'a>> {
        let limits = match workers {
            Some(workers) => Limits { lanes: workers as usize, memory_bytes: f64::MAX },
            None => Limits {
                lanes: rayon::current_num_threads(),
                memory_bytes: MEMORY_BYTES.min(available_bytes()),
            },
        };
        let tokenizer = tokenizers::read(&self.folder)?;
        let generation_config = text_if_present(&self.folder.join("generation_config.json"))?;
        let texts = Texts {
            config: &self.config,
            generation_config: generation_config.as_deref(),
            tokenizer_config: tokenizer.config.as_deref(),
        };
        let info = ModelInfo::local(&self.id, self.revision.clone(), None);
        LocalModel::load(info, texts, tokenizers::open(&tokenizer)?, lanes, limits, machine).await
    }
}

struct DiskCache<'a> {
    folder: PathBuf,
    machine: &'a Machine,
}

impl DiskCache<'_> {
    fn put(&self, name: &str, mut content: impl io::Read) -> Result<()> {
        let write = |file: &mut dyn io::Write| io::copy(&mut content, file).map(drop);
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| output::replace(&self.folder.join(name), write))
            .map_err(|error| {
                let code = if error.kind() == io::ErrorKind::StorageFull {
                    ErrorCode::TooLarge
                } else {
                    ErrorCode::Unreadable
                };
                Error::new(code, error.to_string())
            })
    }
}

#[async_trait(?Send)]
impl ModelCache for DiskCache<'_> {
    async fn has(&self, name: &str) -> Result<bool> {
        Ok(self.folder.join(name).exists())
    }

    async fn text(&self, name: &str) -> Result<Option<String>> {
        text_if_present(&self.folder.join(name))
    }

    async fn put_text(&self, name: &str, text: &str) -> Result<()> {
        self.put(name, text.as_bytes())
    }

    async fn download(&self, name: &str, request: Request<String>, received: &dyn Fn(usize)) -> Result<()> {
        let failure = |message| Error::new(ErrorCode::Unreadable, message);
        let response = self.machine.open(request).map_err(|error| failure(error.to_string()))?;
        if !response.status().is_success() {
            return Err(failure(format!("{name} is gone from the hub")));
        }
        self.put(name, Watched { body: response.into_body().into_reader(), received })
    }
}

struct Watched<'a, R> {
    body: R,
    received: &'a dyn Fn(usize),
}

impl<R: io::Read> io::Read for Watched<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.body.read(into).inspect(|&bytes| (self.received)(bytes))
    }
}
