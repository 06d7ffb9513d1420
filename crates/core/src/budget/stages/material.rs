//! History as text, for a summariser or an extract.

use crate::budget::extract::{Passage, USER_WEIGHT};
use crate::budget::{Ours, Planner, wording};
use crate::{Kind, Result, Role};

const CALL_CHARS: usize = 160;

impl Planner<'_> {
    /// Who a piece is from, and its text; None for thinking, and for what has no text.
    fn labelled(&self, place: usize) -> Result<Option<(String, String)>> {
        let piece = &self.view.slots[place].piece;
        let name = piece.name.as_deref().unwrap_or("a tool");
        let label = match (piece.role, piece.kind) {
            (_, Kind::Thinking { .. }) | (Role::System | Role::Developer, _) => return Ok(None),
            (_, Kind::ToolCall) => format!("Called {name}"),
            (Role::Tool, _) => format!("From {name}"),
            (Role::Assistant, _) => "Assistant".into(),
            _ if piece.is_prompt() => "User".into(),
            _ if piece.ours == Some(Ours::Edit) => String::new(),
            _ => "Context".into(),
        };
        let mut text = self.text(place)?;
        if piece.ours.is_some() {
            // Of our own heading, only the way to a stored text is worth carrying on.
            let (heading, body) = text.split_once('\n').unwrap_or((&text, ""));
            let stored = heading.split_once(": ").filter(|_| heading.contains(wording::FETCH_ID));
            let body = body.split(wording::NOTES_HEADING).next().unwrap_or_default();
            text =
                stored.map_or(body.to_owned(), |(_, way)| format!("{}\n{body}", way.trim_end_matches(']')));
        }
        Ok((!text.is_empty() || piece.kind == Kind::ToolCall).then_some((label, text)))
    }

    /// One entry for each piece.
    pub(super) fn transcript(&self, places: impl Iterator<Item = usize>) -> Result<Vec<String>> {
        let entry = |(label, text): (String, String)| {
            format!("{}: {text}", if label.is_empty() { "Earlier summary" } else { &label })
        };
        places
            .filter_map(|place| self.labelled(place).transpose())
            .map(|labelled| labelled.map(entry))
            .collect()
    }

    pub(super) fn passages(&self, places: impl Iterator<Item = usize>) -> Result<Vec<Passage>> {
        let mut passages = Vec::new();
        for place in places {
            let piece = &self.view.slots[place].piece;
            let Some((label, mut text)) = self.labelled(place)? else { continue };
            let weight = match piece.kind {
                // What the agent has done must not be done twice.
                Kind::ToolCall if !self.is_repeatable(piece) => 3,
                _ if piece.is_prompt() => USER_WEIGHT,
                Kind::Injected { .. } => -2,
                _ => 0,
            };
            if piece.kind == Kind::ToolCall {
                let start: String = text.chars().take(CALL_CHARS).collect();
                text = format!("({})", start.split_whitespace().collect::<Vec<_>>().join(" "));
            }
            passages.push(if label.is_empty() {
                Passage::of_extract(text)
            } else {
                Passage::new(label, text, weight)
            });
        }
        Ok(passages)
    }
}
