//! `ctxscope fit`

use std::sync::Arc;

use ctxscope_budget::{
    EditReport, Fit, FitOptions, FitReport, Policy, Window, WindowOptions, WindowSettings, WindowState,
};
use ctxscope_core::numbers::{plural, tokens, word};
use ctxscope_core::{Basis, Error, Result};
use ctxscope_engine::{File, is_one_request};
use ctxscope_import::editing::JsonRequest;
use serde_json::{Value, json};

use crate::disk::text_if_present;
use crate::input::text_at;
use crate::machine;
use crate::options::{self, Budget, Common};
use crate::outcome::{Outcome, print_line, print_lines};
use crate::output::{Output, Product};
use crate::terminal::Column::{Left, Right};
use crate::terminal::{bold, dim, dimmed, row, table, warn, whole, wrap_at};
use crate::text::cells::{about_if_any, if_any};

const REQUEST: Product = Product { name: "a request", is_in: is_request };
const STATE: Product = Product { name: "a window's state", is_in: is_state };

#[derive(clap::Args)]
pub struct Arguments {
    /// A request body, or - for standard input
    file: String,

    /// Write the fitted request, or with - print it alone
    #[arg(long, value_name = "FILE")]
    out: Option<String>,

    /// Apply the earlier edits in this file again, and save the new ones there
    #[arg(long, value_name = "FILE")]
    state: Option<String>,

    #[command(flatten)]
    budget: Budget,

    #[command(flatten)]
    common: Common,
}

/// The engine takes a state that lacks fields, but any JSON with a `version` would then pass for one.
fn is_state(file: &Arc<dyn File>) -> bool {
    let json = file.text().ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
    json.is_some_and(|json| json["version"].is_number() && json["edits"].is_array())
}

/// A log of one call is not: it has its request inside.
fn is_request(file: &Arc<dyn File>) -> bool {
    is_one_request(file) && file.text().is_ok_and(|text| JsonRequest::parse(&text).is_ok())
}

impl Arguments {
    /// For the request, and for the state.
    fn outputs(&self) -> Result<(Option<Output>, Option<Output>)> {
        if self.budget.fetch_tool.is_some() && self.state.is_none() {
            return Err(Error::bad_input(
                "--fetch-tool needs --state, which is where offloaded results are kept.",
            ));
        }
        let output = |option, path: &Option<String>, product| {
            path.as_deref().map(|path| Output::checked(option, path, product, &[&self.file])).transpose()
        };
        match (output("--out", &self.out, &REQUEST)?, output("--state", &self.state, &STATE)?) {
            (Some(Output::Stdout), _) if self.common.json => {
                Err(Error::bad_input("Give --json or --out -, not both."))
            }
            (_, Some(Output::Stdout)) => {
                Err(Error::bad_input("--state takes a file, since it is read as well as written."))
            }
            (Some(out), Some(state)) if out.collides_with(&state) => {
                Err(Error::bad_input("--out and --state name the same file."))
            }
            outputs => Ok(outputs),
        }
    }

    async fn window(&self, state: Option<&Output>) -> Result<Window> {
        let options = WindowOptions::parse(&self.budget.window_options()?.into())?;
        let policy = Policy::or_default(&options::policies(&self.budget.policy)?.unwrap_or_default())?;
        let saved = match state {
            Some(Output::File(path)) => text_if_present(path)?.filter(|json| !json.is_empty()),
            _ => None,
        };
        let state = saved.as_deref().map(WindowState::parse).transpose()?.unwrap_or_default();
        Window::new(WindowSettings::new(options, policy, self.common.counting().await?), state)
    }
}

pub async fn run(arguments: Arguments) -> Outcome {
    let (out, state) = arguments.outputs()?;
    let window = arguments.window(state.as_ref()).await?;
    let json = text_at(&arguments.file)?;
    let request = JsonRequest::parse(&json)?;
    let (patch, report) =
        match window.fit(&request, &FitOptions { now: machine::now(), ..FitOptions::default() }).await? {
            Fit::Done(patch, report) => (patch, report),
            Fit::Refused(refusal) => return Err(Error::new(refusal.code, refusal.message).into()),
        };
    let fitted = request.patched(patch)?;

    // First, since it holds the texts that the request's stubs point at.
    if let Some(state) = state {
        state.write(json!(window.state()).to_string().as_bytes())?;
    }
    if let Some(out) = &out {
        out.write(format!("{fitted}\n").as_bytes())?;
    }
    if out.as_ref().is_some_and(Output::is_stdout) {
        for notice in &report.notices {
            warn(&format!("ctxscope: {notice}"));
        }
        return Ok(());
    }
    if arguments.common.json {
        // Spliced in as text, so that no number is rounded. A line break in JSON is only ever spacing.
        let one_line: String =
            fitted.split(['\r', '\n']).map(|line| line.trim_matches([' ', '\t'])).collect();
        return print_line(&format!("{{\"request\":{one_line},{}", &json!(report).to_string()[1..]));
    }
    let mut lines = lines(&report);
    if out.is_none() && !report.edits.is_empty() {
        lines.extend([String::new(), dim("Add --out FILE to save the request.")]);
    }
    print_lines(&lines)
}

fn lines(report: &FitReport) -> Vec<String> {
    let (before, after) = (tokens(report.before, report.basis), tokens(report.after, report.basis));
    let is_changed = !report.edits.is_empty() || report.before != report.after;
    let size = if is_changed {
        format!("{before} → {after} tokens")
    } else {
        format!("{after} tokens, unchanged")
    };
    let calls_left = report
        .outlook
        .calls_left
        .map(|calls| format!(", or about {} at the present growth", plural(calls as usize, "call")));
    let room = tokens(report.outlook.headroom.max(0), Basis::Estimated);
    let mut lines = vec![
        format!("{} in a budget of {}", bold(size), whole(report.budget)),
        dim(format!("Room until the next edit: {room} tokens{}.", calls_left.unwrap_or_default())),
    ];
    if !report.edits.is_empty() {
        let mut rows = vec![dimmed(row!["edit", "messages", "saves a call", "cache rewrite", "pays back"])];
        rows.extend(report.edits.iter().map(edit_row));
        lines.push(String::new());
        lines.extend(table(rows, &[Left, Right, Right, Right, Right]));
    }
    let betas = report.betas.iter().map(|beta| format!("Send it with the beta {beta}."));
    for notice in report.notices.iter().cloned().chain(betas) {
        lines.push(String::new());
        lines.extend(wrap_at(&notice, ""));
    }
    lines
}

fn edit_row(edit: &EditReport) -> Vec<String> {
    let age = if edit.is_new { String::new() } else { dim(" (earlier)") };
    let payback = match edit.payback_calls {
        None => String::new(),
        Some(0) => "at once".into(),
        Some(calls) => format!("~{}", plural(calls as usize, "call")),
    };
    row![
        word(edit.action) + &age,
        if_any(edit.messages.len() as u64),
        tokens(edit.saved_tokens, Basis::Estimated),
        about_if_any(edit.rewrite_usd),
        payback
    ]
}
