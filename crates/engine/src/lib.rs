//! The API that the CLI, the package and the page all call. It does no I/O: the caller hands it [`File`]s, or a [`Disk`]
//! to find them on.
//!
//! - [`Run::open`] reads and counts a run, which then gives its report, a call's window, a diff, a search or a replay.
//! - [`runs_at`] and [`group_into_runs`] find the runs among files, and a [`Folder`] adds up their [`survey`]s.
//! - [`count_requests`], [`diff_requests`] and [`lint`] look at requests before they are sent.
//! - A [`Window`] keeps one conversation within its budget.
//!
//! What may have to wait is `async`: in WebAssembly a vocabulary is fetched, and a summary is the caller's to write.

mod disk;
mod file;
mod folder;
mod grouping;
mod requests;
mod run;
pub mod samples;
pub mod served;
mod unpack;

pub use ctxscope_budget::{Fit, FitOptions, Window, WindowSettings, WindowState};
pub use ctxscope_tokenize::Counting;
pub use disk::{Disk, Entry, EntryKind, OnDisk, runs_at};
pub use file::{File, FileReader, Files, MemoryFile};
pub use folder::{Depth, Folder, survey};
pub use grouping::{Found, Listed, group_into_runs, name_order};
pub use requests::{
    UnstablePrefix, count_plain_requests, count_requests, diff_requests, first_unstable_prefix,
    is_one_request, joined_requests, lint,
};
pub use run::{Helpers, Log, Run};
pub use unpack::unpacked;
