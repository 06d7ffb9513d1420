//! Installs what a build needs, or says how to.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
const TRUNK_VERSION: &str = "0.21.14";

/// A tool that is missing goes into `target/tools`, which is put on the shell's `PATH`.
pub fn install_for_site(sh: &Shell) -> Result<()> {
    let libraries = cmd!(sh, "rustc --print target-libdir --target {WASM_TARGET}").read()?;
    if !Path::new(&libraries).exists() {
        cmd!(sh, "rustup target add {WASM_TARGET}").run().context("install Rust's WebAssembly target")?;
    }
    let folder = sh.current_dir().join("target/tools");
    put_on_path(sh, [folder.join("bin"), folder.join("conda/bin")])?;
    if version_of(sh, "trunk").is_none() {
        install_trunk(sh, &folder).context("install Trunk")?;
    }
    // Trunk would download it from GitHub, which a machine with only a mirror of the registry cannot reach.
    let version = locked_version(sh, "wasm-bindgen")?;
    if version_of(sh, "wasm-bindgen").as_ref() != Some(&version) {
        // Unoptimised, it is built several times sooner, and takes a few seconds more for each module.
        cmd!(sh, "cargo install wasm-bindgen-cli --version {version} --locked --debug --bin wasm-bindgen --root {folder}")
            .run()
            .context("install wasm-bindgen")?;
    }
    Ok(())
}

pub fn install_node_modules(sh: &Shell) -> Result<()> {
    cmd!(sh, "node --version").read().context("install Node 20.16 or later")?;
    let modified = |path: &str| sh.current_dir().join(path).metadata().and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        cmd!(sh, "{npm} ci --ignore-scripts --no-audit --no-fund").run()?;
    }
    Ok(())
}

/// conda-forge has it ready built, which saves many minutes.
fn install_trunk(sh: &Shell, folder: &Path) -> Result<()> {
    let prefix = folder.join("conda");
    let from_conda = cmd!(
        sh,
        "micromamba create --yes --prefix {prefix} --override-channels --channel conda-forge trunk={TRUNK_VERSION}"
    );
    if version_of(sh, "micromamba").is_some() && from_conda.run().is_ok() && version_of(sh, "trunk").is_some()
    {
        return Ok(());
    }
    Ok(cmd!(sh, "cargo install trunk --version {TRUNK_VERSION} --locked --root {folder}").run()?)
}

fn put_on_path(sh: &Shell, folders: [PathBuf; 2]) -> Result<()> {
    let path = sh.var_os("PATH").unwrap_or_default();
    sh.set_var("PATH", env::join_paths(folders.into_iter().chain(env::split_paths(&path)))?);
    Ok(())
}

/// None if the program is not installed.
fn version_of(sh: &Shell, program: &str) -> Option<String> {
    let answer = cmd!(sh, "{program} --version").ignore_stderr().read().ok()?;
    answer.trim_start_matches(program).split_whitespace().next().map(str::to_owned)
}

fn locked_version(sh: &Shell, package: &str) -> Result<String> {
    let lock = sh.read_file("Cargo.lock")?;
    let name = format!("name = \"{package}\"");
    let line = lock.lines().skip_while(|line| *line != name).nth(1);
    let version = line.and_then(|line| line.split('"').nth(1));
    Ok(version.with_context(|| format!("Cargo.lock does not name {package}"))?.to_owned())
}
