//! What the package needs besides the library: its assets as modules for bundlers, and entry points for `require`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use xshell::Shell;

const ENTRY_POINTS: [&str; 4] = ["index", "adapters/fetch", "adapters/ai-sdk", "adapters/langchain"];

/// See `assets.ts`.
pub fn embed_assets(sh: &Shell) -> Result<()> {
    let (mut for_bundlers, mut for_workerd) = (String::new(), String::new());
    for path in sh.read_dir("dist/lib/generated")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_vocabulary = name.ends_with(".vocab");
        if !is_vocabulary && !name.ends_with(".wasm") {
            continue;
        }
        let mut bytes = sh.read_binary_file(&path)?;
        if !is_vocabulary {
            let mut packed = GzEncoder::new(Vec::new(), Compression::best());
            packed.write_all(&bytes)?;
            bytes = packed.finish()?;
        }
        // Some bundlers take any name with `.wasm` in it for WebAssembly.
        let module = name.replace('.', "-") + ".js";
        sh.write_file(
            format!("dist/lib/embedded/{module}"),
            format!("export default \"{}\";\n", BASE64_STANDARD.encode(bytes)),
        )?;
        let entry = format!("  \"{name}\": () => import(\"./{module}\"),\n");
        for_workerd += if is_vocabulary { &entry } else { "" };
        for_bundlers += &entry;
    }
    sh.write_file("dist/lib/embedded/index.js", format!("export const assets = {{\n{for_bundlers}}};\n"))?;
    // A Worker is one upload of limited size, so it gets one engine.
    let engine = "import engine from \"../generated/engine_bg.wasm\";\n";
    let entry = "  \"engine_bg.wasm\": async () => ({ default: engine }),\n";
    Ok(sh.write_file(
        "dist/lib/embedded/workerd.js",
        format!("{engine}export const assets = {{\n{entry}{for_workerd}}};\n"),
    )?)
}

/// Node can `require` the modules themselves, but TypeScript wants declarations that are CommonJS.
pub fn write_commonjs(sh: &Shell) -> Result<()> {
    copy_declarations(sh, Path::new("dist/lib"), Path::new("dist/cjs"))?;
    sh.write_file("dist/cjs/package.json", "{ \"type\": \"commonjs\" }\n")?;
    for entry in ENTRY_POINTS {
        let up = "../".repeat(entry.split('/').count());
        sh.write_file(
            format!("dist/cjs/{entry}.js"),
            format!("module.exports = require(\"{up}lib/{entry}.js\");\n"),
        )?;
    }
    Ok(())
}

fn copy_declarations(sh: &Shell, from: &Path, to: &Path) -> Result<()> {
    for path in sh.read_dir(from)? {
        let name = path.file_name().unwrap_or_default();
        if path.is_dir() && name != "cli" {
            copy_declarations(sh, &path, &to.join(name))?;
        } else if name.to_string_lossy().ends_with(".d.ts") {
            sh.write_file(to.join(name), sh.read_file(&path)?)?;
        }
    }
    Ok(())
}
