//! A live request without its history: the model, tools, system prompt and settings.

use ctxscope_core::{Api, Error, ErrorCode, Result, Role, Settings};
use serde_json::{Value, json};

use crate::builder::Builder;
use crate::dialect::history_field::History;
use crate::dialect::request::Request;
use crate::dialect::tools::{GROUP_KEYS, qualified};
use crate::editing::message::{Address, Message, Reader};
use crate::editing::patch::{Entries, Item, Patch};
use crate::editing::short_tools::shortened;
use crate::json::{Parsed, Raw};

/// Context editing that the request asks of the provider.
#[derive(Debug, Clone, PartialEq)]
pub enum ProviderEdit {
    Clear { trigger: i64, keep: usize, except_tools: Vec<String> },
    Compact { trigger: i64, instructions: Option<String> },
}

const SYSTEM_KEYS: [&str; 3] = ["system", "systemInstruction", "system_instruction"];
const SERVER_KEYS: [&str; 6] =
    ["previous_response_id", "conversation", "thread", "cachedContent", "cached_content", "prompt"];
const OUTPUT_LIMITS: [&str; 7] = [
    "/max_tokens",
    "/max_completion_tokens",
    "/max_output_tokens",
    "/generationConfig/maxOutputTokens",
    "/generation_config/max_output_tokens",
    "/config/maxOutputTokens",
    "/config/max_output_tokens",
];

pub struct Frame {
    pub model: Option<String>,
    pub settings: Settings,
    pub output_limit: Option<u64>,
    /// The field through which the server holds context.
    pub server_held: Option<&'static str>,
    /// The server is told to drop thinking whose prefix has changed.
    pub drops_bound_thinking: bool,
    history: History,
    value: Value,
    /// Where the system prompt's list of parts is, or would be.
    system: Vec<&'static str>,
}

#[derive(Default)]
pub struct FrameEdits<'a> {
    pub system: Vec<(Address, Option<&'a str>)>,
    /// To be added to the system prompt.
    pub pin: Option<&'a str>,
    pub shortens_tools: bool,
    pub sorts_tools: bool,
    pub deferred_tools: Vec<&'a str>,
    pub provider: &'a [ProviderEdit],
}

impl Frame {
    /// `json` has an empty history. The message holds the tools and the system prompt.
    pub fn read(json: &str, history: History, model: Option<&str>) -> Result<(Self, Reader, Message)> {
        Self::parse(json, history, model).map_err(|_| {
            Error::new(
                ErrorCode::BadInput,
                "The request is not a body for Anthropic Messages, OpenAI Chat, OpenAI Responses or Gemini.",
            )
        })
    }

    fn parse(json: &str, history: History, model: Option<&str>) -> Parsed<(Self, Reader, Message)> {
        let (request, value): (_, Value) = (Request::parse(json)?, serde_json::from_str(json)?);
        // Converse wants roles to alternate, which a summary beside a user's message does not.
        if ["modelId", "inferenceConfig"].iter().any(|key| value.get(key).is_some())
            || value["toolConfig"].get("tools").is_some()
        {
            return Err(crate::json::wrong_shape());
        }
        let mut builder = Builder::default();
        builder.trace(json);
        let is_for_claude = request.model.is_none() && model.is_some_and(|model| model.contains("claude"));
        let prompt = request.read(&mut builder, if is_for_claude { "/messages" } else { "" })?;
        let system = system_path(&value, history);
        let list = system.iter().try_fold(Raw::unchecked(json), |holder, key| Entries::of(holder).get(key));
        let list: Vec<Raw> =
            list.filter(|list| list.is_array()).map(Raw::parse).transpose()?.unwrap_or_default();
        let mut reader =
            Reader { history, builder, deferred: prompt.deferred, resolution: prompt.turns.resolution };
        let caching = &prompt.settings.caching;
        let marker = caching
            .markers
            .iter()
            .map(|marker| marker.long)
            .chain(caching.automatic.map(|_| caching.long))
            .max();
        let preamble = Message { parts: reader.parts(json, &list, None)?, marker, ..Message::default() };
        let is_set = |key: &&str| {
            [&value, &value["config"]]
                .iter()
                .any(|holder| !matches!(holder[key], Value::Null | Value::Bool(false)))
        };
        let frame = Self {
            model: request.model.as_deref().map(str::to_owned),
            settings: prompt.settings,
            output_limit: OUTPUT_LIMITS.iter().find_map(|path| value.pointer(path)?.as_u64()),
            server_held: SERVER_KEYS.into_iter().find(is_set),
            drops_bound_thinking: value["thinking"]["block_binding"]["prefix_mismatch_behavior"]
                == "drop_block",
            history,
            system,
            value,
        };
        Ok((frame, reader, preamble))
    }

