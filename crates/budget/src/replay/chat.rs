//! A window as plain chat messages, which any model can be asked about.

use ctxscope_core::mask::mask;
use ctxscope_core::{Kind, Result, Role};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::piece::Texts;
use crate::view::View;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct ChatMessage {
    pub role: String,
    pub content: String,
}

impl ChatMessage {
    pub fn new(role: &str, content: String) -> Self {
        Self { role: role.to_owned(), content }
    }

    /// Many templates insist that roles alternate, so neighbours of one role are joined.
    pub fn append(messages: &mut Vec<Self>, role: &str, text: &str) {
        match messages.last_mut().filter(|last| last.role == role) {
            Some(last) => last.content.extend(["\n\n", text]),
            None => messages.push(Self::new(role, text.to_owned())),
        }
    }

    /// Tools, calls and results are spelled out as text. Thinking and media are left out, and credentials masked.
    pub(super) fn of_view(view: &View, texts: &dyn Texts) -> Result<Vec<Self>> {
        let (mut messages, preamble) = (Vec::new(), view.preamble());
        for (place, piece) in
            view.pieces.iter().enumerate().filter(|(_, piece)| !piece.is_thinking() && piece.tokens > 0)
        {
            let text =
                piece.made.as_deref().map_or_else(|| texts.text(piece.source), |made| Ok(made.to_owned()))?;
            let name = piece.name.as_deref().unwrap_or("a tool");
            let (role, lead) = match (piece.role, piece.kind) {
                (_, Kind::Tool(_)) if place < preamble => ("system", "Tool: ".into()),
                _ if place < preamble => ("system", String::new()),
                (_, Kind::ToolCall) => ("assistant", format!("Calling {name} with ")),
                (Role::Assistant, _) => ("assistant", String::new()),
                (Role::Tool, _) => ("user", format!("Result of {name}:\n")),
                _ => ("user", String::new()),
            };
            if !text.trim().is_empty() {
                Self::append(&mut messages, role, &(lead + &mask(&text)));
            }
        }
        Ok(messages)
    }
}
