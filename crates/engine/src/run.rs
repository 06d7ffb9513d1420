//! A run, from its files to its figures.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use ctxscope_budget::replay::{Replay, ReplayOptions, Replayer, Script};
use ctxscope_budget::{Summarizer, Trimmers};
use ctxscope_cache::{Diff, Explanation, Inspector, SharedTokens};
use ctxscope_core::source::Sources;
use ctxscope_core::{
    Api, BlockId, BlockText, CallRef, Config, Counted, Excerpts, Finding, Result, ThreadId, Transcript,
};
use ctxscope_report::{
    Analysis, CallDetail, HitRateWatch, Judged, Overview, Preview, Report, Rows, Search, Survey, TotalsReport,
};
use ctxscope_tokenize::{Counting, Meter};

use crate::file::{File, Files};
use crate::unpack::unpacked;

/// A run that has been read, and not yet counted.
pub struct Log {
    files: Arc<Files>,
    transcript: Transcript,
}

impl Log {
    pub fn read(files: Files) -> Result<Self> {
        Self::read_with(files, ctxscope_import::import)
    }

    /// Reads one file in which each record is a request.
    pub fn read_requests(file: Arc<dyn File>) -> Result<Self> {
        Self::read_with(Files(vec![file]), ctxscope_import::import_requests)
    }

    /// Only what is billed, which is several times faster than [`Log::read`].
    pub fn totals(files: Files, config: &Config) -> Result<TotalsReport> {
        Ok(TotalsReport::new(&Self::bills(files)?, config))
    }

    pub(crate) fn bills(files: Files) -> Result<Transcript> {
        Ok(Self::read_with(files, ctxscope_import::import_bills)?.transcript)
    }

    fn read_with(files: Files, import: fn(&dyn Sources) -> Result<Transcript>) -> Result<Self> {
        let files = Files(files.0.into_iter().map(unpacked).collect::<Result<_>>()?);
        Ok(Self { transcript: import(&files)?, files: files.into() })
    }

    pub fn call_count(&self) -> usize {
        self.transcript.calls.len()
    }

    pub fn preview(&self) -> Preview {
        Preview::new(&self.transcript)
    }

    pub async fn count(self, counting: &Counting) -> Result<Run> {
        let Self { files, transcript } = self;
        let counts = counting.counter(&transcript, &*files).count().await?;
        Ok(Run {
            counted: Counted::new(transcript, counts, counting.config.clone()),
            counting: counting.clone(),
            excerpts: Excerpts::new(files.clone()).into(),
            files,
            explanation: OnceCell::new(),
            findings: OnceCell::new(),
            last_script: RefCell::default(),
        })
    }
}

/// A counted run. Its methods can be called in any order: what several of them need is worked out once, by the first.
pub struct Run {
    files: Arc<Files>,
    counting: Counting,
    counted: Counted,
    excerpts: RefCell<Excerpts>,
    explanation: OnceCell<Explanation>,
    findings: OnceCell<Vec<Finding>>,
    /// With the thread that it is of.
    last_script: RefCell<Option<(Option<String>, Rc<Script>)>>,
}

/// The caller's own code, for a replay.
#[derive(Default)]
pub struct Helpers<'a> {
    pub summarizer: Option<&'a dyn Summarizer>,
    pub trimmers: Option<&'a dyn Trimmers>,
}

impl Run {
    pub async fn open(files: Files, counting: &Counting) -> Result<Self> {
        Log::read(files)?.count(counting).await
    }

    pub fn call_count(&self) -> usize {
        self.counted.transcript.calls.len()
    }

    /// `limit` is the context window, if it is not the logged or assumed one. Here and below, a result holds none of
    /// the transcript's text unless `with_text`.
    pub fn report(&self, limit: Option<u64>, with_text: bool) -> Result<Report> {
        let analysis = self.examined()?;
        self.quoting(with_text, |excerpts| analysis.report(limit, excerpts))
    }

    /// The report as the viewer draws it.
    pub fn overview(&self, limit: Option<u64>) -> Result<Overview> {
        self.examined()?.overview(limit, &mut self.excerpts.borrow_mut())
    }

    pub fn html(&self, with_text: bool) -> Result<String> {
        let analysis = self.examined()?;
        self.quoting(with_text, |excerpts| analysis.html(excerpts))
    }

    /// Of the thread at this index, as SVG.
    pub fn chart(&self, thread: ThreadId) -> Result<String> {
        Ok(self.explained()?.chart(thread))
    }

    /// A call of the named thread, or else of the first.
    pub fn call_ref(&self, thread: Option<String>, number: usize) -> CallRef {
        let first = || self.counted.transcript.threads.first().map(|thread| thread.id.clone());
        match thread.or_else(first) {
            Some(thread) => CallRef { thread, number },
            None => CallRef::of_main(number),
        }
    }

