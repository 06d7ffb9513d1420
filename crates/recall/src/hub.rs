//! A model's files, from the Hugging Face hub through a cache.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_tokenize::{TOKENIZER_FILES, is_hub_id};
use futures_util::future::try_join_all;
use http::{Method, Request, Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::platform::{FINAL_URL_HEADER, Platform, Progress, header};

const MANIFEST: &str = "ctxscope-manifest.json";
const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

/// Where one model's files are kept. A file is stored whole or not at all.
#[async_trait(?Send)]
pub trait ModelCache {
    async fn has(&self, name: &str) -> Result<bool>;

    async fn text(&self, name: &str) -> Result<Option<String>>;

    async fn put_text(&self, name: &str, text: &str) -> Result<()>;

    /// Tells `received` the size of each chunk. If there is no room, the error's code is `TooLarge`.
    async fn download(&self, name: &str, request: Request<String>, received: &dyn Fn(usize)) -> Result<()>;
}

pub struct Hub<'a> {
    pub url: String,
    pub token: Option<String>,
    pub platform: &'a dyn Platform,
}

/// Saved beside a model's files, so that they all are of one revision, and are used without the network.
#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    revision: Option<String>,
    config: String,
    sizes: BTreeMap<String, u64>,
}

/// A model on the hub, whose files may not all be here yet.
pub struct HubModel<'a> {
    id: &'a str,
    hub: &'a Hub<'a>,
    cache: &'a dyn ModelCache,
    manifest: Manifest,
    missing: Vec<String>,
}

