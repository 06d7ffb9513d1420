//! `ctxscope count`

use ctxscope_core::numbers::{fine_percent, tokens, word};
use ctxscope_core::{RequestCount, Subtraction};
use ctxscope_engine::count_requests;

use crate::input::file_at;
use crate::options::Common;
use crate::outcome::{Outcome, print_json, print_lines};
use crate::terminal::Column::{Left, Right};
use crate::terminal::{blank, bold, dim, dimmed, printable, row, table, wrap};
use crate::text::bars::bucket_table;

#[derive(clap::Args)]
pub struct Arguments {
    /// A request body, a file of one a line, or - for standard input
    file: String,

    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { file, common }: Arguments) -> Outcome {
    let counts = count_requests(file_at(&file)?, &common.counting().await?).await?;
    match &counts[..] {
        _ if common.json => counts.iter().try_for_each(print_json),
        [count] => print_lines(&one(count)),
        _ => print_lines(&many(&counts)),
    }
}

fn one(count: &RequestCount) -> Vec<String> {
    let size = |number| tokens(number, count.basis);
    let model = count.model.as_ref().map(|model| format!(" for {}", printable(model))).unwrap_or_default();
    let error = count.error.map(|error| {
        format!(
            "; measured error {} at the median, {} at p90",
            fine_percent(error.median),
            fine_percent(error.p90)
        )
    });
    let basis = dim(format!("({}{})", word(count.basis), error.unwrap_or_default()));
    let Subtraction { system, tools, tool_results, conversation } = count.subtraction;
    let subtraction = format!(
        "By subtraction: system {}, tools {}, tool results {}, conversation {}.",
        size(system),
        size(tools),
        size(tool_results),
        size(conversation)
    );
    [
        vec![format!("{}{model} {basis}", bold(format!("{} tokens", size(count.total)))), String::new()],
        bucket_table(&count.buckets, count.total, count.basis),
        blank(),
        dimmed([&subtraction].into_iter().chain(&count.notes).flat_map(|note| wrap(note)).collect()),
    ]
    .concat()
}

fn many(counts: &[RequestCount]) -> Vec<String> {
    let mut rows = vec![dimmed(row!["#", "tokens", "basis", "model"])];
    let mut notes: Vec<&String> = Vec::new();
    for (number, count) in (1_usize..).zip(counts) {
        let model = printable(count.model.as_deref().unwrap_or_default());
        rows.push(row![number, tokens(count.total, count.basis), word(count.basis), model]);
        for note in &count.notes {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
    [
        table(rows, &[Right, Right, Left, Left]),
        dimmed(notes.into_iter().flat_map(|note| wrap(note)).collect()),
    ]
    .concat()
}
