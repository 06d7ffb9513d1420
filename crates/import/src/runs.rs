//! Sorts loose files into runs: a session's log with the logs of its sub-agents.

use ctxscope_core::parallel;
use ctxscope_core::source::{FileId, Sources};
use rustc_hash::FxHashMap;

use crate::claude_code::last_session;
use crate::detect::{Unidentified, identify};
use crate::formats::CLAUDE_CODE;

#[derive(Debug, Default)]
pub struct Grouping {
    /// Each run's files in the order that [`import`](crate::import) takes them.
    pub runs: Vec<Vec<FileId>>,
    /// Each other file, with the reason why it cannot be read.
    pub unreadable: Vec<(FileId, Unidentified)>,
}

/// A sub-agent whose parent is not among the files is a run of its own. With `first_is_root`, so is the
/// first file, whatever else is there.
pub fn group_into_runs(sources: &dyn Sources, first_is_root: bool) -> Grouping {
    let mut grouping = Grouping::default();
    let mut identities = Vec::new();
    let files: Vec<FileId> = (0..sources.count()).collect();
    for (file, identity) in parallel::map(&files, |&file| identify(sources, file)).into_iter().enumerate() {
        match identity {
            Ok(identity) => identities.push((file, identity)),
            Err(cause) => grouping.unreadable.push((file, cause)),
        }
    }
    let mut owners: FxHashMap<String, FileId> = FxHashMap::default();
    let last_sessions = parallel::map(&identities, |(file, identity)| {
        if identity.format.is(&CLAUDE_CODE) && identity.kinship.parent.is_none() {
            Some((last_session(sources, *file)?, *file))
        } else {
            None
        }
    });
    for (session, file) in last_sessions.into_iter().flatten() {
        owners.entry(session).or_insert(file);
    }
    for (file, identity) in &identities {
        if let Some(session) = &identity.kinship.session {
            owners.entry(session.clone()).or_insert(*file);
        }
    }
    let mut pieces: Vec<_> = identities
        .extract_if(.., |(file, identity)| identity.kinship.piece.is_some() && !(first_is_root && *file == 0))
        .collect();
    pieces.sort_by(|a, b| a.1.kinship.piece.unwrap_or(0.0).total_cmp(&b.1.kinship.piece.unwrap_or(0.0)));
    let mut children: FxHashMap<FileId, Vec<FileId>> = FxHashMap::default();
    for (file, identity) in &identities {
        let parent = identity.kinship.parent.as_deref().and_then(|parent| owners.get(parent));
        match parent.filter(|&parent| parent != file && !(first_is_root && *file == 0)) {
            Some(&parent) => children.entry(parent).or_default().push(*file),
            None => grouping.runs.push(vec![*file]),
        }
    }
    for run in &mut grouping.runs {
        let mut visited = 0;
        while let Some(file) = run.get(visited) {
            run.extend(children.remove(file).unwrap_or_default());
            visited += 1;
        }
    }
    // What is left names each other as parents.
    grouping.runs.extend(children.into_values().flatten().map(|file| vec![file]));
    // Files of one call each go last in their session's run, or make a run together.
    let mut runs: FxHashMap<FileId, usize> = grouping
        .runs
        .iter()
        .enumerate()
        .flat_map(|(run, files)| files.iter().map(move |&file| (file, run)))
        .collect();
    for (file, identity) in pieces {
        let owner = *owners.entry(identity.kinship.parent.unwrap_or_default()).or_insert(file);
        let run = *runs.entry(owner).or_insert(grouping.runs.len());
        grouping.runs.resize_with(grouping.runs.len().max(run + 1), Vec::new);
        grouping.runs[run].push(file);
    }
    grouping
}
