//! The tests, the linters and the benchmarks.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{build, lab, tools};

/// They run only in WebAssembly, where the tests in `tests/` check them.
const WEB_CRATES: [&str; 6] =
    ["ctxscope-bridge", "ctxscope-lab", "ctxscope-model", "ctxscope-ui", "ctxscope-wasm", "ctxscope-workers"];
const LONG_CHECKS: [&str; 3] = ["tests/long/verify.js", "tests/long/llama.js", "tests/long/runtimes.js"];
const BENCHMARKS: [&str; 7] =
    ["text-bench", "bench", "requests-bench", "fit-bench", "page-bench", "features-bench", "scale"];

pub fn test(sh: &Shell, arguments: &[String]) -> Result<()> {
    let excluded = WEB_CRATES.map(|name| format!("--exclude={name}"));
    cmd!(sh, "cargo test --workspace {excluded...} --no-default-features").run()?;
    build::all(sh, true)?;
    // In the profile of the build, so that Burn is not compiled again.
    cmd!(sh, "cargo test --release --package ctxscope --test recall").run()?;
    let files = sh.read_dir("tests")?.into_iter().map(|path| path.display().to_string());
    node_tests(sh, &files.filter(|path| path.ends_with(".test.js")).collect::<Vec<_>>(), arguments)
}

pub fn verify(sh: &Shell, arguments: &[String]) -> Result<()> {
    build::all(sh, true)?;
    node_tests(sh, &LONG_CHECKS.map(String::from), arguments)
}

fn node_tests(sh: &Shell, files: &[String], arguments: &[String]) -> Result<()> {
    Ok(cmd!(sh, "node --test --test-concurrency=1 --test-reporter=spec {arguments...} {files...}").run()?)
}

pub fn bench(sh: &Shell) -> Result<()> {
    build::all(sh, true)?;
    for name in BENCHMARKS {
        cmd!(sh, "node tests/long/{name}.js").run()?;
    }
    Ok(())
}

pub fn accuracy(sh: &Shell) -> Result<()> {
    build::all(sh, true)?;
    cmd!(sh, "node tests/long/accuracy.js").run()?;
    Ok(cmd!(sh, "node tests/long/policies.js").run()?)
}

pub fn lint(sh: &Shell) -> Result<()> {
    tools::install_for_site(sh)?;
    tools::install_node_modules(sh)?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets -- -D warnings").run()?;
    // `cargo clippy` would go through all of Burn once more. Run inside a build, clippy uses what that compiles anyway.
    lab::model_worker_build(sh)
        .env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver")
        .env("CLIPPY_ARGS", "-Dwarnings")
        .run()?;
    cmd!(sh, "node node_modules/oxlint/bin/oxlint --deny-warnings").run()?;
    Ok(cmd!(sh, "node node_modules/prettier/bin/prettier.cjs --check index.html js web tests").run()?)
}
