//! `ctxscope report`

use ctxscope_core::numbers::{fine_percent, plural};
use ctxscope_core::{Error, Result};
use ctxscope_engine::{Depth, Folder, Found, Log, OnDisk, Run, survey};
use ctxscope_report::{Report, RunOrder, TotalsReport, is_shared_chart, is_shared_html};
use ctxscope_tokenize::Counting;
use serde::Deserialize;
use serde_json::json;

use crate::input::{Input, map_runs, warn_of_unread};
use crate::options::{BreakGate, Common, whole_number};
use crate::outcome::{Outcome, gates, print, print_json, print_lines};
use crate::output::{Output, Product, start_of};
use crate::terminal::{printable, warn};
use crate::{progress, text};

const ORDERS: [&str; 6] = ["cost", "waste", "peak", "hit-rate", "calls", "time"];
const NEED_WHOLE_REPORT: [&str; 4] = ["html", "image", "fail_on", "min_hit_rate"];
const HTML: Product =
    Product { name: "a ctxscope report", is_in: |file| is_shared_html(&start_of(file, 1_000)) };
const CHART: Product =
    Product { name: "a ctxscope chart", is_in: |file| is_shared_chart(&start_of(file, 1_000)) };

#[derive(clap::Args)]
pub struct Arguments {
    /// A log, a folder of them, or - for standard input
    path: String,

    /// One call's window, down to its blocks
    #[arg(long, value_name = "N", value_parser = whole_number, conflicts_with_all = NEED_WHOLE_REPORT)]
    call: Option<u32>,

    /// With --call: a call of a sub-agent, a branch or another conversation
    #[arg(long, value_name = "ID", requires = "call")]
    thread: Option<String>,

    /// Only the billed totals, without tokenizing
    #[arg(long, conflicts_with = "call", conflicts_with_all = NEED_WHOLE_REPORT)]
    totals: bool,

    /// The context window, such as 200k, if it is not the logged or assumed one
    #[arg(long, value_name = "TOKENS", value_parser = whole_number)]
    limit: Option<u32>,

    /// The order of a folder's runs
    #[arg(long, value_name = "ORDER", default_value = "cost", value_parser = ORDERS)]
    sort: String,

    /// Write the report as one HTML file, to pass on
    #[arg(long, value_name = "FILE")]
    html: Option<String>,

    /// Write the chart as an image
    #[arg(long, value_name = "FILE.svg")]
    image: Option<String>,

    /// With --json or --html: include excerpts of the transcript
    #[arg(long)]
    text: bool,

    /// Join the requests that Claude Code saved in this folder
    #[arg(long, value_name = "DIR")]
    bodies: Option<String>,

    /// Exit with 1 if any call has an avoidable cache break
    #[arg(long, value_name = "GATE")]
    fail_on: Option<BreakGate>,

    /// Exit with 1 if less of the input than this, such as 80%, was read from the cache
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_hit_rate: Option<f64>,

    #[command(flatten)]
    common: Common,
}

/// Takes `0.8` and `80%`.
fn share(text: &str) -> std::result::Result<f64, &'static str> {
    let number = match text.strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    number.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it takes a share such as 0.8 or 80%")
}

impl Arguments {
    fn is_gated(&self) -> bool {
        self.fail_on.is_some() || self.min_hit_rate.is_some()
    }

    fn needs_one_run(&self) -> bool {
        self.call.is_some()
            || self.limit.is_some()
            || self.html.is_some()
            || self.image.is_some()
            || self.is_gated()
    }

    fn with_text(&self) -> bool {
        self.text || !self.common.json
    }
}

pub async fn run(arguments: Arguments) -> Outcome {
    let Arguments { path, common, .. } = &arguments;
    let shared = Shared::checked(&arguments)?;
    let files = match Input::at(path, !arguments.totals, arguments.bodies.as_deref())? {
        Input::OnDisk(found) if found.runs.len() > 1 && !arguments.needs_one_run() => {
            return of_folder(found, &arguments).await;
        }
        input => input.only_run(path)?,
    };
    let name = files.name().to_owned();
    let spinner = progress::reading(&files);
    if arguments.totals {
        let report = Log::totals(files, &common.config()?)?;
        drop(spinner);
        return print_totals(&name, &report, common.json);
    }
    let run = Run::open(files, &common.counting().await?).await?;
    if let Some(number) = arguments.call {
        let call = run.call_ref(arguments.thread.clone(), number as usize);
        let detail = run.detail(&call, usize::MAX, arguments.with_text())?;
        drop(spinner);
        return print(&detail, common.json, text::call::lines);
    }
    let report = run.report(arguments.limit.map(u64::from), arguments.with_text())?;
    drop(spinner);
    shared.write(&run, arguments.text)?;
    // The process ends next, which frees a large run much faster.
    std::mem::forget(run);
    print(&report, common.json, |report| {
        shared.written(&arguments).unwrap_or_else(|| text::report::lines(&name, report))
    })?;
    if arguments.is_gated() { check_gates(&report, &arguments) } else { Ok(()) }
}

