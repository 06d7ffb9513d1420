//! `ctxscope diff`

use ctxscope_cache::{Diff, Side};
use ctxscope_core::CallRef;
use ctxscope_core::numbers::{tokens, word};
use ctxscope_engine::diff_requests;

use crate::input::{file_at, open_run, run_at};
use crate::options::{BreakGate, Common};
use crate::outcome::{Outcome, gates, print};
use crate::terminal::{WIDTH, bold, dim, printable, wrap};

#[derive(clap::Args)]
pub struct Arguments {
    /// A request; or with --calls, a log
    a: String,

    /// The request that follows it
    #[arg(required_unless_present = "calls", conflicts_with = "calls")]
    b: Option<String>,

    /// Compare two calls of the one log A
    #[arg(long, value_name = "N,M", value_parser = two_numbers)]
    calls: Option<[usize; 2]>,

    /// With --calls: their thread
    #[arg(long, value_name = "ID", default_value = CallRef::MAIN_THREAD)]
    thread: String,

    /// With --json: include the text around the change
    #[arg(long)]
    text: bool,

    /// Exit with 1 if the change lies within what the first request cached
    #[arg(long, value_name = "GATE")]
    fail_on: Option<BreakGate>,

    #[command(flatten)]
    common: Common,
}

fn two_numbers(text: &str) -> std::result::Result<[usize; 2], &'static str> {
    let numbers =
        text.split_once(',').and_then(|(first, second)| Some([first.parse().ok()?, second.parse().ok()?]));
    numbers.ok_or("it takes two call numbers, such as 3,4")
}

pub async fn run(arguments: Arguments) -> Outcome {
    let Arguments { a, b, calls, thread, text, fail_on, common } = arguments;
    let (counting, with_text) = (common.counting().await?, text || !common.json);
    let diff = match calls {
        Some(numbers) => {
            let [before, after] = numbers.map(|number| CallRef { thread: thread.clone(), number });
            open_run(run_at(&a, None)?, &counting).await?.diff(&before, &after, with_text)?
        }
        None => {
            let requests = [file_at(&a)?, file_at(&b.expect("it is required without --calls"))?];
            diff_requests(&requests, &counting, with_text).await?.remove(0)
        }
    };
    print(&diff, common.json, lines)?;
    let trips = fail_on.is_some() && diff.breaks_cache;
    gates(trips.then(|| "the second request breaks the cache of the first".into()))
}

fn lines(diff: &Diff) -> Vec<String> {
    let (kept, lost) = (tokens(diff.kept_tokens, diff.basis), tokens(diff.lost_tokens, diff.basis));
    let (reason, fix) = (printable(&diff.reason), diff.fix.as_ref().map(|fix| wrap(&format!("Fix: {fix}"))));
    if diff.prefix_kept && diff.breaks_cache {
        return [vec![format!("{} {reason}", bold("Cache not read."))], fix.unwrap_or_default()].concat();
    }
    if diff.prefix_kept {
        return vec![format!("{} {reason} {}", bold("Prefix kept."), dim(format!("{kept} tokens")))];
    }
    let verdict = if diff.breaks_cache {
        format!("Prefix broken in {}.", word(diff.tier))
    } else {
        "Cached prefix kept.".into()
    };
    let mut lines = vec![format!("{} {kept} tokens before the change, {lost} from it on.", bold(verdict))];
    lines.extend(wrap(&reason));
    for paragraph in [diff.sides.as_ref().map(side_lines), fix].into_iter().flatten() {
        lines.push(String::new());
        lines.extend(paragraph);
    }
    lines
}

/// The line that differs in each request, with a mark under the first character that does.
fn side_lines([before, after]: &[Side; 2]) -> Vec<String> {
    let visible = |text: &str| -> Vec<char> {
        printable(&text.replace('\n', "↵").replace('\t', "→")).chars().collect()
    };
    let same = visible(&before.same);
    let lead: String = same[same.len().saturating_sub(*WIDTH / 3)..].iter().collect();
    let mark_at = 4 + console::measure_text_width(&lead);
    let line = |sign: char, side: &Side| {
        let room = WIDTH.saturating_sub(mark_at);
        let changed: String = visible(&side.changed).into_iter().take(room).collect();
        let rest: String = visible(&side.rest).into_iter().take(room - changed.chars().count()).collect();
        if lead.is_empty() && changed.is_empty() && rest.is_empty() {
            return format!("  {sign} {}", dim(format!("({})", side.label)));
        }
        format!("  {sign} {lead}{}{rest}", bold(changed))
    };
    vec![line('-', before), line('+', after), format!("{}^", " ".repeat(mark_at))]
}
