//! Builds the recall lab: its page and its worker with Trunk, and the worker that holds Burn.

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::tools::WASM_TARGET;

/// The `dist` of `web/lab/Trunk.toml`.
const LAB: &str = "target/lab";
/// Trunk empties its own folder at each build.
const BOUND_MODEL: &str = "target/lab-model";

/// Without `with_burn`, the lab can only ask endpoints.
pub fn build(sh: &Shell, with_burn: bool) -> Result<()> {
    // Trunk compiles the page and its worker one after the other. Together, each is linked on a core of its own.
    cmd!(sh, "cargo build --package ctxscope-lab --bins --profile wasm --target {WASM_TARGET}").run()?;
    cmd!(sh, "trunk build --config web/lab/Trunk.toml").run()?;
    if with_burn {
        build_model_worker(sh)?;
        for file in sh.read_dir(BOUND_MODEL)? {
            sh.copy_file(file, LAB)?;
        }
    }
    Ok(())
}

pub fn model_worker_build(sh: &Shell) -> Cmd<'_> {
    cmd!(sh, "cargo build --package ctxscope-model --features burn --profile llm --target {WASM_TARGET}")
}

/// Not with Trunk, which would bind these tens of megabytes again at each build.
fn build_model_worker(sh: &Shell) -> Result<()> {
    model_worker_build(sh).run()?;
    let compiled = format!("target/{WASM_TARGET}/llm/lab-model.wasm");
    let modified = |path: &str| sh.current_dir().join(path).metadata().and_then(|file| file.modified()).ok();
    if modified(&format!("{BOUND_MODEL}/lab-model.js")) < modified(&compiled) {
        let options = ["--target=web", "--no-typescript", "--remove-name-section"];
        cmd!(sh, "wasm-bindgen {compiled} {options...} --out-dir {BOUND_MODEL}").run()?;
    }
    Ok(())
}
