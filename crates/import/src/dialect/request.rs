//! A request body of any of the four APIs, as a context and its settings.

use ctxscope_core::{Api, Availability, BlockId, Kind, Role, Settings, ToolChoice};
use serde::Deserialize;
use serde_json::Value;

use crate::builder::Builder;
use crate::builder_state::Deferred;
use crate::dialect::content::push_content;
use crate::dialect::history_field::History;
use crate::dialect::place::Place;
use crate::dialect::{caching, converse, gemini, history, responses, tools};
use crate::json::{Fields, Parsed, Raw, Str, wrong_shape};
use crate::media;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Request<'a> {
    #[serde(alias = "modelId")]
    pub model: Option<Str<'a>>,
    messages: Option<Raw<'a>>,
    input: Option<Raw<'a>>,
    contents: Option<Raw<'a>>,
    system: Option<Raw<'a>>,
    instructions: Option<Raw<'a>>,
    #[serde(alias = "systemInstruction")]
    system_instruction: Option<Raw<'a>>,
    tools: Option<Raw<'a>>,
    functions: Option<Raw<'a>>,
    tool_choice: Value,
    #[serde(rename = "toolConfig")]
    tool_config: Option<converse::ToolConfig<'a>>,
    #[serde(rename = "additionalModelRequestFields")]
    model_fields: Value,
    function_call: Value,
    parallel_tool_calls: Option<bool>,
    thinking: Value,
    reasoning: Value,
    response_format: Option<Raw<'a>>,
    text: Option<Raw<'a>>,
    output_config: Option<Raw<'a>>,
    output_format: Option<Raw<'a>>,
    cache_control: Value,
    prompt_cache_options: Value,
    prompt_cache_key: Value,
    prompt_cache_retention: Value,
    reasoning_effort: Value,
    verbosity: Value,
    service_tier: Value,
    speed: Value,
    #[serde(alias = "mediaResolution")]
    media_resolution: Option<Str<'a>>,
    #[serde(alias = "generationConfig")]
    generation_config: Value,
    anthropic_version: Option<Raw<'a>>,
    previous_response_id: Option<Str<'a>>,
    conversation: Value,
    thread: Value,
    #[serde(alias = "cachedContent")]
    cached_content: Option<Raw<'a>>,
    prompt: Option<Raw<'a>>,
    mcp_servers: Option<Raw<'a>>,
    /// The Google SDKs take the system instruction and tools in here.
    config: Option<Box<Request<'a>>>,
    /// By `countTokens`, and by Code Assist.
    #[serde(rename = "generateContentRequest", alias = "request")]
    wrapped: Option<Box<Request<'a>>>,
}

/// A request's blocks.
pub struct Prompt {
    /// Tools, response schema and system prompt, which a chained request sends afresh.
    pub preamble: Vec<BlockId>,
    pub history: Vec<BlockId>,
    pub settings: Settings,
    /// It refers to content that only the server has, besides the history that it [continues](Held).
    pub server_held: bool,
    /// Where the reply's own turn carries on.
    pub turns: gemini::Turns,
    pub deferred: Deferred,
}

/// How a request uses history that the server holds.
pub struct Held {
    /// The ID of the response or the conversation that comes before its own messages.
    pub continues: Option<String>,
    pub conversation: Option<String>,
    /// Anthropic holds history only when asked to.
    pub is_thread: bool,
}

impl<'a> Request<'a> {
    pub fn parse(json: &'a str) -> Parsed<Self> {
        let mut request = if json.starts_with('[') {
            Self::of_history(serde_json::from_str(json)?)
        } else {
            serde_json::from_str(json)?
        };
        request = match request.wrapped.take() {
            Some(inner) => Self { model: inner.model.clone().or(request.model), ..*inner },
            None => request,
        };
        let has_turns = |turns: Raw| turns.is_string() || turns.is_array() || turns.is_object();
        let is_request = request.messages.is_some_and(Raw::is_array)
            || request.contents.is_some_and(has_turns)
            || request.prompt.is_some_and(|stored| stored.is_object() && stored.json().contains("\"pmpt_"))
            || request
                .input
                .is_some_and(|input| input.is_array() || (input.is_string() && request.model.is_some()))
            || (request.model.is_some()
                && (request.instructions.is_some() || request.previous_response_id.is_some()));
        if is_request { Ok(request) } else { Err(wrong_shape()) }
    }

