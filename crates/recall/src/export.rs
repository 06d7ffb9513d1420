//! A run as a table.

use ctxscope_core::report::csv_text as text;

use crate::Run;

const HEADER: &str = "version,started,experiment,model,revision,device,precision,primed,series,condition,trial,promptTokens,expected,answer,outcome,distance,seconds";

impl Run {
    /// One row for each trial.
    pub fn csv(&self) -> String {
        let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
        let model = &self.model;
        let shared = [
            Some(&self.started),
            Some(&self.title),
            Some(&model.id),
            model.revision.as_ref(),
            Some(&model.device),
            model.precision.as_ref(),
        ];
        let shared = shared.map(|cell| text(cell.map_or("", String::as_str))).join(",");
        let mut csv = format!("{HEADER}\r\n");
        for result in &self.results {
            let condition = &self.conditions[result.condition];
            let cells = [
                self.version.to_string(),
                shared.clone(),
                self.is_primed.to_string(),
                text(&condition.series),
                text(&condition.label),
                result.trial.to_string(),
                number(result.prompt_tokens.map(|tokens| tokens as i64)),
                text(&result.expected),
                text(&result.answer),
                serde_json::json!(result.outcome).to_string(),
                number(result.neighbour.as_ref().and_then(|neighbour| neighbour.distance)),
                format!("{:.3}", result.seconds),
            ];
            csv.extend([cells.join(","), "\r\n".into()]);
        }
        csv
    }
}
