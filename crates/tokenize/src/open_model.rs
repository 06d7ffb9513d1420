//! What is asked of an open model, and the files that it is made from.

use ctxscope_core::{Error, ErrorCode, Result};
use serde_json::Value;

/// A model's own tokenizer and chat template.
pub trait OpenModel: Send + Sync {
    fn count_text(&self, text: &str) -> Result<usize>;

    /// The tokens of a rendered prompt, with `answer` as the start of the reply.
    fn encode_prompt(&self, messages: &[Value], tools: &[Value], answer: &str) -> Result<Vec<u32>>;

    /// Without special tokens.
    fn decode(&self, tokens: &[u32]) -> Result<String>;

    fn token(&self, text: &str) -> Option<u32>;
}

/// The files that an open model's tokenizer is made from. Only the first is required.
pub const TOKENIZER_FILES: [&str; 3] = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];

/// The contents of [`TOKENIZER_FILES`]. The viewer saves them in this form.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct TokenizerFiles {
    #[serde(rename = "tokenizer.json")]
    pub tokenizer: String,
    #[serde(rename = "tokenizer_config.json", default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// It wins over a template in the configuration.
    #[serde(rename = "chat_template.jinja", default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
}

impl TokenizerFiles {
    /// `text` gives the contents of the named file, if there is one.
    pub fn read(text: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        let [tokenizer, config, template] = TOKENIZER_FILES.map(text);
        let missing = || Error::new(ErrorCode::Tokenizer, "There is no tokenizer.json.");
        Ok(Self { tokenizer: tokenizer?.ok_or_else(missing)?, config: config?, template: template? })
    }
}

/// Such as `Qwen/Qwen2.5-0.5B-Instruct`.
pub fn is_hub_id(name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_part =
        |part: &str| part.starts_with(is_word) && part.chars().all(|c| is_word(c) || ".-".contains(c));
    name.split_once('/').is_some_and(|(publisher, model)| is_part(publisher) && is_part(model))
}
