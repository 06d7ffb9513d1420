//! Takes a log as far as its report.

use std::sync::Arc;

use ctxscope_cache::{Explanation, Inspector};
use ctxscope_core::source::InMemory;
use ctxscope_core::{BlockId, CallRef, Config, Counted, Excerpts};
use ctxscope_fixtures::block_on;
use ctxscope_report::{Analysis, CallDetail, Report, Search};
use ctxscope_tokenize::{Counting, Meter};
use serde_json::Value;

pub struct Examined {
    /// With the transcript's text.
    pub report: Report,
    sources: Arc<InMemory<'static>>,
    run: Counted,
    cache: Explanation,
}

pub fn examine(log: impl ToString) -> Examined {
    let sources = Arc::new(InMemory::single(log.to_string().leak().as_bytes()));
    let transcript = ctxscope_import::import(&*sources).unwrap();
    let last = transcript.calls.last().unwrap();
    let meter = Meter::new(last.model.as_deref(), last.settings.api, None);
    let counts = block_on(Counting::default().counter(&transcript, &*sources).count()).unwrap();
    let run = Counted::new(transcript, counts, Config::default());
    let cache = Inspector::new(&run, &*sources, None).explain().unwrap();
    let analysis = Analysis { run: &run, cache: &cache, findings: &[] };
    let findings = analysis.find(&*sources, Some(&|text| meter.count(text))).unwrap();
    let mut excerpts = Excerpts::new(sources.clone());
    let report = Analysis { findings: &findings, ..analysis }.report(None, Some(&mut excerpts)).unwrap();
    Examined { report, sources, run, cache }
}

pub fn report(log: impl ToString) -> Report {
    examine(log).report
}

pub fn count(request: &Value) -> u64 {
    let request = request.to_string();
    let sources = InMemory::single(request.as_bytes());
    let transcript = ctxscope_import::read_requests(&sources).unwrap();
    block_on(Counting::default().counter(&transcript, &sources).count()).unwrap().calls[0].buckets.total()
        as u64
}

impl Examined {
    pub fn detail(&self, call: &CallRef) -> CallDetail {
        Analysis { run: &self.run, cache: &self.cache, findings: &[] }.detail(call, usize::MAX, None).unwrap()
    }

    pub fn search(&self, words: &str) -> Search {
        self.search_with(words, true)
    }

    pub fn search_with(&self, words: &str, with_text: bool) -> Search {
        ctxscope_report::search(&self.run, &*self.sources, words, with_text).unwrap()
    }

    pub fn block_text(&self, block: BlockId) -> String {
        Excerpts::new(self.sources.clone()).text(&self.run.transcript, block, 100_000).unwrap().text
    }
}