    /// The same request without its history, which is most of the work of reading it.
    pub fn preamble_only(self) -> Self {
        Self { messages: None, input: None, contents: None, ..self }
    }

    /// A bare array of any API's messages.
    fn of_history(history: Raw<'a>) -> Self {
        let items = history.parse::<Vec<Raw>>().unwrap_or_default();
        let items: Vec<Fields> = items.into_iter().map(|item| Fields::of(item.json())).collect();
        match History::of_list(&items, |item, key| item.has(&[key])) {
            History::Contents => Self { contents: Some(history), ..Self::default() },
            History::Input => Self { input: Some(history), ..Self::default() },
            History::Messages => Self { messages: Some(history), ..Self::default() },
        }
    }

    pub fn held(&self) -> Held {
        let conversation = self.conversation.as_str().or(self.conversation["id"].as_str());
        let is_thread = !matches!(self.thread, Value::Null | Value::Bool(false));
        let in_thread = (is_thread && self.thread["type"] != "create")
            .then(|| self.thread["previous_message_id"].as_str().unwrap_or_default());
        let continues = self.previous_response_id.as_deref().or(conversation).or(in_thread);
        Held {
            continues: continues.map(str::to_owned),
            conversation: conversation.map(str::to_owned),
            is_thread,
        }
    }

