//! Builds `dist/`, which is both the static site and the package's contents.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{modules, native, package, site, tools};

const GENERATED: &str = "js/generated";

/// Without `with_burn`, the lab and `ctxscope recall` can only ask endpoints.
pub fn all(sh: &Shell, with_burn: bool) -> Result<()> {
    tools::install_for_site(sh)?;
    tools::install_node_modules(sh)?;
    sh.remove_path("dist")?;
    // Side by side, since each has long stretches on a single core.
    let own_shell = sh.clone();
    let program = std::thread::spawn(move || native::build(&own_shell, with_burn));
    let web = modules::all(sh).and_then(|()| site::build(sh, with_burn));
    program.join().expect("a build does not panic")?;
    web?;
    library(sh)?;
    native::copy_into_package(sh)
}

/// From the modules and the native programs as they were last built.
fn library(sh: &Shell) -> Result<()> {
    sh.remove_path(GENERATED)?;
    let generator = native::built("ctxscope-typescript");
    sh.write_file(Path::new(GENERATED).join("types.ts"), cmd!(sh, "{generator}").read()?)?;
    for folder in modules::FOLDERS {
        copy(sh, folder, GENERATED, &["ts"])?;
        copy(sh, folder, "dist/lib/generated", &["js", "ts", "wasm"])?;
    }
    copy(sh, "crates/tokenize/data", "dist/lib/generated", &["vocab"])?;
    cmd!(sh, "node node_modules/typescript/bin/tsc --strict").run()?;
    package::embed_assets(sh)?;
    package::write_commonjs(sh)?;
    #[cfg(unix)]
    cmd!(sh, "chmod +x dist/lib/cli/main.js").quiet().run()?;
    Ok(())
}

fn copy(sh: &Shell, from: &str, to: &str, extensions: &[&str]) -> Result<()> {
    sh.create_dir(to)?;
    for file in sh.read_dir(from)? {
        if file.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted)) {
            sh.copy_file(file, to)?;
        }
    }
    Ok(())
}
