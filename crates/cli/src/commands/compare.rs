//! `ctxscope compare`

use ctxscope_core::Result;
use ctxscope_report::{Comparison, RunRow};

use crate::input::{open_run, run_at};
use crate::options::Common;
use crate::outcome::{Outcome, print};
use crate::terminal::Column::{Left, Right};
use crate::terminal::{blank, bold, dim, printable, row, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's log
    a: String,

    /// The log of the run to set beside it
    b: String,

    #[command(flatten)]
    common: Common,
}

pub async fn run(Arguments { a, b, common }: Arguments) -> Outcome {
    let counting = common.counting().await?;
    let row_of = async |index: usize, path: String| -> Result<RunRow> {
        Ok(open_run(run_at(&path, None)?, &counting).await?.survey(index, path)?.row)
    };
    print(&Comparison::new([row_of(0, a).await?, row_of(1, b).await?]), common.json, lines)
}

fn lines(Comparison { runs, figures }: &Comparison) -> Vec<String> {
    let title = |(letter, run): (&str, &RunRow)| {
        let facts: Vec<&str> = [&run.format].into_iter().chain(&run.model).map(String::as_str).collect();
        format!("{}  {}  {}", bold(letter), printable(&run.name), dim(facts.join(" · ")))
    };
    let mut rows = vec![row!["", bold("A"), bold("B")]];
    rows.extend(
        figures
            .iter()
            .map(|figure| row![figure.label, figure.texts[0], figure.texts[1], dim(&figure.change)]),
    );
    [
        ["A", "B"].into_iter().zip(runs).map(title).collect(),
        blank(),
        table(rows, &[Left, Right, Right, Right]),
    ]
    .concat()
}
