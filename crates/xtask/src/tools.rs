//! Installs what a build needs, or says how to.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";

pub fn install(sh: &Shell) -> Result<()> {
    let libraries = cmd!(sh, "rustc --print target-libdir --target {WASM_TARGET}").read()?;
    if !Path::new(&libraries).exists() {
        cmd!(sh, "rustup target add {WASM_TARGET}").run().context("install Rust's WebAssembly target")?;
    }
    cmd!(sh, "node --version").read().context("install Node 20.16 or later")?;
    let modified = |path: &str| sh.current_dir().join(path).metadata().and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        cmd!(sh, "{npm} ci --ignore-scripts --no-audit --no-fund").run()?;
    }
    Ok(())
}
