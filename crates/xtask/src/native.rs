//! Builds the native program, and puts it where the npm package's launcher looks for it.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value, json};
use xshell::{Shell, cmd};

/// The generator of the package's types is built with it, since they share all their dependencies.
pub fn build(sh: &Shell, with_burn: bool) -> Result<()> {
    let features = (!with_burn).then_some("--no-default-features");
    Ok(cmd!(sh, "cargo build --release --package ctxscope --package ctxscope-typescript {features...}")
        .run()?)
}

pub fn built(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../target/release/{name}{EXE_SUFFIX}"))
}

pub fn copy_into_package(sh: &Shell) -> Result<()> {
    let platform = cmd!(sh, "node --print").arg("process.platform + '-' + process.arch").read()?;
    let folder = sh.create_dir(Path::new("dist/native").join(platform))?;
    Ok(sh.copy_file(built("ctxscope"), folder)?)
}

/// For publishing: turns each `dist/native/<platform>` into a package in `target/platforms`, on which the main package
/// then depends. npm installs only the one for the user's machine.
pub fn split_into_packages(sh: &Shell) -> Result<()> {
    let mut main: Value = serde_json::from_str(&sh.read_file("package.json")?)?;
    let mut dependencies = Map::new();
    sh.remove_path("target/platforms")?;
    for folder in sh.read_dir("dist/native")? {
        let platform = folder.file_name().unwrap_or_default().to_string_lossy();
        let (os, cpu) = platform.split_once('-').unwrap_or_default();
        let name = format!("@ctxscope/{platform}");
        let manifest = json!({
            "name": name,
            "version": main["version"],
            "description": format!("The ctxscope program for {platform}"),
            "license": main["license"],
            "repository": main["repository"],
            "os": [os],
            "cpu": [cpu],
            "preferUnplugged": true,
        });
        let package = sh.create_dir(Path::new("target/platforms").join(&*platform))?;
        sh.write_file(package.join("package.json"), format!("{manifest:#}\n"))?;
        for file in sh.read_dir(&folder)?.into_iter().chain(["LICENSE".into(), "NOTICE".into()]) {
            sh.copy_file(file, &package)?;
        }
        dependencies.insert(name, main["version"].clone());
    }
    main["optionalDependencies"] = dependencies.into();
    sh.write_file("package.json", format!("{main:#}\n"))?;
    Ok(sh.remove_path("dist/native")?)
}
