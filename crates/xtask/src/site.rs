//! Builds the static site: the viewer, the lab, and the module for open models' tokenizers.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::tools::{self, WASM_TARGET};
use crate::{lab, modules};

/// The `dist` of `Trunk.toml`.
pub const SITE: &str = "target/site";

/// Copies all of it into `dist/`. Without `with_burn`, the lab can only ask endpoints.
pub fn build(sh: &Shell, with_burn: bool) -> Result<()> {
    build_viewer(sh)?;
    add_tokenizer(sh)?;
    add_lab(sh, with_burn)?;
    copy_folder(sh, Path::new(SITE), Path::new("dist"))
}

pub fn build_viewer(sh: &Shell) -> Result<()> {
    compile_viewer(sh)?;
    Ok(cmd!(sh, "trunk build").run()?)
}

/// Trunk compiles the page and its worker one after the other. Together, each is linked on a core of its own.
pub fn compile_viewer(sh: &Shell) -> Result<()> {
    tools::install_for_site(sh)?;
    Ok(cmd!(sh, "cargo build --package ctxscope-web --bins --profile wasm --target {WASM_TARGET}").run()?)
}

pub fn add_tokenizer(sh: &Shell) -> Result<()> {
    modules::tokenizer(sh)?;
    copy_folder(sh, Path::new("target/modules"), &Path::new(SITE).join("lib/generated"))
}

pub fn add_lab(sh: &Shell, with_burn: bool) -> Result<()> {
    lab::build(sh, with_burn)?;
    copy_folder(sh, Path::new("target/lab"), Path::new(SITE))
}

/// Adds to what `to` holds.
fn copy_folder(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    sh.create_dir(to)?;
    for entry in sh.read_dir(from)? {
        match entry.file_name() {
            Some(name) if entry.is_dir() => copy_folder(sh, &entry, &to.join(name))?,
            _ => sh.copy_file(&entry, to)?,
        }
    }
    Ok(())
}
