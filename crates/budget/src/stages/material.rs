//! History as text, for a summariser or an extract.

use ctxscope_core::{Kind, Result, Role};
use rustc_hash::FxHashMap;

use crate::extract::{Passage, USER_WEIGHT};
use crate::planner::Planner;
use crate::wording::{self, Ours};

/// Together they fit one line of an extract.
const CALL_BYTES: usize = 130;
const OUTCOME_BYTES: usize = 90;

impl Planner<'_> {
    /// Who a piece is from, and its text; None for thinking, and for what has no text.
    fn labelled(&self, place: usize) -> Result<Option<(String, String)>> {
        let piece = &self.view.pieces[place];
        let name = piece.name.as_deref().unwrap_or("a tool");
        let label = match (piece.role, piece.kind) {
            (_, Kind::Thinking { .. } | Kind::Tool(_)) => return Ok(None),
            (Role::System | Role::Developer, _) => "System".into(),
            (_, Kind::ToolCall) => format!("Called {name}"),
            (Role::Tool, _) if piece.has_failed() => format!("Error from {name}"),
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
        let (mut passages, mut calls) = (Vec::<Passage>::new(), FxHashMap::default());
        for place in places {
            let piece = &self.view.pieces[place];
            let labelled = self.labelled(place)?;
            // A call is never recorded without how it went.
            if let Some(call) =
                piece.call_id.as_ref().filter(|_| piece.role == Role::Tool).and_then(|id| calls.remove(id))
            {
                let text = labelled.as_ref().map_or("", |(_, text)| text);
                let call: &mut Passage = &mut passages[call];
                match piece.has_failed() {
                    true => call.extend(&format!(" failed: {}", one_line(text, OUTCOME_BYTES)), 2),
                    false if self.is_repeatable(piece) || text.is_empty() => {}
                    false => call.extend(&format!(" gave: {}", one_line(text, OUTCOME_BYTES)), 0),
                }
            }
            let Some((label, text)) = labelled else { continue };
            passages.push(match piece.kind {
                Kind::ToolCall => {
                    calls.extend(piece.call_id.clone().map(|id| (id, passages.len())));
                    // What the agent has done must not be done twice.
                    Passage::new(
                        label,
                        format!("({})", one_line(&text, CALL_BYTES)),
                        if self.is_repeatable(piece) { 0 } else { 3 },
                    )
                }
                _ if label.is_empty() => Passage::of_extract(text),
                _ if piece.is_prompt() || piece.is_instruction() => Passage::new(label, text, USER_WEIGHT),
                Kind::Injected { .. } => Passage::new(label, text, -2),
                _ if piece.role == Role::Tool => Passage::of_result(label, text),
                _ => Passage::new(label, text, 0),
            });
        }
        Ok(passages)
    }
}

fn one_line(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    start.split_whitespace().collect::<Vec<_>>().join(" ") + if start.len() < text.len() { "…" } else { "" }
}
