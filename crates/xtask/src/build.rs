//! Builds `dist/`, which is both the static site and the package's contents.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

use crate::tools::{self, WASM_TARGET};
use crate::{package, typescript};

const GENERATED: &str = "crates/wasm/ts/generated";

/// Its name, package, features and profile.
type Module = [&'static str; 4];

const ENGINES: [Module; 4] = [
    ["count", "ctxscope-wasm", "", "release"],
    ["engine", "ctxscope-wasm", "full", "release"],
    ["open", "ctxscope-wasm", "open", "release"],
    ["llm", "ctxscope-llm", "", "llm"],
];
const PAGES: [Module; 2] = [["page", "ctxscope-web", "", "release"], ["lab", "ctxscope-lab", "", "release"]];

/// Without `with_burn`, the lab can only ask endpoints.
pub fn all(sh: &Shell, with_burn: bool) -> Result<()> {
    tools::install(sh)?;
    let wanted = if with_burn { &ENGINES[..] } else { &ENGINES[..ENGINES.len() - 1] };
    let mut engines = modules(sh, wanted.iter().chain(&PAGES))?;
    let pages = engines.split_off(wanted.len());
    sh.remove_path("dist")?;
    sh.remove_path(GENERATED)?;

    sh.write_file(Path::new(GENERATED).join("types.ts"), typescript::types())?;
    sh.write_file(Path::new(GENERATED).join("labels.ts"), typescript::labels())?;
    for folder in &engines {
        copy(sh, folder, GENERATED, &["ts"])?;
        copy(sh, folder, "dist/lib/generated", &["js", "ts", "wasm"])?;
    }
    copy(sh, Path::new("crates/tokenize/data"), "dist/lib/generated", &["vocab"])?;
    let project = if with_burn { "tsconfig.json" } else { "tsconfig.no-model-engine.json" };
    cmd!(sh, "node node_modules/typescript/bin/tsc --strict --project {project}").run()?;
    package::embed_assets(sh)?;
    package::write_commonjs(sh)?;
    #[cfg(unix)]
    cmd!(sh, "chmod +x dist/lib/cli/main.js").quiet().run()?;

    pages.iter().try_for_each(|page| copy(sh, page, "dist", &["js", "ts", "wasm"]))?;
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

/// All at once, since linking one uses a single core.
fn modules<'m>(sh: &Shell, wanted: impl Iterator<Item = &'m Module>) -> Result<Vec<PathBuf>> {
    std::thread::scope(|scope| {
        let start = |&each: &Module| {
            let own = sh.clone();
            scope.spawn(move || module(&own, each))
        };
        let builds: Vec<_> = wanted.map(start).collect();
        builds.into_iter().map(|build| build.join().expect("a build does not panic")).collect()
    })
}

/// Returns the folder with a WebAssembly module and its bindings.
fn module(sh: &Shell, [name, package, features, profile]: Module) -> Result<PathBuf> {
    // Three engines are one crate, so each needs a target folder of its own to stay built. The pages share Yew.
    let folder = sh.current_dir().join("target/wasm").join(if name == "lab" { "page" } else { name });
    cmd!(sh, "cargo build --profile {profile} --package {package} --features={features} --target {WASM_TARGET} --target-dir {folder}").run()?;
    let compiled =
        folder.join(WASM_TARGET).join(profile).join(package.replace('-', "_")).with_extension("wasm");
    let bound = folder.join(format!("bound-{name}"));
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let declarations = bound.join(format!("{name}.d.ts"));
    // Binding Burn takes a while.
    if name == "llm" && modified(&declarations) > modified(&compiled) {
        return Ok(bound);
    }
    Bindgen::new()
        .input_path(compiled)
        .out_name(name)
        .web(true)?
        .typescript(true)
        .reset_state_function(package == "ctxscope-wasm")
        .omit_default_module_path(true)
        .remove_name_section(std::env::var_os("KEEP_NAMES").is_none())
        .generate(&bound)?;
    sh.remove_path(bound.join(format!("{name}_bg.wasm.d.ts")))?;
    if package == "ctxscope-wasm" {
        // Every other method refuses an object from before a reset. This one would free it in the new memory.
        let bindings = bound.join(format!("{name}.js"));
        let checked = "    free() {\n        if (this.__wbg_inst !== __wbg_instance_id) return;\n";
        sh.write_file(&bindings, sh.read_file(&bindings)?.replace("    free() {\n", checked))?;
    }
    // The declarations name Symbol.dispose, which a user's compiler target may lack.
    let text = format!("/// <reference lib=\"esnext.disposable\" />\n{}", sh.read_file(&declarations)?);
    sh.write_file(declarations, text)?;
    Ok(bound)
}
