//! The parts of the AI SDK's, LangChain's and OpenTelemetry's messages. Logs and live calls are both read by this.
//!
//! Values stay as the JSON that they were given in, since saved states hold hashes of them.

use crate::json::{Fields, Raw};

const UNSEEN: [&str; 3] = ["source-", "data-", "tool-approval"];
const LISTED_APART: [&str; 8] = [
    "tool_use",
    "tool_call",
    "tool_call_chunk",
    "invalid_tool_call",
    "invalid_tool_call_chunk",
    "function_call",
    "functionCall",
    "input_json_delta",
];
pub const EMPTY: &str = "\"\"";

pub enum FrameworkPart<'a> {
    /// It never reaches the model.
    Unseen,
    Text(Raw<'a>),
    Thinking {
        text: Option<Raw<'a>>,
        signature: Option<Raw<'a>>,
    },
    Compaction(Option<Raw<'a>>),
    /// A chat interface keeps a call and its result in one part.
    Call(ToolCall<'a>, Option<ToolResult<'a>>),
    Result(ToolResult<'a>),
    /// `data` is base64, a URL or an ID.
    Media {
        is_image: bool,
        data: Option<Raw<'a>>,
    },
    TextFile(Option<Raw<'a>>),
    /// It is in a provider's own form.
    Other(Raw<'a>),
}

pub struct ToolCall<'a> {
    pub id: Option<Raw<'a>>,
    pub name: Option<String>,
    pub input: Option<Raw<'a>>,
    pub is_server_side: bool,
}

pub struct ToolResult<'a> {
    pub id: Option<Raw<'a>>,
    pub output: Output<'a>,
    pub is_error: bool,
}

pub enum Output<'a> {
    Text(Raw<'a>),
    /// The model reads its JSON.
    Data(Raw<'a>),
    Parts(Vec<Raw<'a>>),
}

fn first<'a>(fields: &Fields<'a>, keys: &[&str]) -> Option<Raw<'a>> {
    keys.iter().find_map(|key| fields.get(key))
}

fn fields_of(value: Option<Raw>) -> Fields {
    Fields::of(value.map_or("{}", Raw::json))
}

/// What the AI SDK keeps on a message or a part for one provider.
pub fn provider_fields<'a>(holder: &Fields<'a>, provider: &str) -> Fields<'a> {
    fields_of(fields_of(first(holder, &["providerOptions", "providerMetadata"])).get(provider))
}

/// Whether a block of this type repeats one of the calls that a LangChain message lists in `tool_calls`.
pub fn is_listed_apart(kind: &str) -> bool {
    LISTED_APART.contains(&kind)
}

/// The role that a framework's name for one stands for.
pub fn role_named(name: &str) -> &str {
    match name {
        "human" => "user",
        "ai" | "model" => "assistant",
        role => role,
    }
}

impl<'a> FrameworkPart<'a> {
    pub fn read(part: Raw<'a>) -> Self {
        if part.json() == "null" {
            return Self::Unseen;
        }
        if part.is_string() {
            return Self::text(part);
        }
        let fields = Fields::of(part.json());
        if let Some(invocation) = fields.get("toolInvocation") {
            return Self::tool(&Fields::of(invocation.json()));
        }
        let anthropic = provider_fields(&fields, "anthropic");
        if &*anthropic.text("type") == "compaction" || fields.text("kind").contains("compaction") {
            return Self::Compaction(fields.get("text"));
        }
        let text = first(&fields, &["text", "content", "reasoning"]);
        match (&*fields.text("type"), text) {
            (kind, _) if UNSEEN.iter().any(|start| kind.starts_with(start)) => Self::Unseen,
            ("tool-result" | "tool_call_response", _) => Self::Result(ToolResult::read(&fields)),
            (kind, _) if kind == "tool_call" || fields.has(&["toolCallId"]) => Self::tool(&fields),
            ("" | "text", Some(text)) if text.is_string() => Self::text(text),
            ("reasoning", _) => {
                let signature = first(&anthropic, &["signature", "redactedData"])
                    .or_else(|| provider_fields(&fields, "openai").get("reasoningEncryptedContent"))
                    .or_else(|| fields.get("signature"));
                Self::Thinking { text, signature }
            }
            ("non_standard", _) => fields.get("value").map_or(Self::Unseen, Self::Other),
            (kind, _) => Self::media(kind, &fields).unwrap_or(Self::Other(part)),
        }
    }

