//! The text that providers put in a prompt for tools, calls and results, as inferred from what they bill.

mod claude;
mod gemini;
mod openai;
mod schema;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::python_json::{Texts, python};

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Style {
    /// JSON definitions and tagged arguments.
    Claude,
    /// TypeScript declarations.
    OpenAi,
    /// The same, with the annotations that Chat Completions drops for GPT-4-class models.
    OpenAiAnnotated,
    /// Gemini 2.0 bills only the names and strings in a structure.
    GeminiStrings,
    /// Gemini 2.5 writes Python.
    GeminiPython,
    /// Gemini 3 has a notation of its own.
    GeminiDeclarations,
    /// A chat template's own, which is counted whole; these texts only share it out among blocks.
    Template,
}

impl Style {
    /// `tool` is `{"type": "function", "function": {name, description, parameters}}`.
    pub fn tool(self, tool: &Value) -> Texts<'_> {
        let function = &tool["function"];
        let text = match self {
            Self::Claude => claude::tool(function),
            Self::OpenAi => openai::tool(function, false),
            Self::OpenAiAnnotated => openai::tool(function, true),
            Self::GeminiStrings => return gemini::tool_strings(function),
            Self::GeminiPython => gemini::python_stub(function),
            Self::GeminiDeclarations => gemini::declaration(function),
            Self::Template => python(tool) + "\n",
        };
        vec![text.into()]
    }

    /// `format` is `{name, description, schema}`. Gemini constrains its output without prompting for it.
    pub fn response_schema(self, format: &Value) -> Texts<'_> {
        match self {
            Self::Claude => vec![python(&format["schema"]).into()],
            Self::OpenAi | Self::OpenAiAnnotated => openai::response_schema(format),
            _ => Vec::new(),
        }
    }

    /// Whether a call's arguments are billed as the model wrote them, and need not be parsed.
    pub fn keeps_arguments_verbatim(self) -> bool {
        matches!(self, Self::OpenAi | Self::OpenAiAnnotated)
    }

    pub fn call<'a>(self, name: &'a str, arguments: &'a Value) -> Texts<'a> {
        match (self, arguments) {
            (Self::Claude, _) => claude::call(name, arguments),
            (Self::GeminiStrings, _) => gemini::strings(name, arguments),
            (Self::GeminiPython, _) => vec![gemini::python_call(name, arguments).into()],
            (Self::GeminiDeclarations, _) => vec![gemini::tagged("call", name, arguments).into()],
            (_, Value::String(text)) => vec![name.into(), text.into()],
            (Self::Template, _) => vec![name.into(), python(arguments).into()],
            _ => vec![name.into(), arguments.to_string().into()],
        }
    }

    pub fn result<'a>(self, name: &'a str, result: &'a Value) -> Texts<'a> {
        let text = || result.as_str().map_or_else(|| result.to_string().into(), Cow::Borrowed);
        match self {
            Self::Claude | Self::Template => vec![text()],
            Self::OpenAi | Self::OpenAiAnnotated => vec![name.into(), text()],
            Self::GeminiStrings => gemini::strings(name, result),
            Self::GeminiPython => vec![format!("{{\"{name}_response\": {}}}", python(result)).into()],
            Self::GeminiDeclarations => vec![gemini::tagged("response", name, result).into()],
        }
    }
}
