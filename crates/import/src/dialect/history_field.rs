//! The field that holds a request's history, which says how its messages are spelled.

use ctxscope_core::Role;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum History {
    Messages,
    Input,
    Contents,
}

impl History {
    /// Of a body. `has` says whether it has a field of that name which is not null.
    pub fn of_body(has: impl Fn(&str) -> bool) -> Option<Self> {
        let named =
            [Self::Messages, Self::Input, Self::Contents].into_iter().find(|history| has(history.key()));
        // A chained Responses request may have no input at all.
        named.or(has("previous_response_id").then_some(Self::Input))
    }

    /// Of a bare list of messages. `has` says whether one of them has a field.
    pub fn of_list<Item>(items: &[Item], has: impl Fn(&Item, &str) -> bool) -> Self {
        if items.iter().any(|item| has(item, "parts")) {
            Self::Contents
        } else if items.iter().any(|item| has(item, "type") && !has(item, "role")) {
            Self::Input
        } else {
            Self::Messages
        }
    }

    pub fn key(self) -> &'static str {
        ["messages", "input", "contents"][self as usize]
    }

    pub fn text_part(self, text: &str) -> Value {
        match self {
            Self::Messages => json!({"type": "text", "text": text}),
            Self::Input => json!({"type": "input_text", "text": text}),
            Self::Contents => json!({"text": text}),
        }
    }

    pub fn message(self, role: Role, text: &str) -> Value {
        let role = if role == Role::System { "system" } else { "user" };
        match self {
            Self::Contents => json!({"role": role, "parts": [self.text_part(text)]}),
            _ => json!({"role": role, "content": text}),
        }
    }
}
