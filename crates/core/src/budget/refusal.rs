//! Why a request cannot be made to fit.

use std::cmp::Reverse;

use serde::Serialize;
use ts_rs::TS;

use super::Planner;
use super::layout::Layout;
use super::pressure::Class;
use crate::ErrorCode;
use crate::report::thousands;

const NAMED: usize = 5;

/// Part of a request that could not be removed.
#[derive(Debug, Clone, PartialEq, Serialize, TS)]
pub struct Obstacle {
    pub what: String,
    /// An estimate.
    pub tokens: i64,
    /// The index of its first message in the history, if it is in the history.
    pub message: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
    /// Largest first.
    pub obstacles: Vec<Obstacle>,
}

impl Refusal {
    pub fn server_held(field: &str) -> Self {
        let message = format!(
            "The server holds part of this request's context, through {field}, so it can be neither counted nor trimmed. Send the whole history instead."
        );
        Self { code: ErrorCode::ServerHeld, message, obstacles: Vec::new() }
    }

    pub fn open_loop() -> Self {
        let message = "The request is over budget inside a tool loop, and an edit would invalidate the thinking of the reply that is being answered. Raise the budget, or leave openLoop unset to strip that thinking.";
        Self { code: ErrorCode::CannotFit, message: message.into(), obstacles: Vec::new() }
    }
}

impl Planner<'_> {
    /// With `only_protected`, no policy could have done better.
    pub(super) fn refusal(&self, layout: &Layout, only_protected: bool) -> Refusal {
        let (latest, scale) = (self.protected_from(layout), self.setting.scale);
        let mut obstacles = vec![Obstacle {
            what: "the provider's own framing".into(),
            tokens: self.view.overhead,
            message: None,
        }];
        for unit in &layout.units {
            for (place, slot) in unit.slots.clone().zip(&self.view.slots[unit.slots.clone()]) {
                let piece = &slot.piece;
                let what = match Class::of(piece, layout) {
                    Class::Tools => "the tool definitions".into(),
                    _ if only_protected && !self.is_protected(layout, latest, place) => continue,
                    _ if piece.is_instruction() => "the system prompt".into(),
                    Class::Task => "the current task".into(),
                    _ if piece.is_pinned => "pinned blocks".into(),
                    _ if place >= latest && piece.is_result() => {
                        format!("the latest {} result", piece.name.as_deref().unwrap_or("tool"))
                    }
                    _ if place >= latest || layout.is_task(piece) => "the latest messages".into(),
                    _ if unit.is_locked => "steps that are pinned, or that the provider needs".into(),
                    _ => "history that the policy does not remove".to_owned(),
                };
                let message = (!piece.is_instruction() && !slot.is_inserted).then_some(piece.message);
                match obstacles.iter_mut().find(|obstacle| obstacle.what == what) {
                    Some(obstacle) => obstacle.tokens += piece.tokens,
                    None => obstacles.push(Obstacle { what, tokens: piece.tokens, message }),
                }
            }
        }
        let billed = |tokens: i64| (tokens as f64 * scale).round() as i64;
        obstacles.iter_mut().for_each(|obstacle| obstacle.tokens = billed(obstacle.tokens));
        obstacles.retain(|obstacle| obstacle.tokens > 0);
        obstacles.sort_by_key(|obstacle| Reverse(obstacle.tokens));
        let named: Vec<String> = obstacles
            .iter()
            .take(NAMED)
            .map(|each| format!("{} (~{})", each.what, thousands(each.tokens)))
            .collect();
        let fix = match obstacles.first().map_or("", |largest| &largest.what) {
            what if what.ends_with("result") && self.setting.fetch_tool.is_some() => {
                "Have that tool return less at a time, or raise the budget"
            }
            what if what.ends_with("result") && self.setting.options.fetch_tool.is_some() => {
                "It was not offloaded, since the request has no tool of the name in fetchTool"
            }
            "the latest messages" => {
                "Set keep.steps to 0 if a finished reply may be summarised, or raise the budget"
            }
            what if what.ends_with("result") => {
                "Shorten that result, give the agent a fetchTool so that it can be offloaded, or raise the budget"
            }
            what if what.starts_with("history") => "Add a stage that removes more, or raise the budget",
            _ => "Raise the budget, or shorten these",
        };
        let message = format!(
            "The request cannot fit {} tokens: about {} must stay. In the way: {}. {fix}.",
            thousands(billed(self.limits.hard)),
            thousands(obstacles.iter().map(|obstacle| obstacle.tokens).sum()),
            named.join(", ")
        );
        Refusal { code: ErrorCode::CannotFit, message, obstacles }
    }
}
