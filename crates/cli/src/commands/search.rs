//! `ctxscope search`

use ctxscope_core::CallRef;
use ctxscope_core::numbers::{percent, plural};
use ctxscope_report::{Search, Stay};

use crate::input::{open_run, run_at};
use crate::options::Common;
use crate::outcome::{Outcome, print};
use crate::terminal::Column::{Excerpt, Left};
use crate::terminal::{bold, clip, dim, more, row, section, table, whole};

const STAYS_LISTED: usize = 30;
const CHARS_BEFORE: usize = 19;

#[derive(clap::Args)]
pub struct Arguments {
    /// A log, or - for standard input
    path: String,

    /// What to look for, in quotes if it has spaces
    #[arg(value_name = "TEXT")]
    wanted: String,

    /// With --json: include the text around each match
    #[arg(long)]
    text: bool,

    /// Join the requests that Claude Code saved in this folder
    #[arg(long, value_name = "DIR")]
    bodies: Option<String>,

    #[command(flatten)]
    common: Common,
}

pub async fn run(arguments: Arguments) -> Outcome {
    let Arguments { path, wanted, text, bodies, common } = arguments;
    let run = open_run(run_at(&path, bodies.as_deref())?, &common.counting().await?).await?;
    print(&run.search(&wanted, text || !common.json)?, common.json, |search| lines(search, run.call_count()))
}

fn lines(search: &Search, all_calls: usize) -> Vec<String> {
    if search.block_count == 0 {
        return vec!["The text is not in the log.".into()];
    }
    let heading = bold(format!("In the window of {} of {}", whole(search.calls), plural(all_calls, "call")));
    let stays = search.stays.iter().take(STAYS_LISTED).map(stay_row).collect();
    let blocks = search
        .blocks
        .iter()
        .map(|block| row![clip(&block.label, 26), block.excerpt.as_ref().map_or(String::new(), excerpt)]);
    [
        vec![format!("{heading}  {}", dim("0% deep is its start, 100% its end")), String::new()],
        table(stays, &[Left, Left, Left]),
        more(search.stays.len(), STAYS_LISTED, ""),
        section(
            &format!("In {}", plural(search.block_count, "block")),
            "",
            table(blocks.collect(), &[Left, Excerpt]),
        ),
    ]
    .concat()
}

fn stay_row(stay: &Stay) -> Vec<String> {
    let CallRef { thread, number: first } = &stay.first_call;
    let last = first + stay.depths.len() - 1;
    let calls = if last > *first {
        format!("Calls {}–{}", whole(*first), whole(last))
    } else {
        format!("Call {}", whole(last))
    };
    let of_thread = if thread == CallRef::MAIN_THREAD { String::new() } else { format!(" of {thread}") };
    let mut depths: Vec<String> =
        [0, last - first].iter().map(|&call| format!("~{}", percent(stay.depths[call]))).collect();
    depths.dedup();
    let end = match stay.removed_by {
        Some(removal) => format!("removed before call {} by {}", whole(last + 1), removal.label()),
        None => "still there at the last call".into(),
    };
    row![calls + &of_thread, format!("{} deep", depths.join(" → ")), end]
}

/// With little enough before the match for that to stay on the line.
fn excerpt([before, found, after]: &[String; 3]) -> String {
    let skipped = before.chars().count().saturating_sub(CHARS_BEFORE);
    let mark = if skipped > 0 { "…" } else { "" };
    format!("{mark}{}{found}{after}", before.chars().skip(skipped).collect::<String>())
}