/// Such a name has no path in it.
pub fn is_weights(name: &str) -> bool {
    let shard = name.strip_prefix("model").and_then(|rest| rest.strip_suffix(".safetensors"));
    let is_numbering = |shard: &str| {
        shard.starts_with('-') && shard.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    shard.is_some_and(|shard| shard.is_empty() || is_numbering(shard))
}

pub fn check_present(id: &str, names: &[&str]) -> Result<()> {
    let lacking = [CONFIG, "tokenizer.json"].into_iter().find(|name| !names.contains(name));
    let has_weights = names.iter().any(|name| is_weights(name));
    match lacking.or((!has_weights).then_some(WEIGHTS)) {
        Some(name) => {
            Err(Error::new(ErrorCode::Unreadable, format!("{id} has no {name}, so it cannot be run.")))
        }
        None => Ok(()),
    }
}

impl Hub<'_> {
    pub const URL: &'static str = "https://huggingface.co";

    fn request(
        &self,
        method: Method,
        id: &str,
        revision: Option<&str>,
        name: &str,
    ) -> Result<Request<String>> {
        let url =
            format!("{}/{id}/resolve/{}/{name}", self.url.trim_end_matches('/'), revision.unwrap_or("main"));
        let mut request = Request::builder().method(method).uri(url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        request.body(String::new()).map_err(|_| Error::bad_input("The hub's address or token is not valid."))
    }

    /// None if the model has no such file, and it is not `required`.
    async fn ask(
        &self,
        request: Request<String>,
        id: &str,
        required: bool,
    ) -> Result<Option<Response<String>>> {
        let unreadable = |message| Error::new(ErrorCode::Unreadable, message);
        match self.platform.send(request).await {
            Ok(response) if response.status().is_success() => Ok(Some(response)),
            Ok(response) if response.status() == StatusCode::NOT_FOUND && !required => Ok(None),
            Ok(response) => Err(unreadable(format!(
                "The hub answered {} for {id}. Check the ID; a gated model needs a token, or can be opened as a folder.",
                response.status().as_u16()
            ))),
            Err(cause) => Err(unreadable(format!("The hub cannot be reached for {id}: {cause}."))),
        }
    }

    /// A small file of a model; None if it has none, and it is not `required`.
    pub async fn text(
        &self,
        id: &str,
        revision: Option<&str>,
        name: &str,
        required: bool,
    ) -> Result<Option<String>> {
        let response = self.ask(self.request(Method::GET, id, revision, name)?, id, required).await?;
        Ok(response.map(Response::into_body))
    }

    /// Of those that the model has.
    async fn sizes(&self, id: &str, revision: Option<&str>, names: &[&str]) -> Result<BTreeMap<String, u64>> {
        let size = async |name: &str| -> Result<Option<(String, u64)>> {
            let head = self.ask(self.request(Method::HEAD, id, revision, name)?, id, false).await?;
            let length = |head| header(&head, "content-length")?.parse().ok();
            Ok(head.map(|head| (name.to_owned(), length(head).unwrap_or(0))))
        };
        Ok(try_join_all(names.iter().map(|name| size(name))).await?.into_iter().flatten().collect())
    }

    async fn manifest(&self, id: &str) -> Result<Manifest> {
        let head = self.ask(self.request(Method::HEAD, id, None, CONFIG)?, id, true).await?;
        let revision = head.as_ref().and_then(commit_of);
        let at = revision.as_deref();
        let names = [&TOKENIZER_FILES[..], &["generation_config.json", WEIGHTS]].concat();
        let mut sizes = self.sizes(id, at, &names).await?;
        if !sizes.contains_key(WEIGHTS)
            && let Some(index) = self.text(id, at, SHARD_INDEX, false).await?
        {
            let index: Value = serde_json::from_str(&index).unwrap_or_default();
            let files =
                index["weight_map"].as_object().into_iter().flatten().filter_map(|(_, file)| file.as_str());
            let shards: BTreeSet<&str> = files.filter(|file| is_weights(file)).collect();
            sizes.extend(self.sizes(id, at, &Vec::from_iter(shards)).await?);
        }
        check_present(id, &sizes.keys().map(String::as_str).chain([CONFIG]).collect::<Vec<_>>())?;
        let config = self.text(id, at, CONFIG, true).await?.unwrap_or_default();
        Ok(Manifest { version: 1, revision, config, sizes })
    }
}

/// From a header, or else from the address that the request was redirected to.
fn commit_of(response: &Response<String>) -> Option<String> {
    let said = header(response, "x-repo-commit").or(header(response, FINAL_URL_HEADER))?;
    said.split(|c: char| !c.is_ascii_hexdigit()).find(|word| word.len() == 40).map(str::to_owned)
}

impl<'a> HubModel<'a> {
    /// Downloads nothing large.
    pub async fn find(id: &'a str, hub: &'a Hub<'a>, cache: &'a dyn ModelCache) -> Result<Self> {
        if !is_hub_id(id) {
            return Err(Error::bad_input(format!("{id} is neither a model's folder nor a hub ID.")));
        }
        let manifest = match cache.text(MANIFEST).await? {
            Some(saved) => serde_json::from_str(&saved).map_err(|_| {
                Error::new(
                    ErrorCode::Unreadable,
                    format!("The saved copy of {id} is damaged. Clear the saved models."),
                )
            })?,
            None => hub.manifest(id).await?,
        };
        let mut missing = Vec::new();
        for name in manifest.sizes.keys() {
            if !cache.has(name).await? {
                missing.push(name.clone());
            }
        }
        // The small files first, so that a download that breaks off has them.
        missing.sort_by_key(|name| is_weights(name));
        Ok(Self { id, hub, cache, manifest, missing })
    }

    pub fn revision(&self) -> Option<String> {
        self.manifest.revision.clone()
    }

    /// The contents of `config.json`.
    pub fn config(&self) -> &str {
        &self.manifest.config
    }

    /// Of its other files, in the cache.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.manifest.sizes.keys().map(String::as_str)
    }

    pub fn missing_bytes(&self) -> u64 {
        self.missing.iter().map(|name| self.manifest.sizes[name]).sum()
    }

    pub async fn download(&self, progress: Progress<'_>) -> Result<()> {
        self.fetch_missing(progress).await.map_err(|error| {
            let advice = match error.code {
                ErrorCode::TooLarge => {
                    "There is no room to store it. Clear the saved models, or free some space".into()
                }
                _ => format!(
                    "The download was interrupted ({error}). Run again to fetch the files that are missing"
                ),
            };
            Error::new(ErrorCode::Unreadable, format!("{} could not be downloaded. {advice}.", self.id))
        })
    }

    async fn fetch_missing(&self, progress: Progress<'_>) -> Result<()> {
        if !self.cache.has(MANIFEST).await? {
            self.cache.put_text(MANIFEST, &json!(self.manifest).to_string()).await?;
        }
        let (label, total, done) = (format!("Downloading {}", self.id), self.missing_bytes(), Cell::new(0));
        let received = |bytes: usize| {
            done.set(done.get() + bytes as u64);
            progress(&label, Some((done.get() as f64 / total as f64).min(1.0)));
        };
        for name in &self.missing {
            let request = self.hub.request(Method::GET, self.id, self.manifest.revision.as_deref(), name)?;
            self.cache.download(name, request, &received).await?;
        }
        Ok(())
    }
}
