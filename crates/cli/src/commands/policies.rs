//! `ctxscope policies`

use ctxscope_budget::Policy;

use crate::outcome::{Outcome, print_json, print_lines};
use crate::terminal::{bold, wrap};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print each preset's stages, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    if arguments.json {
        return print_json(&Policy::presets_by_name());
    }
    let lines = |preset: &Policy| {
        [
            vec![bold(preset.name.as_deref().unwrap_or_default())],
            wrap(preset.description.as_deref().unwrap_or_default()),
        ]
        .concat()
    };
    print_lines(&Policy::presets().iter().flat_map(lines).collect::<Vec<_>>())
}
