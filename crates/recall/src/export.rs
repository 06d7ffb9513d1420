//! A run as a table.

use ctxscope_core::numbers::word;
use ctxscope_report::cell_text;

use crate::run::{Answered, Run};

pub const CSV_HEADER: &str = "version,started,experiment,model,revision,device,precision,primed,series,condition,trial,promptTokens,expected,answer,outcome,distance,seconds";

impl Run {
    /// One row for each trial.
    pub fn csv(&self) -> String {
        let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        let header = CSV_HEADER.split(',').map(str::to_owned).collect();
        for row in [header].into_iter().chain(self.results.iter().map(|result| self.row(result))) {
            csv.write_record(row).expect("the rows are of one length");
        }
        String::from_utf8_lossy(&csv.into_inner().expect("it is in memory")).into_owned()
    }

    fn row(&self, result: &Answered) -> Vec<String> {
        let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
        let (model, condition) = (&self.model, &self.conditions[result.condition]);
        vec![
            self.version.to_string(),
            cell_text(&self.started),
            cell_text(&self.title),
            cell_text(&model.id),
            cell_text(model.revision.as_deref().unwrap_or_default()),
            cell_text(&model.device),
            cell_text(model.precision.as_deref().unwrap_or_default()),
            self.is_primed.to_string(),
            cell_text(&condition.series),
            cell_text(&condition.label),
            result.trial.to_string(),
            number(result.prompt_tokens.map(|tokens| tokens as i64)),
            cell_text(&result.expected),
            cell_text(&result.answer),
            word(result.outcome),
            number(result.neighbour.as_ref().and_then(|neighbour| neighbour.distance)),
            format!("{:.3}", result.seconds),
        ]
    }
}