    pub fn messages(&self) -> Option<Raw<'a>> {
        self.messages
    }

    fn api(&self, url: &str) -> Api {
        let Some(messages) = self.messages else {
            return match self.contents {
                Some(_) if url.contains("aiplatform.") || url.contains("/publishers/") => Api::Vertex,
                Some(_) => Api::GenerateContent,
                None => Api::Responses,
            };
        };
        // Inside a JSON string the quotes would be escaped, so these match only keys.
        let has_key = |raw: Option<Raw>, key: &str| raw.is_some_and(|raw| raw.json().contains(key));
        let is_anthropic = !url.contains("/chat/completions")
            && (url.contains("/messages")
                || url.contains("/converse")
                || self.system.or(self.anthropic_version).is_some()
                || self.model.as_deref().is_some_and(|model| model.contains("claude"))
                || has_key(self.tools, "\"input_schema\"")
                || (self.model.is_none() && has_key(Some(messages), "\"tool_use_id\"")));
        if is_anthropic { Api::Messages } else { Api::ChatCompletions }
    }

    pub fn read(&self, builder: &mut Builder, url: &str) -> Parsed<Prompt> {
        let config = self.config.as_deref().unwrap_or(self);
        let resolution = ["mediaResolution", "media_resolution"]
            .iter()
            .find_map(|key| self.generation_config[key].as_str());
        let mut turns = gemini::Turns::new(media::detail(resolution.or(config.media_resolution.as_deref())));

        let tools = self
            .tools
            .or(self.functions)
            .or(config.tools)
            .or(self.tool_config.as_ref().and_then(|config| config.tools));
        builder.request = Default::default();
        builder.resume(Role::System);
        let deferred = tools::push_all(builder, tools, Availability::Declared)?;
        tools::push_all(builder, self.mcp_servers, Availability::Provider)?;
        for holder in
            [self.response_format, self.text, self.output_config, self.output_format].into_iter().flatten()
        {
            let value: Value = holder.parse()?;
            builder.reading(holder.json());
            tools::push_response_schema(builder, value.get("format").unwrap_or(&value));
        }
        if let Some(system) = self.system.or(self.instructions).filter(|system| system.json() != "\"\"") {
            builder.open(Role::System);
            push_content(builder, system, Place::default())?;
        }
        if let Some(system) = self.system_instruction.or(config.system_instruction) {
            turns.push(builder, system, Some(Role::System))?;
        }
        let preamble = builder.take();

        let refers_to_items = self.push_history(builder, &deferred, &mut turns)?;
        let mut history = builder.take();
        // The server ignores what precedes a compaction block that it wrote itself.
        let is_compaction = |&block: &BlockId| {
            let block = &builder.transcript.blocks[block];
            matches!(block.kind, Kind::Summary { .. }) && block.role == Role::Assistant
        };
        let ignored = history.drain(..history.iter().rposition(is_compaction).unwrap_or(0)).len();
        let mut markers = std::mem::take(&mut builder.request.markers);
        markers.retain(|marker| !(preamble.len()..preamble.len() + ignored).contains(&marker.position));
        markers
            .iter_mut()
            .filter(|marker| marker.position >= preamble.len())
            .for_each(|marker| marker.position -= ignored);
        let mut settings = self.settings(builder, url)?;
        settings.caching.markers = markers;
        let stored = self
            .cached_content
            .or(config.cached_content)
            .or(self.prompt)
            .is_some_and(|id| id.json() != "false");
        Ok(Prompt { preamble, history, settings, server_held: refers_to_items || stored, turns, deferred })
    }

    /// Returns whether any item refers to what only the server has.
    fn push_history(
        &self,
        builder: &mut Builder,
        deferred: &Deferred,
        turns: &mut gemini::Turns,
    ) -> Parsed<bool> {
        if let Some(messages) = self.messages {
            history::push(builder, messages, deferred)?;
        } else if let Some(contents) = self.contents {
            contents.one_or_many()?.into_iter().try_for_each(|turn| turns.push(builder, turn, None))?;
        } else if let Some(input) = self.input {
            return responses::push_items(builder, input);
        }
        Ok(false)
    }

    fn settings(&self, builder: &mut Builder, url: &str) -> Parsed<Settings> {
        let parsed = |raw: Option<Raw>| raw.map_or(Ok(Value::Null), Raw::parse);
        let output_config: Value = parsed(self.output_config)?;
        let choice = if self.tool_choice.is_null() { &self.function_call } else { &self.tool_choice };
        let choice = &self
            .tool_config
            .as_ref()
            .and_then(converse::ToolConfig::choice)
            .unwrap_or_else(|| choice.clone());
        let named = choice["name"].as_str().or(choice["function"]["name"].as_str());
        let mode = choice.as_str().or(choice["type"].as_str());
        let thinking = if self.thinking.is_null() { &self.model_fields["thinking"] } else { &self.thinking };
        let options = serde_json::json!({
            "tool_choice": {"type": mode, "name": named, "disable_parallel_tool_use": choice["disable_parallel_tool_use"]},
            "citations": builder.request.asks_for_citations,
            "prompt": parsed(self.prompt)?,
            "prompt_cache_retention": self.prompt_cache_retention,
            "parallel_tool_calls": self.parallel_tool_calls,
            "thinking": thinking,
            "reasoning": self.reasoning,
            "reasoning_effort": self.reasoning_effort,
            "verbosity": self.verbosity,
            "text": {"verbosity": parsed(self.text)?["verbosity"]},
            "output_config": {"effort": output_config["effort"]},
            "speed": self.speed,
            "service_tier": self.service_tier.as_str().filter(|tier| *tier != "default"),
            "cache_control": self.cache_control,
            "prompt_cache_options": self.prompt_cache_options,
            "prompt_cache_key": self.prompt_cache_key,
            "cachedContent": parsed(self.cached_content)?,
        });
        Ok(Settings {
            caching: caching::of_request(&options),
            options: builder.shared_options(options),
            api: self.api(url),
            tool_choice: match (named, mode) {
                (Some(name), _) => ToolChoice::Named(builder.name(name)),
                (None, Some("any" | "required")) => ToolChoice::Required,
                _ => ToolChoice::Auto,
            },
            serial_tools: self.parallel_tool_calls == Some(false)
                || choice["disable_parallel_tool_use"] == true,
            thinking_budget: thinking["type"] == "enabled",
            task_budget: output_config["task_budget"].is_object(),
            pro_mode: self.reasoning["mode"] == "pro",
            keeps_thinking: match self.reasoning["context"].as_str() {
                Some("all_turns") => Some(true),
                Some("current_turn") => Some(false),
                _ => None,
            },
        })
    }
}