    /// Gateways serve Claude in the Chat API's shape, which has none of Anthropic's own features.
    pub fn api(&self, first_role: Option<Role>) -> Api {
        let has_chat_tools = self.value["tools"][0].get("function").is_some();
        let has_chat_system = first_role == Some(Role::System) && self.value.get("system").is_none();
        match self.settings.api {
            Api::Messages if has_chat_tools || has_chat_system => Api::ChatCompletions,
            api => api,
        }
    }

    pub fn has_system_field(&self) -> bool {
        !self.at(&self.system).is_null()
    }

    /// Whether a tool can be deferred, which one with a cache marker cannot.
    pub fn is_deferrable(&self, name: &str) -> bool {
        let is_it = |tool: &&Value| tool["name"] == name;
        self.value["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .find(is_it)
            .is_some_and(|tool| tool.get("cache_control").is_none())
            && self.value["tool_choice"]["name"] != name
    }

    /// Returns the patch, and the betas that the request then needs.
    pub fn patch(&self, edits: &FrameEdits) -> (Patch, Vec<&'static str>) {
        let mut patch = Patch::Fields(Vec::new());
        if edits.pin.is_some() || !edits.system.is_empty() {
            patch.set(&self.system, self.system_patch(edits));
        }
        for path in [&["tools"][..], &["functions"], &["config", "tools"]] {
            if let Some(tools) = self.tools_patch(self.at(path), None, edits) {
                patch.set(path, tools);
            }
        }
        let betas = self.add_provider_edits(&mut patch, edits.provider);
        (patch, betas)
    }

    fn at(&self, path: &[&str]) -> &Value {
        path.iter().fold(&self.value, |holder, key| &holder[key])
    }

    fn system_patch(&self, edits: &FrameEdits) -> Patch {
        let part = |text: &str| Item::New { value: self.history.text_part(text) };
        let old = self.at(&self.system);
        let mut items = match old {
            Value::Array(parts) => Address::items(parts.len(), &edits.system),
            Value::String(text) if !text.is_empty() => vec![part(text)],
            Value::Object(_) => vec![Item::Kept(0)],
            _ => Vec::new(),
        };
        items.extend(edits.pin.map(part));
        // Gemini's REST API takes a turn, where its SDKs also take a bare string or parts.
        let needs_turn = self.history == History::Contents
            && self.system.last() != Some(&"parts")
            && !old.is_array()
            && !old.is_object();
        if needs_turn { Patch::field("parts", Patch::Items(items)) } else { Patch::Items(items) }
    }

    fn tools_patch(&self, tools: &Value, namespace: Option<&str>, edits: &FrameEdits) -> Option<Patch> {
        let tools = tools
            .as_array()
            .filter(|_| edits.shortens_tools || edits.sorts_tools || !edits.deferred_tools.is_empty())?;
        let name_of = |tool: &Value| {
            tool["name"]
                .as_str()
                .or(tool["function"]["name"].as_str())
                .or(tool["type"].as_str())
                .unwrap_or_default()
                .to_owned()
        };
        let mut order: Vec<usize> = (0..tools.len()).collect();
        // A marker on the last tool caches them all, so it stays last.
        let marker = tools.last().and_then(|last| last.get("cache_control")).filter(|_| edits.sorts_tools);
        if edits.sorts_tools {
            order.sort_by_key(|&index| name_of(&tools[index]));
        }
        let mut items = Vec::new();
        for (place, &index) in order.iter().enumerate() {
            let tool = &tools[index];
            if let Some(key) = GROUP_KEYS.into_iter().find(|key| tool[key].is_array()) {
                items.push(Item::of(
                    index,
                    self.tools_patch(&tool[key], tool["name"].as_str(), edits)
                        .map(|members| Patch::field(key, members)),
                ));
                continue;
            }
            let is_ours = matches!(tool["type"].as_str(), None | Some("function" | "custom"));
            let is_deferred =
                is_ours && edits.deferred_tools.contains(&&*qualified(namespace, &name_of(tool)));
            let mut new =
                if edits.shortens_tools && is_ours && !is_deferred { shortened(tool) } else { tool.clone() };
            if let Some(fields) = new.as_object_mut() {
                if is_deferred {
                    fields.insert("defer_loading".into(), true.into());
                }
                match marker {
                    Some(marker) if place + 1 == tools.len() && fields.get("defer_loading").is_none() => {
                        _ = fields.insert("cache_control".into(), marker.clone())
                    }
                    Some(_) if index + 1 == tools.len() => _ = fields.shift_remove("cache_control"),
                    _ => {}
                }
            }
            items.push(Item::of(index, Patch::between(tool, &new)));
        }
        let can_search = tools
            .iter()
            .any(|tool| tool["type"].as_str().is_some_and(|kind| kind.starts_with("tool_search")));
        if namespace.is_none() && !edits.deferred_tools.is_empty() && !can_search {
            let value = match self.history {
                History::Input => json!({"type": "tool_search"}),
                _ => json!({"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}),
            };
            let place = order
                .iter()
                .take_while(|&&index| !edits.sorts_tools || name_of(&tools[index]) <= name_of(&value))
                .count();
            items.insert(place, Item::New { value });
        }
        Patch::list(items, tools.len())
    }

    /// An edit of a type that the request already has is the caller's to set.
    fn add_provider_edits(&self, patch: &mut Patch, edits: &[ProviderEdit]) -> Vec<&'static str> {
        let tokens = |value: i64| json!({"type": "input_tokens", "value": value});
        let spelled = |edit: &ProviderEdit| match edit {
            ProviderEdit::Compact { trigger, .. } if self.history == History::Input => {
                (json!({"type": "compaction", "compact_threshold": trigger}), None)
            }
            ProviderEdit::Compact { trigger, instructions } => (
                json!({"type": "compact_20260112", "trigger": tokens(*trigger), "instructions": instructions}),
                Some("compact-2026-01-12"),
            ),
            ProviderEdit::Clear { trigger, keep, except_tools } => (
                json!({"type": "clear_tool_uses_20250919", "trigger": tokens(*trigger), "keep": {"type": "tool_uses", "value": keep}, "exclude_tools": except_tools}),
                Some("context-management-2025-06-27"),
            ),
        };
        let path: &[&str] = if self.history == History::Input {
            &["context_management"]
        } else {
            &["context_management", "edits"]
        };
        let own = self.at(path).as_array().map_or(&[][..], Vec::as_slice);
        let (values, betas): (Vec<Value>, Vec<_>) = edits.iter().map(spelled).unzip();
        let new = values.into_iter().filter(|value| own.iter().all(|edit| edit["type"] != value["type"]));
        let items = (0..own.len()).map(Item::Kept).chain(new.map(|value| Item::New { value }));
        if let Some(list) = Patch::list(items.collect(), own.len()) {
            patch.set(path, list);
        }
        betas.into_iter().flatten().collect()
    }
}

fn system_path(request: &Value, history: History) -> Vec<&'static str> {
    let candidates = SYSTEM_KEYS.into_iter().flat_map(|key| [vec![key], vec!["config", key]]);
    let at = |path: &[&str]| path.iter().fold(request, |holder, key| &holder[key]);
    let has_only = |keys: [&str; 2]| {
        request.as_object().is_some_and(|fields| fields.keys().eq(keys) || fields.keys().rev().eq(keys))
    };
    match candidates.into_iter().find(|path| !at(path).is_null()) {
        Some(path) if at(&path).get("parts").is_some() => [path, vec!["parts"]].concat(),
        Some(path) => path,
        None if history != History::Contents => vec!["system"],
        None if request.get("config").is_some() || has_only(["model", "contents"]) => {
            vec!["config", "systemInstruction"]
        }
        None => vec!["systemInstruction"],
    }
}
