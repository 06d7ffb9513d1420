//! Finds the files of runs on a disk.

use std::sync::Arc;

use ctxscope_core::numbers::plural;
use ctxscope_core::{Error, Result};
use ctxscope_import::file_names::{self, SKIPPED_FOLDERS};
use rustc_hash::FxHashSet;

use crate::file::{File, Files};
use crate::grouping::{Found, Listed, MAX_FILES, group, group_into_runs, sort};

const RUNS_LISTED: usize = 5;

/// A file system. A path may be joined to a name with `/`.
pub trait Disk: Send + Sync {
    /// Follows links.
    fn look_at(&self, path: &str) -> Result<Entry>;

    /// The names in a folder, each with whether it is a folder itself and not a link to one.
    fn list(&self, folder: &str) -> Result<Vec<(String, bool)>>;

    fn open(&self, entry: &Entry, name: &str) -> Arc<dyn File>;
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    /// Absolute. It ends with `name`.
    pub path: String,
    pub name: String,
    pub kind: EntryKind,
    pub size: u64,
    /// In milliseconds since 1970.
    pub modified: f64,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum EntryKind {
    File,
    Folder,
    /// Such as a pipe, which can be read only once.
    Other,
}

#[derive(Clone)]
pub struct OnDisk<'a> {
    pub disk: &'a dyn Disk,
    pub entry: Entry,
    /// Within the folder that was opened.
    pub name: String,
}

impl Listed for OnDisk<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn modified(&self) -> f64 {
        self.entry.modified
    }

    fn open_as(&self, name: &str) -> Arc<dyn File> {
        self.disk.open(&self.entry, name)
    }
}

impl Found<OnDisk<'_>> {
    /// Fails if there are several. `path` is where they were found.
    pub fn only_run(&self, path: &str) -> Result<Files> {
        if let [run] = &self.runs[..] {
            return Ok(Files(run.iter().map(Listed::open).collect()));
        }
        let latest: Vec<&str> = self.runs.iter().take(RUNS_LISTED).map(|run| &*run[0].entry.path).collect();
        let runs = plural(self.runs.len(), "run");
        Err(Error::bad_input(format!(
            "{path} holds {runs}. Name one; the latest are:\n  {}",
            latest.join("\n  ")
        )))
    }
}

/// The runs in a folder, or the one that a file holds. `bodies` is the folder where Claude Code saved its requests.
pub fn runs_at<'a>(disk: &'a dyn Disk, entry: &Entry, bodies: Option<&str>) -> Result<Found<OnDisk<'a>>> {
    let requests = bodies.map(|bodies| saved_requests(disk, bodies)).transpose()?.unwrap_or_default();
    if entry.kind == EntryKind::Folder {
        return runs_in_folder(disk, &entry.path, requests);
    }
    let request_paths: FxHashSet<String> = requests.iter().map(|file| file.entry.path.clone()).collect();
    let run = run_of_file(disk, entry, requests)?;
    if let Some(bodies) = bodies
        && !run.iter().any(|file| request_paths.contains(&file.entry.path))
    {
        return Err(Error::bad_input(format!("{bodies} holds no .request.json file of this session.")));
    }
    Ok(Found { runs: vec![run], problems: Vec::new() })
}

fn saved_requests<'a>(disk: &'a dyn Disk, bodies: &str) -> Result<Vec<OnDisk<'a>>> {
    let folder = disk.look_at(bodies)?;
    if folder.kind != EntryKind::Folder {
        return Err(Error::bad_input(format!("{bodies} is not a folder.")));
    }
    Ok(Walk::of(disk, &folder.path, file_names::is_saved_request, false).sorted())
}

fn runs_in_folder<'a>(
    disk: &'a dyn Disk,
    folder: &str,
    requests: Vec<OnDisk<'a>>,
) -> Result<Found<OnDisk<'a>>> {
    let Walk { mut files, mut problems, .. } = Walk::of(disk, folder, file_names::may_be_log, true);
    let request_paths: FxHashSet<&str> = requests.iter().map(|file| &*file.entry.path).collect();
    files.retain(|file| !request_paths.contains(&*file.entry.path));
    files.extend(requests);
    let found = group_into_runs(files)?;
    problems.extend(found.problems);
    Ok(Found { runs: found.runs, problems })
}

/// Looks where agents keep their sub-agents' logs. The files' own records say whose they are.
fn run_of_file<'a>(disk: &'a dyn Disk, log: &Entry, requests: Vec<OnDisk<'a>>) -> Result<Vec<OnDisk<'a>>> {
    let named = OnDisk { disk, entry: log.clone(), name: log.name.clone() };
    let folder = log.path.strip_suffix(&log.name).unwrap_or_default();
    let own_folder = format!("{folder}{}", file_names::subagent_folder(&log.name));
    let nested = Walk::of(disk, &own_folder, file_names::may_be_subagent_in_folder, true).sorted();
    let mut beside = Walk::of(disk, folder, file_names::may_be_subagent_beside, false).sorted();
    beside.retain(|file| file.name != log.name);
    let files = [vec![named], nested, beside, requests].concat();
    if files.len() == 1 {
        return Ok(files);
    }
    let own = group(&files, true)?.runs.into_iter().find(|run| run[0].entry.path == log.path);
    Ok(own.unwrap_or_else(|| files[..1].to_vec()))
}

/// The files with a wanted name in a folder. Links to folders are not followed.
struct Walk<'a> {
    disk: &'a dyn Disk,
    is_wanted: fn(&str) -> bool,
    goes_down: bool,
    files: Vec<OnDisk<'a>>,
    /// What could not be looked into.
    problems: Vec<String>,
}

impl<'a> Walk<'a> {
    fn of(disk: &'a dyn Disk, folder: &str, is_wanted: fn(&str) -> bool, goes_down: bool) -> Self {
        let mut walk = Self { disk, is_wanted, goes_down, files: Vec::new(), problems: Vec::new() };
        walk.visit(folder.strip_suffix('/').unwrap_or(folder), "");
        walk
    }

    fn visit(&mut self, folder: &str, within: &str) {
        let names = self.disk.list(&format!("{folder}/")).unwrap_or_else(|error| {
            self.problems.push(error.message);
            Vec::new()
        });
        for (own_name, is_folder) in names {
            // The search has failed by now, however many more there are.
            if self.files.len() > MAX_FILES {
                return;
            }
            let (path, name) = (format!("{folder}/{own_name}"), format!("{within}{own_name}"));
            if is_folder && self.goes_down && !SKIPPED_FOLDERS.contains(&&*own_name) {
                self.visit(&path, &format!("{name}/"));
            } else if !is_folder && (self.is_wanted)(&own_name) {
                match self.disk.look_at(&path) {
                    Ok(entry) if entry.kind == EntryKind::File => {
                        self.files.push(OnDisk { disk: self.disk, entry, name })
                    }
                    Ok(_) => {}
                    Err(error) => self.problems.push(error.message),
                }
            }
        }
    }

    fn sorted(mut self) -> Vec<OnDisk<'a>> {
        sort(&mut self.files);
        self.files
    }
}
