//! An open model's own tokenizer and chat template, from the files that Hugging Face keeps for it.

mod template;

use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_tokenize::{OpenModel, TokenizerFiles};
use serde_json::Value;
use tokenizers::{DecodeOptions, EncodeOptions, Override, Tokenizer};

use template::ChatTemplate;

pub struct HubModel {
    tokenizer: Tokenizer,
    options: EncodeOptions,
    /// A base model has none, and can still count text.
    template: Option<ChatTemplate>,
}

fn failure(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorCode::Tokenizer,
        format!("{what}: {}", ctxscope_core::mask::mask_start(&cause.to_string(), 400).0),
    )
}

impl HubModel {
    /// `now` is the local time in ISO 8601, which some templates print.
    pub fn new(files: &TokenizerFiles, now: &str) -> Result<Self> {
        let tokenizer = tokenizers::from_str(&files.tokenizer)
            .map_err(|error| failure("tokenizer.json cannot be loaded", error))?;
        let config: Value = serde_json::from_str(files.config.as_deref().unwrap_or("{}"))
            .map_err(|error| failure("tokenizer_config.json is not valid JSON", error))?;
        let template = ChatTemplate::new(&config, files.template.as_deref(), now);
        let mut options = EncodeOptions::no_specials();
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        Ok(Self { tokenizer, options, template })
    }

    fn encode(&self, text: &str) -> Result<Vec<tokenizers::Token>> {
        let mut tokens = Vec::new();
        self.tokenizer
            .encode_into(text, &self.options, &mut tokens)
            .map_err(|error| failure("The tokenizer failed", error))?;
        Ok(tokens)
    }
}

impl OpenModel for HubModel {
    fn encode_prompt(&self, messages: &[Value], tools: &[Value], answer: &str) -> Result<Vec<u32>> {
        let missing = || {
            failure(
                "There is no chat template",
                "add chat_template.jinja, or a tokenizer_config.json that holds one",
            )
        };
        let template = self.template.as_ref().ok_or_else(missing)?;
        let prompt = template
            .render(messages, tools)
            .map_err(|error| failure("The chat template refused the request", error))?;
        Ok(self.encode(&(prompt + answer))?.into_iter().map(u32::from).collect())
    }

    fn decode(&self, tokens: &[u32]) -> Result<String> {
        let mut options = DecodeOptions::default();
        options.skip_special_tokens = true;
        self.tokenizer.decode(tokens, &options).map_err(|error| failure("The tokenizer failed", error))
    }

    fn token(&self, text: &str) -> Option<u32> {
        self.tokenizer.token_to_id(text)
    }

    fn count_text(&self, text: &str) -> Result<usize> {
        Ok(self.encode(text)?.len())
    }
}
