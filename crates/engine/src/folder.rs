//! Many runs. The caller spreads their surveys over its threads or workers, and gathers them in any order.

use ctxscope_core::{Error, Result};
use ctxscope_report::{FolderReport, RunOrder, Survey};
use ctxscope_tokenize::Counting;
use serde::{Deserialize, Serialize};

use crate::file::Files;
use crate::run::{Log, Run};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Depth {
    /// Without tokenizing.
    Totals,
    Whole,
}

/// `index` is the run's place among those that were found, and `name` that of its log within the folder.
pub async fn survey(
    files: Files,
    index: usize,
    name: &str,
    depth: Depth,
    counting: &Counting,
) -> Result<Survey> {
    match depth {
        Depth::Totals => Ok(Survey::of_bills(&Log::bills(files)?, &counting.config, index, name.into())),
        Depth::Whole => Run::open(files, counting).await?.survey(index, name.into()),
    }
}

pub struct Folder {
    surveys: Vec<Survey>,
    unreadable: Vec<String>,
}

impl Folder {
    /// `problems` are those of finding the runs.
    pub fn new(problems: Vec<String>) -> Self {
        Self { surveys: Vec::new(), unreadable: problems }
    }

    /// A run that fails costs only itself.
    pub fn add(&mut self, name: &str, survey: Result<Survey>) {
        match survey {
            Ok(survey) => self.surveys.push(survey),
            Err(error) => self.unreadable.push(Self::problem(name, &error)),
        }
    }

    /// A run's error, under its name within the folder. The run itself knows only the last part of that.
    pub fn problem(name: &str, error: &Error) -> String {
        let own_name = name.rsplit('/').next().unwrap_or(name);
        match error.message.strip_prefix(own_name) {
            Some(rest) => format!("{name}{rest}"),
            None => format!("{name}: {error}"),
        }
    }

    /// Of what has been added so far.
    pub fn report(&self, order: RunOrder) -> FolderReport {
        let mut unreadable = self.unreadable.clone();
        unreadable.sort();
        FolderReport::new(&self.surveys, unreadable, order)
    }
}
