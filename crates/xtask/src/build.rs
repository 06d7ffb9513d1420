//! Builds `dist/`, which is both the static site and the package's contents.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Shell, cmd};

use crate::tools::{self, WASM_TARGET};
use crate::typescript;

const GENERATED: &str = "crates/wasm/ts/generated";

struct Module {
    name: &'static str,
    package: &'static str,
    features: &'static str,
    profile: &'static str,
    optimisation: &'static str,
}

const ENGINE: Module = Module {
    name: "engine",
    package: "ctxscope-wasm",
    features: "",
    profile: "release",
    optimisation: "-O2",
};
const OPEN_ENGINE: Module = Module { name: "open", features: "open", ..ENGINE };
const PAGE: Module =
    Module { name: "page", package: "ctxscope-web", features: "", profile: "page", optimisation: "-Os" };

pub fn all(sh: &Shell) -> Result<()> {
    tools::install(sh)?;
    let [engine, open, page] = [ENGINE, OPEN_ENGINE, PAGE].map(|module| module.build(sh));
    let (engines, page) = ([engine?, open?], page?);
    sh.remove_path("dist")?;
    sh.remove_path(GENERATED)?;

    sh.write_file(Path::new(GENERATED).join("types.ts"), typescript::types())?;
    sh.write_file(Path::new(GENERATED).join("labels.ts"), typescript::labels())?;
    for folder in &engines {
        copy(sh, folder, GENERATED, &["ts"])?;
        copy(sh, folder, "dist/lib/generated", &["js", "ts", "wasm"])?;
    }
    copy(sh, Path::new("crates/tokenize/data"), "dist/lib/generated", &["vocab"])?;
    cmd!(sh, "node node_modules/typescript/bin/tsc --project .").run()?;
    #[cfg(unix)]
    cmd!(sh, "chmod +x dist/lib/cli/main.js").quiet().run()?;

    copy(sh, &page, "dist", &["js", "ts", "wasm"])?;
    copy(sh, Path::new("web/static"), "dist", &["html", "css", "svg"])?;
    Ok(cmd!(sh, "node node_modules/typescript/bin/tsc --project web").run()?)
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

impl Module {
    /// Returns the folder with the module and its bindings. They are made again only if the compiler's output changed.
    fn build(&self, sh: &Shell) -> Result<PathBuf> {
        let Self { name, package, features, profile, optimisation } = *self;
        // The two engines are one crate, so each needs a folder of its own to stay built.
        let folder = sh.current_dir().join("target/wasm").join(name);
        cmd!(sh, "cargo build --quiet --package {package} --features={features} --profile {profile} --target {WASM_TARGET} --target-dir {folder}").run()?;
        let compiled =
            folder.join(WASM_TARGET).join(profile).join(package.replace('-', "_")).with_extension("wasm");

        let mut hasher = DefaultHasher::new();
        (sh.read_binary_file(&compiled)?, optimisation).hash(&mut hasher);
        let (bound, fingerprint) = (folder.join("bound"), hasher.finish().to_string());
        if sh.read_file(bound.join("fingerprint")).ok().as_ref() != Some(&fingerprint) {
            sh.remove_path(&bound)?;
            Bindgen::new()
                .input_path(compiled)
                .out_name(name)
                .web(true)?
                .typescript(true)
                .omit_default_module_path(true)
                .generate(&bound)?;
            sh.remove_path(bound.join(format!("{name}_bg.wasm.d.ts")))?;
            let module = bound.join(format!("{name}_bg.wasm"));
            cmd!(sh, "node node_modules/binaryen/bin/wasm-opt {optimisation} {module} --output {module}")
                .run()?;
            sh.write_file(bound.join("fingerprint"), fingerprint)?;
        }
        Ok(bound)
    }
}
