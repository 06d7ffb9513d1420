//! What `ctxscope view` tells the page of the files that it serves. Files are asked for by index, so that no request
//! names a path on disk.

use serde::{Deserialize, Serialize};

/// At `served/runs.json`. One run's files as they are now are at `served/<run>/files.json`.
#[derive(Serialize, Deserialize)]
pub struct Served {
    pub runs: Vec<Vec<ServedFile>>,
    pub problems: Vec<String>,
}

/// Its bytes are at `served/<run>/<file>`. `?from=` leaves out its start.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ServedFile {
    pub name: String,
    pub size: u64,
    pub modified: f64,
}
