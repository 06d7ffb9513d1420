//! `cargo xtask <task>`: everything that the project does besides compiling Rust.

mod build;
mod data;
mod package;
mod tools;
mod typescript;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask <task>

  serve [ARGS]  build, then serve the viewer; ARGS go to `ctxscope view`
  build         build the site and the package into dist/; --no-model-engine leaves Burn out
  test          run every test
  lint          check formatting, clippy and the JavaScript linter
  verify        run the long checks: real models, large inputs, and every JavaScript runtime
  bench         time the CLI, the package and the page against peers
  accuracy      print the tables of docs/accuracy.md and docs/replay.md
  data          regenerate vocabularies, prices and oracle counts";

fn main() -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?);
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (task, rest) = arguments.split_first().map_or(("", &[][..]), |(task, rest)| (task, rest));
    let after_build = |node_arguments: &[&str]| {
        build::all(&sh, true)?;
        Ok(cmd!(sh, "node {node_arguments...} {rest...}").run()?)
    };
    match task {
        "build" => build::all(&sh, !rest.iter().any(|flag| flag == "--no-model-engine")),
        "serve" => {
            build::all(&sh, true)?;
            // From the user's own folder, so that a relative path means what they typed.
            let cli = sh.current_dir().join("dist/lib/cli/main.js");
            std::process::Command::new("node").arg(cli).arg("view").args(rest).status()?;
            Ok(())
        }
        "test" => {
            cmd!(sh, "cargo test --workspace --exclude xtask --exclude ctxscope-wasm --exclude ctxscope-llm --all-features")
                .run()?;
            let files = test_files(&sh)?;
            after_build(
                &["--test", "--test-concurrency=1", "--test-reporter=spec"]
                    .into_iter()
                    .chain(files.iter().map(String::as_str))
                    .collect::<Vec<_>>(),
            )
        }
        "lint" => lint(&sh),
        "verify" => after_build(&[
            "--test",
            "--test-concurrency=1",
            "--test-reporter=spec",
            "tests/long/verify.js",
            "tests/long/llama.js",
            "tests/long/runtimes.js",
        ]),
        "bench" => {
            build::all(&sh, true)?;
            let scripts =
                ["text-bench", "bench", "totals-bench", "fit-bench", "page-bench", "features-bench", "scale"];
            scripts.iter().try_for_each(|name| Ok(cmd!(sh, "node tests/long/{name}.js").run()?))
        }
        "accuracy" => {
            after_build(&["tests/long/accuracy.js"])?;
            Ok(cmd!(sh, "node tests/long/policies.js").run()?)
        }
        "data" => data::regenerate(&sh),
        _ => bail!(USAGE),
    }
}

fn test_files(sh: &Shell) -> Result<Vec<String>> {
    let paths = sh.read_dir("tests")?.into_iter().map(|path| path.display().to_string());
    Ok(paths.filter(|path| path.ends_with(".test.js")).collect())
}

fn lint(sh: &Shell) -> Result<()> {
    tools::install(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --exclude ctxscope-llm --all-targets --all-features -- -D warnings")
        .run()?;
    // Where it is built, so that Burn's macros and build scripts are compiled once.
    let target = tools::WASM_TARGET;
    cmd!(sh, "cargo clippy --package ctxscope-llm --profile llm --target {target} --target-dir target/wasm/llm -- -D warnings").run()?;
    cmd!(sh, "node node_modules/oxlint/bin/oxlint --deny-warnings").run()?;
    Ok(cmd!(sh, "node node_modules/prettier/bin/prettier.cjs --check crates/wasm/ts web tests").run()?)
}
