//! The providers' rules for a valid request, written from their documentation and apart from the planner.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use ctxscope_fixtures::conversations::{Format, RandomRun};
use serde_json::{Value, json};

use crate::support::{list, text};

pub fn faults(format: Format, request: &Value) -> Vec<String> {
    let history = format.history(request);
    match format {
        Format::Anthropic => [anthropic_messages(history), anthropic_tools(list(&request["tools"]))].concat(),
        Format::Chat => chat(history),
        Format::Responses => responses(history),
        Format::Gemini => gemini(history),
    }
}

#[track_caller]
pub fn assert_valid(format: Format, request: &Value) {
    assert_eq!(faults(format, request), [""; 0]);
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn add_if(&mut self, is_wrong: bool, index: usize, fault: &str) {
        if is_wrong {
            self.0.push(format!("message {index} {fault}"));
        }
    }
}

/// Null for the first.
fn before(history: &[Value], index: usize) -> &Value {
    index.checked_sub(1).map_or(&Value::Null, |earlier| &history[earlier])
}

/// A field of each item of one type, sorted.
fn ids<'a>(items: &'a [Value], kind: &str, field: &str) -> Vec<&'a str> {
    let mut ids: Vec<&str> =
        items.iter().filter(|item| item["type"] == kind).map(|item| text(&item[field])).collect();
    ids.sort();
    ids
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value == ""
}

fn is_blank(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn anthropic_messages(messages: &[Value]) -> Vec<String> {
    let (mut faults, mut used) = (Faults::default(), HashSet::new());
    for (index, message) in messages.iter().enumerate() {
        let (role, content) = (text(&message["role"]), &message["content"]);
        let (blocks, previous, next) = (list(content), before(messages, index), messages.get(index + 1));
        faults.add_if(index == 0 && role != "user", index, "is the first, and not the user's");
        faults.add_if(next.is_none() && role == "assistant", index, "is a prefill");
        for id in ids(blocks, "tool_use", "id") {
            faults.add_if(!used.insert(id), index, "repeats a tool_use ID");
        }
        let has_blank = is_blank(content) || blocks.iter().any(|block| is_blank(&block["text"]));
        faults.add_if(is_empty(content) || has_blank, index, "is empty");
        let calls = ids(list(&previous["content"]), "tool_use", "id");
        let results = ids(blocks, "tool_result", "tool_use_id");
        faults.add_if(calls != results, index, "does not answer the calls before it");
        let has_results_first = blocks.is_sorted_by_key(|block| block["type"] != "tool_result");
        faults.add_if(!has_results_first, index, "has text before a result");
        let is_before_reply =
            previous["role"] == "user" && next.is_none_or(|next| next["role"] == "assistant");
        faults.add_if(role == "system" && !is_before_reply, index, "is a system message out of place");
    }
    faults.0
}

fn anthropic_tools(tools: &[Value]) -> Vec<String> {
    let deferred: Vec<&Value> = tools.iter().filter(|tool| tool["defer_loading"] == true).collect();
    let mut faults = Vec::new();
    if !tools.is_empty() && deferred.len() == tools.len() {
        faults.push("all tools are deferred".into());
    }
    if deferred.iter().any(|tool| !tool["cache_control"].is_null()) {
        faults.push("a deferred tool has a marker".into());
    }
    faults
}

fn chat(messages: &[Value]) -> Vec<String> {
    let (mut faults, mut open) = (Faults::default(), HashSet::new());
    for (index, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            faults.add_if(!open.remove(text(&message["tool_call_id"])), index, "is an orphan result");
            continue;
        }
        faults.add_if(!open.is_empty(), index, "follows unanswered calls");
        faults.add_if(is_empty(&message["tool_calls"]) || is_empty(&message["content"]), index, "is empty");
        open = list(&message["tool_calls"]).iter().map(|call| text(&call["id"])).collect();
    }
    faults.add_if(!open.is_empty(), messages.len(), "is missing, and would answer the last calls");
    faults.0
}

/// The number of an item's reply, if the fixtures gave that reply reasoning.
fn reasoned_reply(item: &Value) -> Option<&str> {
    text(&item["id"]).strip_suffix("_r")?.rsplit('_').next()
}

fn responses(input: &[Value]) -> Vec<String> {
    let (mut faults, mut reasoned) = (Faults::default(), HashSet::new());
    if ids(input, "function_call", "call_id") != ids(input, "function_call_output", "call_id") {
        faults.0.push("calls and outputs do not pair up".into());
    }
    for (index, item) in input.iter().enumerate() {
        let lacks_reasoning = reasoned_reply(item).is_some_and(|reply| !reasoned.contains(reply));
        faults.add_if(lacks_reasoning, index, "lacks its reasoning");
        if let Some(reply) = text(&item["id"]).strip_prefix("rs_") {
            reasoned.insert(reply);
            let next = input.get(index + 1).and_then(reasoned_reply);
            faults.add_if(next != Some(reply), index, "is reasoning without what followed it");
        }
        faults.add_if(is_empty(&item["content"]), index, "is empty");
    }
    faults.0
}

