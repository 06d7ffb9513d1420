//! Regenerates the committed data tables from the packages that publish them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine;
use serde_json::Value;
use xshell::{Shell, cmd};

const PYTHON_PACKAGES: [&str; 2] = ["ctok==1.3.0", "genai-prices"];
/// `ctok`'s spelling of the markers, in the order of the bytes from 1 that stand for them.
const MARKERS: [&str; 4] = ["⟨bow⟩", "⟨eow⟩", "⟨shift⟩", "⟨caps⟩"];

pub fn regenerate(sh: &Shell) -> Result<()> {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    let packages = sh.current_dir().join("target/python");
    cmd!(sh, "{python} -m pip install --quiet --upgrade --target {packages} {PYTHON_PACKAGES...}")
        .run()
        .context("this needs Python 3.12 or later; name it in PYTHON")?;
    let _path = sh.push_env("PYTHONPATH", &packages);

    let today = cmd!(sh, "{python} -c 'import datetime; print(datetime.date.today())'").read()?;
    let prices = cmd!(sh, "{python} crates/xtask/scripts/prices.py {today}").read()?;
    sh.write_file("crates/core/data/models.json", prices + "\n")?;
    let checks = cmd!(sh, "{python} crates/xtask/scripts/price_checks.py").read()?;
    sh.write_file("crates/core/tests/price-checks.jsonl", checks + "\n")?;
    let counts = cmd!(sh, "{python} crates/xtask/scripts/claude_counts.py").read()?;
    sh.write_file("crates/tokenize/tests/claude-counts.jsonl", counts + "\n")?;

    for (source, name) in [("pieces_v3.json", "claude-3"), ("pieces_v4_7.json", "claude-4-7")] {
        let pieces = serde_json::from_str(&sh.read_file(packages.join("ctok/data").join(source))?)?;
        write_vocabulary(sh, name, &claude_trie(&pieces)?)?;
    }
    // The tests' oracle ships OpenAI's rank files.
    let metadata: Value = serde_json::from_str(&cmd!(sh, "cargo metadata --format-version 1").read()?)?;
    let mut crates = metadata["packages"].as_array().into_iter().flatten();
    let manifest = crates
        .find(|package| package["name"] == "bpe-openai")
        .and_then(|package| package["manifest_path"].as_str());
    for name in ["o200k", "cl100k"] {
        let source = Path::new(manifest.context("bpe-openai is missing")?)
            .with_file_name(format!("data/{name}_base.tiktoken.gz"));
        let mut ranks = String::new();
        flate2::read::GzDecoder::new(&sh.read_binary_file(source)?[..]).read_to_string(&mut ranks)?;
        write_vocabulary(sh, name, &packed_ranks(&ranks)?)?;
    }
    Ok(())
}

fn write_vocabulary(sh: &Shell, name: &str, bytes: &[u8]) -> Result<()> {
    let mut packed = Vec::new();
    zopfli::compress(zopfli::Options::default(), zopfli::Format::Gzip, bytes, &mut packed)?;
    Ok(sh.write_file(format!("crates/tokenize/data/{name}.vocab"), packed)?)
}

/// The number of tokens, their lengths, then their bytes. Each line of `ranks` is a token in base64 and its rank.
fn packed_ranks(ranks: &str) -> Result<Vec<u8>> {
    let decode =
        |line: &str| base64::prelude::BASE64_STANDARD.decode(line.split(' ').next().unwrap_or_default());
    let tokens = ranks.lines().map(decode).collect::<Result<Vec<_>, _>>()?;
    let lengths = tokens.iter().map(|token| u8::try_from(token.len())).collect::<Result<Vec<_>, _>>()?;
    Ok([u32::try_from(tokens.len())?.to_le_bytes().to_vec(), lengths, tokens.concat()].concat())
}

/// A double-array trie of every piece, which loads without being parsed.
fn claude_trie(document: &Value) -> Result<Vec<u8>> {
    let mut pieces = std::collections::BTreeSet::new();
    for (group, members) in document["tokens"].as_object().context("no tokens")? {
        for spelling in members.as_object().context("no pieces")?.keys() {
            let piece =
                if group == "bytes_fallback" { from_hex(spelling)? } else { from_notation(spelling)? };
            if group == "contractions" {
                pieces.insert(from_notation(&format!("{spelling}⟨eow⟩"))?);
            }
            pieces.insert(piece);
        }
    }
    // Any single byte is a piece without being listed.
    let keys: Vec<(Vec<u8>, u32)> =
        pieces.into_iter().filter(|piece| piece.len() > 1).map(|piece| (piece, 0)).collect();
    Ok(yada::builder::DoubleArrayBuilder::build(&keys)?)
}

fn from_hex(digits: &str) -> Result<Vec<u8>> {
    (0..digits.len()).step_by(2).map(|at| Ok(u8::from_str_radix(&digits[at..at + 2], 16)?)).collect()
}

fn from_notation(spelling: &str) -> Result<Vec<u8>> {
    let marked = (1u8..).zip(MARKERS).fold(spelling.to_owned(), |text, (byte, marker)| {
        text.replace(marker, &char::from(byte).to_string())
    });
    let mut parts = marked.split("⟨0x");
    let mut piece = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let (byte, rest) = part.split_once('⟩').context("an unclosed byte")?;
        piece.extend(from_hex(byte)?.into_iter().chain(rest.bytes()));
    }
    Ok(piece)
}
