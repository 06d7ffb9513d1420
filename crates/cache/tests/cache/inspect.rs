//! Reads and counts a log, and hands it to an inspector.

use std::sync::Arc;

use ctxscope_cache::{Break, CacheReport, CacheUse, Cause, Diff, Inspector};
use ctxscope_core::source::{InMemory, Sources};
use ctxscope_core::{Buckets, Config, Counted, Excerpts, Finding, Result, Transcript};
use ctxscope_fixtures::block_on;
use ctxscope_import::{import, import_requests};
use ctxscope_tokenize::Counting;
use serde_json::{Value, json};

struct Log {
    sources: Arc<InMemory<'static>>,
    counted: Counted,
}

impl Log {
    fn new(text: String, import: fn(&dyn Sources) -> Result<Transcript>, config: Config) -> Self {
        let sources = Arc::new(InMemory::single(text.leak().as_bytes()));
        let transcript = import(&*sources).unwrap();
        let counts = block_on(Counting::default().counter(&transcript, &*sources).count()).unwrap();
        Self { counted: Counted::new(transcript, counts, config), sources }
    }

    fn of_requests(text: String) -> Self {
        Self::new(text, import_requests, Config::default())
    }

    fn inspector(&self) -> Inspector<'_> {
        Inspector::new(&self.counted, &*self.sources, None)
    }
}

pub struct Explained {
    pub run: Counted,
    pub calls: Vec<CacheUse>,
    pub summary: CacheReport,
}

impl Explained {
    pub fn causes(&self) -> Vec<Cause> {
        self.calls.iter().map(|call| call.cause).collect()
    }

    pub fn second_calls_break(&self) -> &Break {
        self.calls[1].broke.as_deref().expect("a break")
    }
}

pub fn explain(log: impl ToString) -> Explained {
    explain_with(log, json!({}))
}

pub fn explain_with(log: impl ToString, config: Value) -> Explained {
    let log = Log::new(log.to_string(), import, Config::parse(&config.to_string()).unwrap());
    let explanation = log.inspector().explain().unwrap();
    let summary = explanation.report().unwrap();
    Explained {
        run: log.counted,
        calls: explanation.calls.into_iter().map(Option::unwrap).collect(),
        summary,
    }
}

pub fn causes(log: impl ToString) -> Vec<Cause> {
    explain(log).causes()
}

pub fn count(request: &Value) -> Buckets {
    Log::of_requests(request.to_string()).counted.counts.calls[0].buckets
}

pub fn diff(before: impl ToString, after: impl ToString) -> Diff {
    let log = Log::of_requests([before.to_string(), after.to_string()].join("\n"));
    log.inspector().diff(0, 1, None).unwrap()
}

pub fn diff_with_text(before: Value, after: Value) -> Diff {
    let log = Log::of_requests(format!("{before}\n{after}"));
    log.inspector().diff(0, 1, Some(&Excerpts::new(log.sources.clone()))).unwrap()
}

pub fn lint(requests: impl ToString) -> Vec<Finding> {
    let log = Log::of_requests(requests.to_string());
    let inspector = log.inspector();
    inspector.lint(&inspector.explain().unwrap()).unwrap()
}
