//! Builds the package's WebAssembly modules, with their bindings.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::tools::WASM_TARGET;

/// The pages use the tokenizer too, so it has a folder that they can copy whole.
const TOKENIZER_FOLDER: &str = "target/modules";
const ENGINES_FOLDER: &str = "target/engines";
pub const FOLDERS: [&str; 2] = [TOKENIZER_FOLDER, ENGINES_FOLDER];

pub fn all(sh: &Shell) -> Result<()> {
    compile(sh, &["--bins"])?;
    bind(sh, "count", ENGINES_FOLDER)?;
    bind(sh, "engine", ENGINES_FOLDER)?;
    bind(sh, "tokenizer", TOKENIZER_FOLDER)
}

pub fn tokenizer(sh: &Shell) -> Result<()> {
    compile(sh, &["--bin", "tokenizer"])?;
    bind(sh, "tokenizer", TOKENIZER_FOLDER)
}

fn compile(sh: &Shell, targets: &[&str]) -> Result<()> {
    Ok(cmd!(sh, "cargo build --profile wasm --target {WASM_TARGET} --package ctxscope-wasm {targets...}")
        .run()?)
}

fn bind(sh: &Shell, name: &str, folder: &str) -> Result<()> {
    let compiled = format!("target/{WASM_TARGET}/wasm/{name}.wasm");
    let strip = std::env::var_os("KEEP_NAMES").is_none().then_some("--remove-name-section");
    let options = ["--target=web", "--omit-default-module-path", "--experimental-reset-state-function"];
    cmd!(sh, "wasm-bindgen {compiled} {options...} {strip...} --out-dir {folder}").quiet().run()?;
    let file = |ending: &str| Path::new(folder).join(format!("{name}{ending}"));
    sh.remove_path(file("_bg.wasm.d.ts"))?;

    // Every other method refuses an object from before a reset. This one would free it in the new memory.
    let bindings = sh.read_file(file(".js"))?;
    let free = "    free() {\n";
    ensure!(bindings.contains(free), "wasm-bindgen has changed how it writes free()");
    let checked = format!("{free}        if (this.__wbg_inst !== __wbg_instance_id) return;\n");
    sh.write_file(file(".js"), bindings.replace(free, &checked))?;

    // The declarations name Symbol.dispose, which a user's compiler target may lack.
    let declarations = sh.read_file(file(".d.ts"))?;
    Ok(sh.write_file(file(".d.ts"), format!("/// <reference lib=\"esnext.disposable\" />\n{declarations}"))?)
}
