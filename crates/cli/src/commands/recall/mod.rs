//! `ctxscope recall`

mod arguments;
#[cfg(feature = "local-models")]
mod local;
#[cfg(feature = "local-models")]
mod threads;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use async_trait::async_trait;
use ctxscope_core::{Error, ErrorCode};
use ctxscope_recall::{
    Answered, Answerer, CSV_HEADER, Endpoint, EndpointApi, EndpointOptions, Experiment, Forecast, Observer,
    Run, Trials,
};
use futures_util::future::{AbortHandle, Abortable};
use serde_json::{Value, json};

use crate::machine::{self, Machine};
use crate::outcome::{Outcome, print_json, print_lines};
use crate::output::{Output, Product, starts_with};
use crate::progress::Stages;
use crate::terminal::{warn, whole};
use crate::text;
pub use arguments::Arguments;

const RUN: Product = Product {
    name: "a recall run",
    is_in: |file| starts_with(file, CSV_HEADER) || file.text().is_ok_and(|json| Run::parse(&json).is_ok()),
};

pub async fn run(arguments: Arguments) -> Outcome {
    let experiment = arguments.experiment()?;
    let out = arguments
        .out
        .as_deref()
        .map(|path| Output::checked("--out", path, &RUN, &arguments.inputs()))
        .transpose()?;
    if arguments.json && out.as_ref().is_some_and(Output::is_stdout) {
        return Err(Error::bad_input("Give --json or --out -, not both.").into());
    }
    let (machine, stages) = (Machine::new(), Stages::new());
    let session = Session { arguments: &arguments, experiment, out, machine: &machine, stages: &stages };
    match &arguments.endpoint {
        Some(url) => {
            let options = EndpointOptions {
                api: if arguments.api == "anthropic" { EndpointApi::Anthropic } else { EndpointApi::OpenAi },
                url: url.clone(),
                model: arguments.model.clone().unwrap_or_default(),
                key: std::env::var("CTXSCOPE_API_KEY").unwrap_or_default().trim().into(),
            };
            session.run(&Endpoint::open(options, &machine).await?).await
        }
        #[cfg(not(feature = "local-models"))]
        None => {
            let message = "This copy was built without the engine for local models, as an install from git is. Run `cargo xtask build` in a clone, or use an endpoint.";
            Err(Error::new(ErrorCode::Model, message).into())
        }
        #[cfg(feature = "local-models")]
        None => {
            let files = local::find(arguments.model.as_deref(), &machine, &stages).await?;
            let lanes = threads::Threads::new(&files.config, files.weights.clone(), &stages);
            session.run(&files.load(&lanes, arguments.workers, &machine).await?).await
        }
    }
}

struct Session<'a> {
    arguments: &'a Arguments,
    experiment: Experiment,
    out: Option<Output>,
    machine: &'a Machine,
    stages: &'a Stages,
}

impl Session<'_> {
    async fn run(&self, answerer: &dyn Answerer) -> Outcome {
        let Self { arguments, experiment, stages, .. } = self;
        let progress = |label: &str, share| stages.show(label, share);
        let plan = experiment.plan(answerer, &progress).await?;
        let may_prime = answerer.can_prime() && !arguments.no_prefix;
        let run =
            RefCell::new(Run::new(&plan, answerer.info(), may_prime, experiment.directory(), machine::now()));
        let to_end = matches!(experiment, Experiment::Cases(_));
        let trials = Trials { plan: &plan, run: &run, answerer, platform: self.machine, to_end };
        stages.show("Getting ready", None);
        let forecast = trials.prepare(&progress).await?;
        stages.aside(|| warn(&forecast.text(&answerer.info().device)));
        if matches!(forecast, Forecast::Endpoint { .. }) && !arguments.yes {
            stages.aside(|| warn("Nothing was sent. Add --yes to go ahead."));
            return Ok(());
        }

        let (stop, stopping) = AbortHandle::new_pair();
        // Without a handler, Ctrl-C still ends the program, only without the results.
        let _ = ctrlc::set_handler(move || stop.abort());
        let printer = Printer { session: self, waiting: RefCell::default(), next: Cell::new(0) };
        let ending = Abortable::new(trials.run(&forecast, &printer), stopping).await;
        stages.aside(|| self.conclude(&run.borrow()))?;
        Ok(ending.unwrap_or_else(|_| Err(Error::new(ErrorCode::Model, "The run was stopped.")))?)
    }

    /// A run without a result replaces no earlier file.
    fn conclude(&self, run: &Run) -> Outcome {
        if run.results.is_empty() {
            return Ok(());
        }
        if let Some(out) = &self.out {
            let shared = if self.arguments.text { run.clone() } else { run.shareable() };
            let is_csv =
                self.arguments.out.as_ref().is_some_and(|path| path.to_lowercase().ends_with(".csv"));
            out.write(if is_csv { shared.csv() } else { json!(shared).to_string() }.as_bytes())?;
        }
        if self.arguments.json || self.out.as_ref().is_some_and(Output::is_stdout) {
            return Ok(());
        }
        print_lines(&text::recall::lines(run))
    }
}

/// Shows progress, and with `--json` prints each trial in the plan's order, whichever worker finishes first.
struct Printer<'a> {
    session: &'a Session<'a>,
    waiting: RefCell<BTreeMap<usize, Value>>,
    next: Cell<usize>,
}

#[async_trait(?Send)]
impl Observer for Printer<'_> {
    async fn answered(&self, run: &RefCell<Run>) {
        let (run, stages) = (run.borrow(), self.session.stages);
        let (done, planned) = (run.results.len(), run.planned);
        stages.show(
            &format!("Trial {} of {}", whole(done), whole(planned)),
            Some(done as f64 / planned as f64),
        );
        if !self.session.arguments.json {
            return;
        }
        let mut waiting = self.waiting.borrow_mut();
        waiting.insert(run.results[done - 1].trial, line(&run, &run.results[done - 1]));
        while let Some(line) = waiting.remove(&self.next.get()) {
            // The results are still saved.
            let _ = stages.aside(|| print_json(&line));
            self.next.set(self.next.get() + 1);
        }
    }
}

fn line(run: &Run, result: &Answered) -> Value {
    let condition = &run.conditions[result.condition];
    json!({
        "promptTokens": result.prompt_tokens,
        "tokens": result.tokens,
        "answer": result.answer,
        "outcome": result.outcome,
        "expected": result.expected,
        "distance": result.neighbour.as_ref().and_then(|neighbour| neighbour.distance),
        "series": condition.series,
        "condition": condition.label,
        "seconds": result.seconds,
        "primed": run.is_primed,
        "model": run.model,
    })
}
