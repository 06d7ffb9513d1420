//! Requests, looked at before they are sent.

use std::sync::Arc;

use ctxscope_cache::Diff;
use ctxscope_core::numbers::{plural, thousands};
use ctxscope_core::{CallRef, Error, ErrorCode, Finding, RequestCount, Result};
use ctxscope_tokenize::Counting;
use serde::Serialize;

use crate::file::{File, Files, MemoryFile};
use crate::run::Log;
use crate::unpack::unpacked;

/// One count for each request in a file.
pub async fn count_requests(file: Arc<dyn File>, counting: &Counting) -> Result<Vec<RequestCount>> {
    let file = unpacked(file)?;
    let counts = count_plain_requests(file.clone(), counting).await;
    if counts.is_err() {
        // Telling formats apart is slow, and serves only to say what is wrong.
        Log::read_requests(file)?;
    }
    counts
}

/// As [`count_requests`], without the code to unpack a file or to know any other format.
pub async fn count_plain_requests(file: Arc<dyn File>, counting: &Counting) -> Result<Vec<RequestCount>> {
    let files = Files(vec![file]);
    let transcript = ctxscope_import::read_requests(&files)?;
    counting.counter(&transcript, &files).count_requests().await
}

pub fn is_one_request(file: &Arc<dyn File>) -> bool {
    Log::read_requests(file.clone()).is_ok_and(|log| log.call_count() == 1)
}

/// Files of one request each, as one log.
pub fn joined_requests(name: &str, requests: &[Arc<dyn File>]) -> Result<Arc<dyn File>> {
    let mut joined = MemoryFile::new(name, []);
    for request in requests {
        let request = unpacked(request.clone())?;
        let count = Log::read_requests(request.clone())?.call_count();
        if count != 1 {
            return Err(Error::bad_input(format!(
                "{} holds {}, not one.",
                request.name(),
                plural(count, "request")
            )));
        }
        joined.append(request.bytes()?);
        joined.append(b"\n".into());
    }
    Ok(Arc::new(joined))
}

/// Each request against the one before it.
pub async fn diff_requests(
    requests: &[Arc<dyn File>],
    counting: &Counting,
    with_text: bool,
) -> Result<Vec<Diff>> {
    if requests.len() < 2 {
        return Err(Error::bad_input(format!("Expected two or more requests, but got {}.", requests.len())));
    }
    let run = Log::read_requests(joined_requests("The requests", requests)?)?.count(counting).await?;
    (1..requests.len())
        .map(|number| run.diff(&CallRef::of_main(number), &CallRef::of_main(number + 1), with_text))
        .collect()
}

/// A request that would miss what the one before it cached.
#[derive(Serialize)]
pub struct UnstablePrefix {
    /// From 0.
    pub index: usize,
    pub diff: Diff,
    pub message: String,
}

pub async fn first_unstable_prefix(
    requests: &[Arc<dyn File>],
    counting: &Counting,
) -> Result<Option<UnstablePrefix>> {
    let diffs = diff_requests(requests, counting, false).await?;
    let Some((index, diff)) = (1..).zip(diffs).find(|(_, diff)| diff.breaks_cache) else { return Ok(None) };
    let message = format!(
        "Request {} breaks the cache of the one before it, losing about {} tokens. {} {}",
        index + 1,
        thousands(diff.lost_tokens),
        diff.reason,
        diff.fix.as_deref().unwrap_or_default()
    );
    Ok(Some(UnstablePrefix { index, diff, message }))
}

/// A log is read as requests, so that those which failed are looked at too. An agent's transcript has none, and gets
/// only advice.
pub async fn lint(files: Files, counting: &Counting) -> Result<Vec<Finding>> {
    let log = match Log::read_requests(files.0[0].clone()) {
        Err(error) if error.code == ErrorCode::UnknownFormat => Log::read(files),
        requests => requests,
    };
    log?.count(counting).await?.lint()
}
