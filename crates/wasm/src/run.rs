//! A run, from its files to its figures.

use std::rc::Rc;

use ctxscope_core::cache::{Inspector, SharedTokens};
use ctxscope_core::replay::{ReplayOptions, Replayer, Script};
use ctxscope_core::report::{Analysis, CallRef, Excerpts, Preview};
use ctxscope_core::{Config, Result, Transcript};
use ctxscope_tokenize::{Counter, Meter, OpenModel};
use wasm_bindgen::prelude::*;

use crate::host::{HostFile, HostFiles};
use crate::task::Task;
use crate::text::{TOKENIZERS, missing};
use crate::{JsResult, json, parse, to_js};

#[wasm_bindgen(js_name = groupIntoRuns)]
pub fn group_into_runs(files: Vec<HostFile>, first_is_root: bool) -> String {
    json(&ctxscope_import::group_into_runs(&HostFiles(files), first_is_root))
}

#[wasm_bindgen(js_name = parseTokens)]
pub fn parse_tokens(text: &str) -> Option<u32> {
    ctxscope_core::report::parse_tokens(text)
}

#[wasm_bindgen(js_name = checkConfig)]
pub fn check_config(json: &str) -> JsResult<()> {
    to_js(ctxscope_core::Config::parse(json)).map(drop)
}

#[wasm_bindgen(typescript_custom_section)]
const READING: &str = r#"
/** A whole log; only what its totals need; or one file in which each record is a request. */
export type Reading = "log" | "bills" | "requests";"#;

#[wasm_bindgen]
pub struct Run {
    files: Rc<HostFiles>,
    /// Shared with a replay while one is under way.
    analysis: Rc<Analysis>,
    /// That of the last replay, with its thread.
    script: Option<(Option<String>, Rc<Script>)>,
    excerpts: Excerpts,
    model: Option<String>,
    open: Option<Rc<dyn OpenModel>>,
}

#[wasm_bindgen]
impl Run {
    /// `model` overrides the log's.
    #[wasm_bindgen(constructor)]
    pub fn new(
        files: Vec<HostFile>,
        #[wasm_bindgen(unchecked_param_type = "Reading")] reading: &str,
        model: Option<String>,
        config: &str,
    ) -> JsResult<Self> {
        let config = to_js(Config::parse(config))?;
        let files = Rc::new(HostFiles(files));
        let import = match reading {
            "requests" => ctxscope_import::import_requests,
            "bills" => ctxscope_import::import_bills,
            _ => ctxscope_import::import,
        };
        let analysis = Rc::new(Analysis::new(to_js(import(&*files))?, config));
        Ok(Self { excerpts: Excerpts::new(files.clone()), files, analysis, script: None, model, open: None })
    }

    pub fn totals(&self) -> String {
        json(&self.analysis.totals_report())
    }

    pub fn calls(&self) -> usize {
        self.transcript().calls.len()
    }

    #[wasm_bindgen(js_name = lastCall)]
    pub fn last_call(&self) -> String {
        json(&self.analysis.last_call())
    }

    pub fn preview(&self) -> String {
        json(&Preview::new(self.transcript()))
    }

    #[wasm_bindgen(js_name = missingVocabularies)]
    pub fn missing_vocabularies(&self) -> Vec<String> {
        missing(self.counter().vocabularies())
    }

    /// Must precede all that follows.
    pub fn count(&mut self) -> JsResult<()> {
        self.analysis_mut().counts =
            to_js(TOKENIZERS.with_borrow_mut(|tokenizers| self.counter().count(tokenizers)))?;
        Ok(())
    }

    /// Judges each call's use of the cache. Must precede all that follows but `diff` and `text`.
    pub fn explain(&mut self) -> JsResult<()> {
        self.analysis_mut().cache = to_js(self.inspect(|inspector| inspector.explain()))?;
        Ok(())
    }

    /// Must precede a report, for it to have findings.
    pub fn find(&mut self, with_policies: bool) -> JsResult<()> {
        let meter = self.meter();
        let count = |text: &str| meter.count(text);
        self.analysis_mut().findings =
            to_js(self.analysis.find(&*self.files, with_policies.then_some(&count)))?;
        Ok(())
    }

    pub fn search(&self, text: &str, with_text: bool) -> JsResult<String> {
        to_js(self.analysis.search(&*self.files, text, with_text)).map(|search| json(&search))
    }

    /// For a `Folder`.
    pub fn survey(&self, index: usize, name: String) -> String {
        json(&self.analysis.survey(index, name))
    }

    pub fn rows(&mut self, name: &str, with_text: bool) -> JsResult<String> {
        to_js(self.analysis.rows(name, with_text.then_some(&mut self.excerpts))).map(|rows| json(&rows))
    }