    fn text(text: Raw<'a>) -> Self {
        if text.json() == EMPTY { Self::Unseen } else { Self::Text(text) }
    }

    fn tool(fields: &Fields<'a>) -> Self {
        let has_result = first(fields, &ToolResult::OUTPUT_KEYS).is_some();
        Self::Call(ToolCall::read(fields), has_result.then(|| ToolResult::read(fields)))
    }

    fn media(kind: &str, fields: &Fields<'a>) -> Option<Self> {
        let held = first(fields, &["image", "data", "url", "base64", "uri", "fileId"])?;
        let media_type = first(fields, &["mediaType", "mimeType", "mime_type"]).and_then(Raw::text);
        let is_image =
            kind.starts_with("image") || media_type.is_some_and(|media| media.starts_with("image"));
        if !is_image && !kind.contains("file") && kind != "media" {
            return None;
        }
        if !held.is_object() {
            return Some(Self::Media { is_image, data: Some(held) });
        }
        let tagged = Fields::of(held.json());
        if &*tagged.text("type") == "text" {
            return Some(Self::TextFile(tagged.get("text")));
        }
        Some(Self::Media { is_image, data: first(&tagged, &["data", "url"]) })
    }
}

impl<'a> ToolCall<'a> {
    /// Of a part, or of an entry of `tool_calls`.
    pub fn read(call: &Fields<'a>) -> Self {
        let nested = call.get("function").map(|function| Fields::of(function.json()));
        let function = nested.as_ref().unwrap_or(call);
        let named = first(function, &["toolName", "name"]).and_then(Raw::text).map(|name| name.to_string());
        Self {
            id: first(call, &["toolCallId", "id"]),
            name: named.or_else(|| call.text("type").strip_prefix("tool-").map(String::from)),
            input: first(function, &["input", "args", "arguments"]),
            is_server_side: call.get("providerExecuted").is_some_and(|flag| flag.json() == "true"),
        }
    }
}

impl<'a> ToolResult<'a> {
    const OUTPUT_KEYS: [&'static str; 4] = ["output", "result", "response", "errorText"];

    fn read(part: &Fields<'a>) -> Self {
        let output = first(part, &Self::OUTPUT_KEYS).unwrap_or(Raw::unchecked("null"));
        let is_error = Fields::of(output.json()).text("type").starts_with("error");
        Self { id: first(part, &["toolCallId", "id"]), output: Output::read(output), is_error }
    }
}

impl<'a> Output<'a> {
    /// The AI SDK tags an output with its type. Others give the bare value.
    pub fn read(output: Raw<'a>) -> Self {
        let tagged = Fields::of(output.json());
        match (&*tagged.text("type"), tagged.get("value")) {
            ("execution-denied", _) => Self::Text(tagged.get("reason").unwrap_or(Raw::unchecked(EMPTY))),
            ("json" | "error-json", value) => Self::Data(value.unwrap_or(Raw::unchecked("null"))),
            (kind, Some(value)) if !kind.is_empty() => Self::bare(value),
            _ => Self::bare(output),
        }
    }

    fn bare(value: Raw<'a>) -> Self {
        let is_part = |part: &Raw| !Fields::of(part.json()).text("type").is_empty();
        match value.parse::<Vec<Raw>>() {
            Ok(parts) if parts.iter().all(is_part) => Self::Parts(parts),
            _ if value.is_string() => Self::Text(value),
            _ => Self::Data(value),
        }
    }
}
