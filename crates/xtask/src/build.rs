//! Builds `dist/`, which is both the static site and the package's contents.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

use crate::tools::{self, WASM_TARGET};
use crate::typescript;

const GENERATED: &str = "crates/wasm/ts/generated";

pub fn all(sh: &Shell) -> Result<()> {
    tools::install(sh)?;
    let engines = [module(sh, "engine", "ctxscope-wasm", "")?, module(sh, "open", "ctxscope-wasm", "open")?];
    let page = module(sh, "page", "ctxscope-web", "")?;
    sh.remove_path("dist")?;
    sh.remove_path(GENERATED)?;

    sh.write_file(Path::new(GENERATED).join("types.ts"), typescript::types())?;
    sh.write_file(Path::new(GENERATED).join("labels.ts"), typescript::labels())?;
    for folder in &engines {
        copy(sh, folder, GENERATED, &["ts"])?;
        copy(sh, folder, "dist/lib/generated", &["js", "ts", "wasm"])?;
    }
    copy(sh, Path::new("crates/tokenize/data"), "dist/lib/generated", &["vocab"])?;
    cmd!(sh, "node node_modules/typescript/bin/tsc --strict --project .").run()?;
    #[cfg(unix)]
    cmd!(sh, "chmod +x dist/lib/cli/main.js").quiet().run()?;

    copy(sh, &page, "dist", &["js", "ts", "wasm"])?;
    copy(sh, Path::new("web/static"), "dist", &["html", "css", "svg"])?;
    Ok(cmd!(sh, "node node_modules/typescript/bin/tsc --strict --project web").run()?)
}

fn copy(sh: &Shell, from: &Path, to: &str, extensions: &[&str]) -> Result<()> {
    sh.create_dir(to)?;
    for file in sh.read_dir(from)? {
        if file.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted)) {
            sh.copy_file(file, to)?;
        }
    }
    Ok(())
}

/// Returns the folder with a WebAssembly module and its bindings.
fn module(sh: &Shell, name: &str, package: &str, features: &str) -> Result<PathBuf> {
    // The two engines are one crate, so each needs a target folder of its own to stay built.
    let folder = sh.current_dir().join("target/wasm").join(name);
    cmd!(sh, "cargo build --release --package {package} --features={features} --target {WASM_TARGET} --target-dir {folder}").run()?;
    let compiled =
        folder.join(WASM_TARGET).join("release").join(package.replace('-', "_")).with_extension("wasm");
    let bound = folder.join("bound");
    Bindgen::new()
        .input_path(compiled)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(std::env::var_os("KEEP_NAMES").is_none())
        .generate(&bound)?;
    sh.remove_path(bound.join(format!("{name}_bg.wasm.d.ts")))?;
    // The declarations name Symbol.dispose, which a user's compiler target may lack.
    let declarations = bound.join(format!("{name}.d.ts"));
    let text = format!("/// <reference lib=\"esnext.disposable\" />\n{}", sh.read_file(&declarations)?);
    sh.write_file(declarations, text)?;
    Ok(bound)
}