    pub fn html(&mut self, with_text: bool) -> JsResult<String> {
        to_js(self.analysis.html(with_text.then_some(&mut self.excerpts)))
    }

    /// Of the thread at this index, as SVG.
    pub fn chart(&self, thread: usize) -> String {
        self.analysis.chart(thread)
    }

    pub fn lint(&self) -> JsResult<String> {
        to_js(self.inspect(|inspector| inspector.lint())).map(|findings| json(&findings))
    }

    /// Each call is the JSON of a `CallRef`.
    pub fn diff(&self, before: &str, after: &str, with_text: bool) -> JsResult<String> {
        let find = |call: &str| {
            to_js(self.analysis.find_call(&serde_json::from_str(call).map_err(|error| error.to_string())?))
        };
        let (before, after) = (find(before)?, find(after)?);
        to_js(self.inspect(|inspector| inspector.diff(before, after, with_text.then_some(&self.excerpts))))
            .map(|diff| json(&diff))
    }

    pub fn report(&mut self, limit: Option<u32>, with_text: bool) -> JsResult<String> {
        to_js(self.analysis.report(limit.map(u64::from), with_text.then_some(&mut self.excerpts)))
            .map(|report| json(&report))
    }

    pub fn overview(&mut self, limit: Option<u32>) -> JsResult<String> {
        to_js(self.analysis.overview(limit.map(u64::from), &mut self.excerpts))
            .map(|overview| json(&overview))
    }

    /// Without a `thread`, the first.
    pub fn detail(
        &mut self,
        thread: Option<String>,
        number: usize,
        with_text: bool,
        most_rows: Option<usize>,
    ) -> JsResult<String> {
        let first = || self.transcript().threads.first().map(|thread| thread.id.clone());
        let call = CallRef { thread: thread.or_else(first).unwrap_or("main".into()), number };
        to_js(self.analysis.detail(
            &call,
            most_rows.unwrap_or(usize::MAX),
            with_text.then_some(&mut self.excerpts),
        ))
        .map(|detail| json(&detail))
    }

    pub fn replay(&mut self, options: String) -> JsResult<Task> {
        let options: ReplayOptions = parse(options)?;
        let meter = self.meter();
        let count = move |text: &str| meter.count(text);
        let script = match self.script.take().filter(|(thread, _)| *thread == options.thread) {
            Some((_, script)) => script,
            None => Rc::new(to_js(Script::new(
                &self.analysis,
                &*self.files,
                &count,
                options.thread.as_deref(),
                usize::MAX,
            ))?),
        };
        self.script = Some((options.thread.clone(), script.clone()));
        let (analysis, files) = (self.analysis.clone(), self.files.clone());
        Ok(Task::new(|caller| async move {
            let replayer = Replayer {
                analysis: &analysis,
                sources: &*files,
                script: &script,
                count: &count,
                caller: &caller,
            };
            replayer.replay(&options).await.map(|replay| json(&replay))
        }))
    }

    pub fn text(&self, block: usize, max_chars: usize) -> JsResult<String> {
        to_js(self.excerpts.text(self.transcript(), block, max_chars)).map(|text| json(&text))
    }
}

impl Run {
    #[cfg(feature = "open")]
    pub fn use_open_model(&mut self, model: Rc<dyn OpenModel>) {
        self.open = Some(model);
    }

    /// For the model of the named file's last call.
    fn meter(&self) -> Meter {
        let last =
            self.transcript().calls.iter().rfind(|call| self.transcript().threads[call.thread].file == 0);
        let (model, api) = last.map(|call| (call.model.as_deref(), call.settings.api)).unwrap_or_default();
        Meter::new(self.model.as_deref().or(model), api, self.open.clone(), &TOKENIZERS)
    }

    fn analysis_mut(&mut self) -> &mut Analysis {
        Rc::get_mut(&mut self.analysis).expect("no replay is under way")
    }

    fn inspect<T>(&self, ask: impl FnOnce(&Inspector) -> Result<T>) -> Result<T> {
        let shared_tokens = |a, b| self.counter().shared_tokens([a, b]);
        let shared_tokens = self.open.is_some().then_some::<SharedTokens>(&shared_tokens);
        ask(&Inspector::new(&self.analysis, &*self.files, ctxscope_import::locate, shared_tokens))
    }

    fn transcript(&self) -> &Transcript {
        &self.analysis.transcript
    }

    fn counter(&self) -> Counter<'_> {
        Counter {
            transcript: self.transcript(),
            sources: &*self.files,
            model: self.model.as_deref(),
            open: self.open.as_deref(),
        }
    }
}
