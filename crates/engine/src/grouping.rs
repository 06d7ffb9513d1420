//! Sorts the files that were found, on a disk or in a drop, into runs.

use std::sync::Arc;

use ctxscope_core::numbers::thousands;
use ctxscope_core::source::FileId;
use ctxscope_core::{Error, ErrorCode, Result, parallel};
use ctxscope_import::{Unidentified, file_names};

use crate::file::{File, Files, MemoryFile};
use crate::unpack::unpacked_start;

pub(crate) const MAX_FILES: usize = 200_000;
/// Of a packed file, to find out what it is.
const PEEK_BYTES: u64 = 1 << 20;

/// A file that was found, and can be looked into.
pub trait Listed: Clone {
    /// Within the folder that was opened.
    fn name(&self) -> &str;

    /// In milliseconds since 1970.
    fn modified(&self) -> f64;

    /// The file in place, under the given name.
    fn open_as(&self, name: &str) -> Arc<dyn File>;

    /// Under the last part of its name, which is all that a run's report tells.
    fn open(&self) -> Arc<dyn File> {
        self.open_as(self.name().rsplit('/').next().unwrap_or_default())
    }
}

pub struct Found<L> {
    /// Each run's own log, then its other files; the latest run first.
    pub runs: Vec<Vec<L>>,
    /// Why other files, which may have been logs, cannot be read.
    pub problems: Vec<String>,
}

pub(crate) struct Grouped<L> {
    pub runs: Vec<Vec<L>>,
    pub unreadable: Vec<(L, Unidentified)>,
}

/// Fails if there is no run.
pub fn group_into_runs<L: Listed>(mut files: Vec<L>) -> Result<Found<L>> {
    sort(&mut files);
    let Grouped { mut runs, unreadable } = group(&files, false)?;
    if runs.is_empty() {
        let first = unreadable.first().map(|(_, cause)| cause.error.message.as_str());
        let first = first.unwrap_or("There is no .jsonl, .json, .har, .traj or .yaml file.");
        let message = match files.len() {
            0 | 1 => first.to_owned(),
            count => format!("None of the {} files can be read. {first}", thousands(count as i64)),
        };
        return Err(Error::new(ErrorCode::UnknownFormat, message));
    }
    runs.sort_by(|a, b| b[0].modified().total_cmp(&a[0].modified()));
    let losses = unreadable
        .into_iter()
        .filter(|(file, cause)| cause.is_damaged || file_names::is_surely_log(file.name()));
    Ok(Found { runs, problems: losses.map(|(_, cause)| cause.error.message).collect() })
}

/// With `first_is_root`, the first file opens a run whatever else is there.
pub(crate) fn group<L: Listed>(files: &[L], first_is_root: bool) -> Result<Grouped<L>> {
    if files.len() > MAX_FILES {
        let message =
            format!("There are over {} files. Open a folder further down.", thousands(MAX_FILES as i64));
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    let whole: Vec<Arc<dyn File>> = files.iter().map(|file| file.open_as(file.name())).collect();
    let peeks = parallel::map(&whole, |file| unpacked_start(file.clone(), PEEK_BYTES));
    let start_of = |peek: &Result<(Arc<dyn File>, bool)>| match peek {
        Ok((start, _)) => start.clone(),
        Err(_) => Arc::new(MemoryFile::new("", [])),
    };
    let grouping =
        ctxscope_import::group_into_runs(&Files(peeks.iter().map(start_of).collect()), first_is_root);

    let listed = |run: &Vec<FileId>| run.iter().map(|&index| files[index].clone()).collect();
    let mut grouped = Grouped { runs: grouping.runs.iter().map(listed).collect(), unreadable: Vec::new() };
    for (index, cause) in grouping.unreadable {
        let file = files[index].clone();
        match &peeks[index] {
            // The start of one large JSON value tells nothing.
            Ok((_, true)) => grouped.runs.push(vec![file]),
            Ok((_, false)) => grouped.unreadable.push((file, cause)),
            Err(error) => grouped.unreadable.push((file, error.clone().into())),
        }
    }
    Ok(grouped)
}

/// By name; but saved requests, which have random names and no time inside, come last by their age.
pub(crate) fn sort<L: Listed>(files: &mut [L]) {
    files.sort_by_cached_key(|file| {
        let saved =
            if file_names::is_saved_request(file.name()) { (file.modified() * 1e3) as u64 } else { 0 };
        (saved, name_order(file.name()), file.name().to_owned())
    });
}

/// A piece of a name, in the order of a file manager: `a-2` comes before `a-10`, and both before `a1` and `B`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum NamePart {
    Punctuation(usize, char),
    /// Its length and its digits, without leading zeros.
    Number(usize, String),
    Letter(char),
}

pub fn name_order(name: &str) -> Vec<NamePart> {
    const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*/";
    let characters: Vec<char> = name.to_lowercase().chars().collect();
    let part = |run: &[char]| match run[0] {
        '0'..='9' => {
            let digits: String = run.iter().skip_while(|&&digit| digit == '0').collect();
            NamePart::Number(digits.len(), digits)
        }
        letter if letter.is_alphanumeric() => NamePart::Letter(letter),
        mark => NamePart::Punctuation(PUNCTUATION.find(mark).unwrap_or(usize::MAX), mark),
    };
    characters.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(part).collect()
}
