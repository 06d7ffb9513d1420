//! Options that several commands share.

use std::path::Path;

use clap::Args;
use ctxscope_core::numbers::parse_tokens;
use ctxscope_core::{Config, Error, Result};
use ctxscope_tokenize::Counting;
use serde_json::{Map, Value, json};

use crate::input::json_at;
use crate::tokenizers;

#[derive(Args)]
#[command(next_help_heading = "Counting and output")]
pub struct Common {
    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Count as this model, in place of the one that the input names
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// An open model's folder or Hugging Face ID, for exact counts
    #[arg(long, value_name = "SOURCE")]
    tokenizer: Option<String>,

    /// Whose cache to simulate, such as vllm or llama.cpp
    #[arg(long, value_name = "NAME")]
    cache: Option<String>,

    /// Your own prices and cache rules
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,
}

impl Common {
    pub fn config(&self) -> Result<Config> {
        let mut file = self.config.as_deref().map_or(Ok(json!({})), json_at)?;
        if let (Some(name), Some(file)) = (&self.cache, file.as_object_mut()) {
            let mut rules = file.get("cache").and_then(Value::as_object).cloned().unwrap_or_default();
            rules.insert("like".into(), json!(name));
            file.insert("cache".into(), rules.into());
        }
        Config::parse(&file.to_string())
    }

    pub async fn counting(&self) -> Result<Counting> {
        let config = self.config()?;
        let open = match (&self.tokenizer, &self.model) {
            (Some(source), _) => Some(tokenizers::load(source).await?),
            (None, Some(model)) => tokenizers::load_if_open(model).await?,
            (None, None) => None,
        };
        Ok(Counting { model: self.model.clone(), open, config })
    }
}

#[derive(Args)]
pub struct Budget {
    /// Input tokens, such as 60k; the preset split-60k; or slots, as JSON or a file
    #[arg(long, value_name = "TOKENS")]
    budget: Option<String>,

    /// A preset's name, a JSON file, or JSON. It can be repeated
    #[arg(long)]
    pub policy: Vec<String>,

    /// Keep every block that holds this text. It can be repeated
    #[arg(long, value_name = "TEXT")]
    pin: Vec<String>,

    /// Keep this many of the latest steps
    #[arg(long, value_name = "N", value_parser = whole_number)]
    keep_steps: Option<u32>,

    /// Tools that are safe to call again
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    repeatable: Vec<String>,

    /// The agent's tool for reading offloaded results
    #[arg(long, value_name = "NAME")]
    pub fetch_tool: Option<String>,
}

impl Budget {
    /// Those of a window's options that were given, as a program would write them.
    pub fn window_options(&self) -> Result<Map<String, Value>> {
        let if_any = |list: &[String]| (!list.is_empty()).then(|| json!(list));
        let options = [
            ("budget", self.budget.as_deref().map(|text| value_of("--budget", text)).transpose()?),
            ("keep", Some(json!({"steps": self.keep_steps, "containing": if_any(&self.pin)}))),
            ("repeatable", if_any(&self.repeatable)),
            ("fetchTool", self.fetch_tool.as_deref().map(Value::from)),
        ];
        Ok(options.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
    }
}

/// None if no `--policy` was given. Names may also be listed with commas.
pub fn policies(texts: &[String]) -> Result<Option<Value>> {
    let mut policies = Vec::new();
    for text in texts {
        if text.chars().all(|c| c.is_ascii_alphanumeric() || "_,-".contains(c)) {
            policies.extend(text.split(',').map(Value::from));
        } else {
            policies.push(value_of("--policy", text)?);
        }
    }
    Ok((!policies.is_empty()).then(|| policies.into()))
}

/// JSON, a file of it, or else a name for the engine to look up.
fn value_of(option: &str, text: &str) -> Result<Value> {
    if text.trim_start().starts_with(['[', '{']) {
        return serde_json::from_str(text)
            .map_err(|_| Error::bad_input(format!("{option} is not valid JSON.")));
    }
    let is_path = text.ends_with(".json") || text.contains(['/', '\\']);
    if is_path && Path::new(text).exists() { json_at(text) } else { Ok(text.into()) }
}

/// Takes `200000`, `200,000` and `200k`.
pub fn whole_number(text: &str) -> std::result::Result<u32, &'static str> {
    parse_tokens(text).ok_or("it must be a whole number")
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum BreakGate {
    CacheBreak,
}
