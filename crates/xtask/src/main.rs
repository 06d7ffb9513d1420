//! `cargo xtask <task>`: everything that the project does besides compiling Rust.

mod build;
mod checks;
mod data;
mod lab;
mod modules;
mod native;
mod package;
mod serve;
mod site;
mod tools;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::Shell;

const USAGE: &str = "usage: cargo xtask <task>

  serve [PATH]  build and serve the viewer, and then the lab; it takes --port and --no-open
  build         build the site, the package and the CLI into dist/; --no-model-engine leaves Burn out
  test          run every test
  lint          check formatting, clippy and the JavaScript linter
  verify        run the long checks: real models, large inputs, and every JavaScript runtime
  bench         time the CLI, the package and the page against peers
  accuracy      print the tables of docs/accuracy.md and docs/replay.md
  data          regenerate vocabularies, prices and oracle counts
  platforms     for publishing: move each program in dist/native into a package of its own";

fn main() -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?);
    let mut arguments = std::env::args().skip(1);
    let task = arguments.next().unwrap_or_default();
    let rest: Vec<String> = arguments.collect();
    match &*task {
        "serve" => serve::serve(&sh, &rest),
        "build" => build::all(&sh, !rest.iter().any(|flag| flag == "--no-model-engine")),
        "test" => checks::test(&sh, &rest),
        "lint" => checks::lint(&sh),
        "verify" => checks::verify(&sh, &rest),
        "bench" => checks::bench(&sh),
        "accuracy" => checks::accuracy(&sh),
        "data" => data::regenerate(&sh),
        "platforms" => native::split_into_packages(&sh),
        _ => bail!(USAGE),
    }
}
