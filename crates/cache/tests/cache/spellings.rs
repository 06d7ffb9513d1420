//! A random conversation, how each API spells it, and the paths to its parts there.

use ctxscope_fixtures::{Seeded, merged, said, text, tool_result, tool_use};
use serde_json::{Value, json};

const WORDS: [&str; 10] = ["order", "kho", "hàng", "窓", "🙂", "refund", "parcel", "late", "check", "why"];

#[derive(Clone)]
pub struct Conversation {
    pub system: String,
    pub tools: Vec<Tool>,
    pub turns: Vec<Turn>,
}

#[derive(Clone)]
pub struct Tool {
    name: String,
    pub description: String,
}

#[derive(Clone)]
pub struct Turn {
    pub question: String,
    id: String,
    pub arguments: Value,
    pub result: String,
}

fn words(random: &mut Seeded) -> String {
    Vec::from_iter((0..6 + random.below(9)).map(|_| WORDS[random.below(WORDS.len())])).join(" ")
}

impl Conversation {
    pub fn random(random: &mut Seeded) -> Self {
        Self {
            system: words(random),
            tools: (0..2 + random.below(4)).map(|index| Tool::random(random, index)).collect(),
            turns: (0..2 + random.below(5)).map(|index| Turn::random(random, index)).collect(),
        }
    }

    /// `schema_key` is what the API calls a tool's parameters.
    fn definitions(&self, schema_key: &str) -> impl Iterator<Item = Value> {
        let schema = json!({ "type": "object", "properties": { "a": { "type": "string" }, "b": { "type": "number" } } });
        self.tools.iter().map(
            move |tool| json!({ "name": tool.name, "description": tool.description, schema_key: schema }),
        )
    }

    fn history(&self, spell: fn(&Turn) -> [Value; 3]) -> Vec<Value> {
        self.turns.iter().flat_map(spell).collect()
    }
}

impl Tool {
    pub fn random(random: &mut Seeded, index: usize) -> Self {
        Self { name: format!("tool{index}"), description: words(random) }
    }
}

impl Turn {
    pub fn random(random: &mut Seeded, index: usize) -> Self {
        Self {
            question: words(random),
            id: format!("c{index}"),
            arguments: json!({ "a": words(random), "b": index }),
            result: words(random),
        }
    }
}

pub struct Spelling {
    pub name: &'static str,
    pub request: fn(&Conversation) -> Value,
    /// The field that holds the messages, and how many come before the first turn.
    pub history: (&'static str, usize),
    pub system: &'static str,
    pub tools: &'static str,
    /// Within a tool.
    pub description: &'static str,
    /// Within the first, second and third message of a turn.
    pub within_turn: [&'static str; 3],
    /// Fields that a cache takes into account, as JSON, and the path at which they are reported.
    pub setting: (&'static str, &'static str),
}

impl Spelling {
    pub fn tool(&self, index: usize) -> String {
        format!("{}[{index}]", self.tools)
    }

    pub fn message(&self, turn: usize, place: usize) -> String {
        let (field, first) = self.history;
        format!("{field}[{}]", first + 3 * turn + place)
    }

    pub fn part(&self, turn: usize, place: usize) -> String {
        format!("{}.{}", self.message(turn, place), self.within_turn[place])
    }
}

pub const SPELLINGS: [Spelling; 4] = [
    Spelling {
        name: "anthropic",
        request: anthropic,
        history: ("messages", 0),
        system: "system[0].text",
        tools: "tools",
        description: "description",
        within_turn: ["content[0].text", "content[0].input", "content[0].content"],
        setting: (r#"{"tool_choice": {"type": "any"}}"#, "tool_choice.type"),
    },
    Spelling {
        name: "chat",
        request: chat,
        history: ("messages", 1),
        system: "messages[0].content",
        tools: "tools",
        description: "function.description",
        within_turn: ["content", "tool_calls[0].function.arguments", "content"],
        setting: (r#"{"parallel_tool_calls": false}"#, "parallel_tool_calls"),
    },
    Spelling {
        name: "responses",
        request: responses,
        history: ("input", 0),
        system: "instructions",
        tools: "tools",
        description: "description",
        within_turn: ["content[0].text", "arguments", "output"],
        setting: (r#"{"reasoning": {"effort": "low"}}"#, "reasoning.effort"),
    },
    Spelling {
        name: "gemini",
        request: gemini,
        history: ("contents", 0),
        system: "systemInstruction.parts[0].text",
        tools: "tools[0].functionDeclarations",
        description: "description",
        within_turn: [
            "parts[0].text",
            "parts[0].functionCall.args",
            "parts[0].functionResponse.response.result",
        ],
        setting: (r#"{"cachedContent": "cachedContents/a"}"#, "cachedContent"),
    },
];

fn anthropic(conversation: &Conversation) -> Value {
    let messages = conversation.history(|turn| {
        [
            said("user", [text(&turn.question)]),
            said("assistant", [tool_use(&turn.id, "tool0", turn.arguments.clone())]),
            said("user", [tool_result(&turn.id, &*turn.result)]),
        ]
    });
    let tools = Value::from_iter(conversation.definitions("input_schema"));
    json!({ "model": "claude-sonnet-4-6", "tools": tools, "system": [text(&conversation.system)], "messages": messages })
}

fn chat(conversation: &Conversation) -> Value {
    let mut messages = conversation.history(|turn| {
        let function = json!({ "name": "tool0", "arguments": turn.arguments.to_string() });
        [
            said("user", &*turn.question),
            json!({ "role": "assistant", "tool_calls": [{ "id": turn.id, "function": function }] }),
            json!({ "role": "tool", "tool_call_id": turn.id, "content": turn.result }),
        ]
    });
    messages.insert(0, said("system", &*conversation.system));
    let tools =
        conversation.definitions("parameters").map(|tool| json!({ "type": "function", "function": tool }));
    json!({ "model": "gpt-4o", "tools": Value::from_iter(tools), "messages": messages })
}

fn responses(conversation: &Conversation) -> Value {
    let input = conversation.history(|turn| {
        let arguments = turn.arguments.to_string();
        [
            said("user", [json!({ "type": "input_text", "text": turn.question })]),
            json!({ "type": "function_call", "call_id": turn.id, "name": "tool0", "arguments": arguments }),
            json!({ "type": "function_call_output", "call_id": turn.id, "output": turn.result }),
        ]
    });
    let tools =
        conversation.definitions("parameters").map(|tool| merged(&json!({ "type": "function" }), tool));
    json!({ "model": "gpt-5.6-sol", "tools": Value::from_iter(tools), "instructions": conversation.system, "input": input })
}

fn gemini(conversation: &Conversation) -> Value {
    let contents = conversation.history(|turn| {
        let response = json!({ "name": "tool0", "response": { "result": turn.result } });
        [
            json!({ "role": "user", "parts": [{ "text": turn.question }] }),
            json!({ "role": "model", "parts": [{ "functionCall": { "name": "tool0", "args": turn.arguments } }] }),
            json!({ "role": "user", "parts": [{ "functionResponse": response }] }),
        ]
    });
    json!({
        "model": "gemini-2.5-flash",
        "tools": [{ "functionDeclarations": Value::from_iter(conversation.definitions("parameters")) }],
        "systemInstruction": { "parts": [{ "text": conversation.system }] },
        "contents": contents,
    })
}
