//! `ctxscope lint`

use ctxscope_core::numbers::{plural, word};
use ctxscope_core::{Finding, Severity};
use serde_json::json;

use crate::input::run_at;
use crate::options::Common;
use crate::outcome::{Outcome, gates, print_json, print_line, print_lines};
use crate::terminal::{blank, bold, dim, printable, wrap};

#[derive(clap::Args)]
pub struct Arguments {
    /// A request, a log, or - for standard input
    path: String,

    /// Exit with 1 if there is a finding of this severity or worse
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Gate>,

    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Gate {
    Error,
    Warning,
}

pub async fn run(Arguments { path, fail_on, common }: Arguments) -> Outcome {
    let findings = ctxscope_engine::lint(run_at(&path, None)?, &common.counting().await?).await?;
    if common.json {
        print_json(&json!({"findings": findings}))?;
    } else if findings.is_empty() {
        print_line("Nothing to report.")?;
    } else {
        print_lines(&findings.iter().flat_map(lines).collect::<Vec<_>>())?;
    }
    let failing = match fail_on {
        None => 0,
        Some(Gate::Error) => findings.iter().filter(|finding| finding.severity == Severity::Error).count(),
        Some(Gate::Warning) => findings.len(),
    };
    gates((failing > 0).then(|| plural(failing, "finding")))
}

fn lines(finding: &Finding) -> Vec<String> {
    let request = finding.call.as_ref().map(|call| format!("request {}", call.number));
    let place: Vec<String> = request.into_iter().chain(finding.path.as_deref().map(printable)).collect();
    let mut heading = vec![bold(word(finding.severity)), place.join(", "), dim(word(finding.kind))];
    heading.retain(|part| !part.is_empty());
    [vec![heading.join("  ")], wrap(&finding.reason), wrap(&format!("Fix: {}", finding.fix)), blank()]
        .concat()
}