fn print_totals(name: &str, report: &TotalsReport, as_json: bool) -> Outcome {
    for line in text::report::skipped(&report.skipped) {
        warn(&format!("Skipped {}", line.trim()));
    }
    if as_json {
        return print_json(&json!({"format": report.format, "totals": report.totals}));
    }
    print_lines(&text::report::totals(name, report))
}

async fn of_folder(found: Found<OnDisk<'_>>, arguments: &Arguments) -> Outcome {
    let common = &arguments.common;
    let (depth, counting) = match arguments.totals {
        true => (Depth::Totals, Counting { config: common.config()?, ..Counting::default() }),
        false => (Depth::Whole, common.counting().await?),
    };
    let work = async |index, name: &str, files| survey(files, index, name, depth, &counting.clone()).await;
    let surveys = map_runs(&found.runs, &progress::of_runs(found.runs.len()), work);
    let mut folder = Folder::new(found.problems);
    for (run, survey) in found.runs.iter().zip(surveys) {
        folder.add(&run[0].name, survey);
    }
    let report =
        folder.report(RunOrder::deserialize(json!(arguments.sort)).expect("it is one of the orders"));
    if common.json && arguments.totals {
        warn_of_unread(&report.unreadable);
        return print_json(&json!({"format": report.format, "totals": report.totals}));
    }
    print(&report, common.json, |report| text::folder::lines(&arguments.path, report))
}

fn check_gates(report: &Report, arguments: &Arguments) -> Outcome {
    let unknown =
        || Error::bad_input("The log has neither usage nor whole requests, so its cache cannot be judged.");
    let cache = report.cache.as_ref().ok_or_else(unknown)?;
    let mut tripped = Vec::new();
    if arguments.fail_on.is_some() && cache.avoidable_breaks > 0 {
        tripped.push(plural(cache.avoidable_breaks as usize, "avoidable cache break"));
    }
    let least = arguments.min_hit_rate.unwrap_or(0.0);
    match cache.hit_rate {
        Some(rate) if rate < least => {
            tripped.push(format!("the hit rate is {}, under {}", fine_percent(rate), fine_percent(least)));
        }
        None if least > 0.0 => {
            warn("ctxscope: no hit rate to check, since no call had an earlier one to read from.")
        }
        _ => {}
    }
    gates(tripped)
}

/// Where the report and its chart go, to be passed on.
struct Shared {
    html: Option<Output>,
    image: Option<Output>,
}

impl Shared {
    fn checked(arguments: &Arguments) -> Result<Self> {
        let output = |option, path: &Option<String>, product| {
            path.as_deref().map(|path| Output::checked(option, path, product, &[&arguments.path])).transpose()
        };
        let (html, image) =
            (output("--html", &arguments.html, &HTML)?, output("--image", &arguments.image, &CHART)?);
        let is_svg = arguments.image.as_ref().is_some_and(|path| path.to_lowercase().ends_with(".svg"));
        if matches!(image, Some(Output::File(_))) && !is_svg {
            return Err(Error::bad_input("--image writes SVG. Name a .svg file."));
        }
        if html.as_ref().zip(image.as_ref()).is_some_and(|(html, image)| html.collides_with(image)) {
            return Err(Error::bad_input("--html and --image name the same file."));
        }
        if arguments.common.json && html.iter().chain(&image).any(Output::is_stdout) {
            return Err(Error::bad_input(
                "--json and a file named - would both go to standard output. Give one of them.",
            ));
        }
        Ok(Self { html, image })
    }

    fn write(&self, run: &Run, with_text: bool) -> Result<()> {
        if let Some(html) = &self.html {
            html.write(run.html(with_text)?.as_bytes())?;
        }
        if let Some(image) = &self.image {
            image.write(run.chart(0)?.as_bytes())?;
        }
        Ok(())
    }

    /// What to say in place of the report. None if nothing was to be written.
    fn written(&self, arguments: &Arguments) -> Option<Vec<String>> {
        let outputs: Vec<&Output> = self.html.iter().chain(&self.image).collect();
        if outputs.is_empty() {
            return None;
        }
        // It would end up in the file, if that is standard output under another name.
        if outputs.iter().any(|output| !matches!(output, Output::File(_))) {
            return Some(Vec::new());
        }
        Some(
            arguments
                .html
                .iter()
                .chain(&arguments.image)
                .map(|path| format!("Wrote {}.", printable(path)))
                .collect(),
        )
    }
}