    /// Each kind of block lists at most `most_rows`, and as many new ones.
    pub fn detail(&self, call: &CallRef, most_rows: usize, with_text: bool) -> Result<CallDetail> {
        let analysis = self.explained()?;
        self.quoting(with_text, |excerpts| analysis.detail(call, most_rows, excerpts))
    }

    pub fn block_text(&self, block: BlockId, max_chars: usize) -> Result<BlockText> {
        self.excerpts.borrow().text(&self.counted.transcript, block, max_chars)
    }

    pub fn diff(&self, before: &CallRef, after: &CallRef, with_text: bool) -> Result<Diff> {
        let (before, after) = (self.counted.find_call(before)?, self.counted.find_call(after)?);
        let excerpts = self.excerpts.borrow();
        self.inspect(|inspector| inspector.diff(before, after, with_text.then_some(&*excerpts)))
    }

    pub fn lint(&self) -> Result<Vec<Finding>> {
        let cache = self.explained()?.cache;
        self.inspect(|inspector| inspector.lint(cache))
    }

    pub fn search(&self, text: &str, with_text: bool) -> Result<Search> {
        ctxscope_report::search(&self.counted, &*self.files, text, with_text)
    }

    /// `name` is the run's own.
    pub fn rows(&self, name: &str, with_text: bool) -> Result<Rows> {
        let analysis = self.explained()?;
        self.quoting(with_text, |excerpts| analysis.rows(name, excerpts))
    }

    /// Its waste leaves out a change of policy, which takes a replay to find.
    pub fn survey(&self, index: usize, name: String) -> Result<Survey> {
        let analysis = self.explained()?;
        let findings = analysis.find(&*self.files, None)?;
        Ok(Survey::of_analysis(&Analysis { findings: &findings, ..analysis }, index, name))
    }

    /// For a live agent, whose log so far this is.
    pub fn judge_last_call(&self, watch: &mut HitRateWatch, is_edited: bool) -> Result<Option<Judged>> {
        Ok(self.explained()?.judge_last_call(watch, is_edited))
    }

    pub async fn replay(&self, options: &ReplayOptions, helpers: Helpers<'_>) -> Result<Replay> {
        let meter = self.meter();
        meter.load().await?;
        let count = |text: &str| meter.count(text);
        let script = match self.last_script.take() {
            Some((thread, script)) if thread == options.thread => script,
            _ => Script::new(&self.counted, &*self.files, &count, options.thread.as_deref(), usize::MAX)?
                .into(),
        };
        self.last_script.replace(Some((options.thread.clone(), script.clone())));
        let Helpers { summarizer, trimmers } = helpers;
        let replayer = Replayer {
            run: &self.counted,
            sources: &*self.files,
            script: &script,
            count: &count,
            summarizer,
            trimmers,
        };
        replayer.replay(options).await
    }

    /// With each call's use of the cache.
    fn explained(&self) -> Result<Analysis<'_>> {
        let cache = once(&self.explanation, || self.inspect(|inspector| inspector.explain()))?;
        Ok(Analysis { run: &self.counted, cache, findings: &[] })
    }

    /// With the findings too.
    fn examined(&self) -> Result<Analysis<'_>> {
        let (analysis, meter) = (self.explained()?, self.meter());
        let findings = once(&self.findings, || analysis.find(&*self.files, Some(&|text| meter.count(text))))?;
        Ok(Analysis { findings, ..analysis })
    }

    fn quoting<T>(&self, with_text: bool, make: impl FnOnce(Option<&mut Excerpts>) -> T) -> T {
        make(with_text.then_some(&mut self.excerpts.borrow_mut()))
    }

    fn inspect<T>(&self, ask: impl FnOnce(&Inspector) -> Result<T>) -> Result<T> {
        let counter = self.counting.counter(&self.counted.transcript, &*self.files);
        let shared_tokens = |a, b| counter.shared_tokens([a, b]);
        let shared_tokens = self.counting.open.is_some().then_some::<SharedTokens>(&shared_tokens);
        ask(&Inspector::new(&self.counted, &*self.files, shared_tokens))
    }

    /// For the model of the named file's last call.
    fn meter(&self) -> Meter {
        let transcript = &self.counted.transcript;
        match transcript.calls.iter().rfind(|call| transcript.threads[call.thread].file == 0) {
            Some(last) => self.counting.meter(last.model.as_deref(), last.settings.api),
            None => self.counting.meter(None, Api::default()),
        }
    }
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(made) = cell.get() {
        return Ok(made);
    }
    let made = make()?;
    Ok(cell.get_or_init(|| made))
}