fn gemini(contents: &[Value]) -> Vec<String> {
    fn names<'a>(turn: &'a Value, kind: &str) -> Vec<&'a str> {
        list(&turn["parts"]).iter().filter_map(|part| part[kind]["name"].as_str()).collect()
    }
    let mut faults = Faults::default();
    for (index, turn) in contents.iter().enumerate() {
        let (parts, previous) = (list(&turn["parts"]), before(contents, index));
        faults.add_if(parts.is_empty(), index, "is empty");
        let is_answered = names(previous, "functionCall") == names(turn, "functionResponse");
        faults.add_if(!is_answered, index, "does not answer the calls before it");
        if let Some(call) = parts.iter().find(|part| part.get("functionCall").is_some()) {
            faults.add_if(previous["role"] != "user", index, "has a call, and follows no user turn");
            faults.add_if(call["thoughtSignature"].is_null(), index, "lacks its signature");
        }
        for result in parts.iter().filter_map(|part| part.get("functionResponse")) {
            faults.add_if(!result["response"].is_object(), index, "has a response that is no object");
        }
    }
    faults.0
}

/// What a thinking block is bound to: all that precedes it, but for earlier thinking and cache markers.
struct Prefix(DefaultHasher);

impl Prefix {
    fn of_frame(request: &Value) -> Self {
        let mut hasher = DefaultHasher::new();
        json!([request["system"], request["tools"]]).to_string().hash(&mut hasher);
        Self(hasher)
    }

    fn add(&mut self, message: &Value) {
        let blocks = match &message["content"] {
            Value::String(text) => vec![json!({"type": "text", "text": text})],
            blocks => list(blocks).to_vec(),
        };
        for mut block in blocks.into_iter().filter(|block| block["type"] != "thinking") {
            block.as_object_mut().unwrap().shift_remove("cache_control");
            (text(&message["role"]), block.to_string()).hash(&mut self.0);
        }
    }

    fn digest(&self) -> String {
        format!("{:016x}", self.0.finish())
    }
}

/// For the thinking of the reply to this Anthropic request.
pub fn signature(request: &Value, reply_number: usize) -> String {
    let mut prefix = Prefix::of_frame(request);
    for message in list(&request["messages"]) {
        prefix.add(message);
    }
    format!("{}#{reply_number}", prefix.digest())
}

/// Checks one conversation's requests in turn, as a model that binds thinking to its prefix would. Thinking blocks
/// are known by their signatures.
#[derive(Default)]
pub struct BindingChecker {
    stripped: HashSet<String>,
    /// The block that stood before each when it was written.
    predecessors: HashMap<String, Option<String>>,
    last_sent: Vec<String>,
}

impl BindingChecker {
    pub fn faults(&mut self, request: &Value) -> Vec<String> {
        let (mut faults, mut prefix) = (Faults::default(), Prefix::of_frame(request));
        let mut sent: Vec<String> = Vec::new();
        for (index, message) in list(&request["messages"]).iter().enumerate() {
            for signature in ids(list(&message["content"]), "thinking", "signature") {
                faults.add_if(!signature.starts_with(&prefix.digest()), index, "is bound to another prefix");
                faults.add_if(
                    self.stripped.contains(signature),
                    index,
                    "has thinking that was stripped before",
                );
                let predecessor =
                    self.predecessors.entry(signature.into()).or_insert(self.last_sent.last().cloned());
                let is_broken = !sent.is_empty() && predecessor.as_ref() != sent.last();
                faults.add_if(is_broken, index, "breaks the run of thinking");
                sent.push(signature.into());
            }
            prefix.add(message);
        }
        self.stripped.extend(self.last_sent.drain(..).filter(|old| !sent.contains(old)));
        self.last_sent = sent;
        faults.0
    }
}

#[test]
fn the_rules_find_what_careless_trimming_breaks() {
    for format in Format::ALL {
        let request = format.conversation(RandomRun::new(5).take(30));
        assert_valid(format, &request);
        let breaks = |&dropped: &usize| {
            let mut trimmed = request.clone();
            trimmed[format.key()].as_array_mut().unwrap().remove(dropped);
            !faults(format, &trimmed).is_empty()
        };
        let messages = format.history(&request).len();
        assert!((0..messages).filter(breaks).count() > messages / 2, "{format:?}");
    }
}

#[test]
fn thinking_is_refused_once_its_prefix_changes() {
    let mut request = Format::Anthropic.tool_loop("Read", 1);
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": signature(&request, 1)});
    request = Format::Anthropic.with_more(request, [json!({"role": "assistant", "content": [thinking]})]);
    assert_eq!(BindingChecker::default().faults(&request), [""; 0]);
    request["messages"][2]["content"][0]["content"] = json!("Cleared.");
    assert_eq!(BindingChecker::default().faults(&request), ["message 3 is bound to another prefix"]);
}
