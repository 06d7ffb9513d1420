//! Finds the runs in a drop, and gets any run's files.

use std::sync::Arc;

use ctxscope_core::Result;
use ctxscope_engine::{
    File, Files, Found, group_into_runs, is_one_request, joined_requests, name_order, samples,
};
use ctxscope_import::file_names::may_be_log;
use ctxscope_web::protocol::{Candidate, Offer};
use ctxscope_workers::Dropped;
use futures_util::future::try_join_all;

use crate::files::{HeldFile, InPlace};
use crate::served::Mirror;

/// The most that any provider takes.
const MAX_REQUEST_BYTES: u64 = 100_000_000;

pub fn among(mut dropped: Vec<Dropped>) -> Result<Offer> {
    // A file that was chosen by itself is tried whatever its name.
    dropped.retain(|file| is_loose(file) || may_be_log(&file.path));
    if dropped.len() == 1 {
        return Ok(Offer::only(Candidate::Dropped(dropped)));
    }
    if dropped.len() == 2 && dropped.iter().all(is_loose) && dropped.iter().all(is_request) {
        dropped.sort_by_key(|file| name_order(&file.path));
        return Ok(Offer::only(Candidate::Pair(dropped)));
    }
    let Found { runs, problems } = group_into_runs(dropped.into_iter().map(InPlace).collect())?;
    let candidate = |run: Vec<InPlace>| Candidate::Dropped(run.into_iter().map(|file| file.0).collect());
    Ok(Offer { runs: runs.into_iter().map(candidate).collect(), problems })
}

fn is_loose(file: &Dropped) -> bool {
    !file.path.contains('/')
}

fn is_request(file: &Dropped) -> bool {
    let file = in_place(file);
    file.size() <= MAX_REQUEST_BYTES && is_one_request(&file)
}

fn in_place(file: &Dropped) -> Arc<dyn File> {
    Arc::new(InPlace(file.clone()))
}

pub fn label(run: &Candidate) -> String {
    match run {
        Candidate::Dropped(files) => files[0].path.clone(),
        Candidate::Pair(files) => format!("{} → {}", files[0].path, files[1].path),
        Candidate::Served { files, .. } => files[0].name.clone(),
        Candidate::Sample => "Sample session".into(),
        Candidate::Example => "40-turn example".into(),
    }
}

/// Of its files together, if it is one of a folder.
pub fn size(run: &Candidate) -> u64 {
    match run {
        Candidate::Dropped(files) => files.iter().map(|dropped| dropped.file.size() as u64).sum(),
        Candidate::Served { files, .. } => files.iter().map(|file| file.size).sum(),
        Candidate::Pair(_) | Candidate::Sample | Candidate::Example => 0,
    }
}

/// Copies its files into memory.
pub async fn load(run: &Candidate) -> Result<Files> {
    match run {
        Candidate::Dropped(files) => {
            let copies = try_join_all(files.iter().map(HeldFile::copy_of)).await?;
            Ok(Files(copies.into_iter().map(|copy| Arc::new(copy) as Arc<dyn File>).collect()))
        }
        Candidate::Pair(files) => {
            let requests: Vec<_> = files.iter().map(in_place).collect();
            Ok(Files(vec![joined_requests(&label(run), &requests)?]))
        }
        Candidate::Served { run, files } => {
            let mut mirror = Mirror::empty(*run);
            mirror.fetch(files.clone()).await?;
            Ok(mirror.files())
        }
        Candidate::Sample => Ok(Files::single(samples::sample().await?)),
        Candidate::Example => Ok(Files::single(samples::example())),
    }
}
