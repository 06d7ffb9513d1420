//! The runs that `ctxscope view PATH` serves, which may still be growing.

use std::sync::Arc;

use ctxscope_core::Result;
use ctxscope_engine::served::{Served, ServedFile};
use ctxscope_engine::{File, Files};
use ctxscope_web::protocol::{Candidate, Offer};
use ctxscope_workers::fetch;
use futures_util::future::try_join_all;

use crate::files::HeldFile;

/// Files of these kinds are only ever added to.
const APPENDED: [&str; 3] = [".jsonl", ".ndjson", ".log"];

pub async fn offer() -> Result<Offer> {
    let Served { runs, problems } = fetch::json("served/runs.json").await?;
    let runs = runs.into_iter().enumerate().map(|(run, files)| Candidate::Served { run, files });
    Ok(Offer { runs: runs.collect(), problems })
}

/// A copy of a served run's files.
pub struct Mirror {
    run: usize,
    /// Each with how the server described it when it was fetched.
    held: Vec<(ServedFile, HeldFile)>,
}

impl Mirror {
    pub fn empty(run: usize) -> Self {
        Self { run, held: Vec::new() }
    }

    pub fn files(&self) -> Files {
        Files(self.held.iter().map(|(_, file)| Arc::new(file.clone()) as Arc<dyn File>).collect())
    }

    /// Returns whether anything had changed.
    pub async fn refresh(&mut self) -> Result<bool> {
        let listed: Vec<ServedFile> = fetch::json(&format!("served/{}/files.json", self.run)).await?;
        if listed.iter().eq(self.held.iter().map(|(seen, _)| seen)) {
            return Ok(false);
        }
        self.fetch(listed).await?;
        Ok(true)
    }

    pub async fn fetch(&mut self, listed: Vec<ServedFile>) -> Result<()> {
        let fetches = listed.iter().enumerate().map(|(index, now)| self.brought_up_to(now, index));
        let files = try_join_all(fetches).await?;
        self.held = listed.into_iter().zip(files).collect();
        Ok(())
    }

    async fn brought_up_to(&self, now: &ServedFile, index: usize) -> Result<HeldFile> {
        let is_appended = APPENDED.iter().any(|ending| now.name.to_lowercase().ends_with(ending));
        let mut file = match self.held.get(index) {
            Some((seen, file)) if seen == now => return Ok(file.clone()),
            Some((_, file)) if is_appended && file.size() <= now.size => file.clone(),
            _ => HeldFile::new(&now.name),
        };
        file.append(fetch::bytes(&format!("served/{}/{index}?from={}", self.run, file.size())).await?);
        Ok(file)
    }
}
