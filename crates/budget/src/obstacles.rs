//! Names what is in the way of a request that cannot fit.

use std::cmp::Reverse;

use ctxscope_core::ErrorCode;
use ctxscope_core::numbers::thousands;

use crate::layout::Layout;
use crate::planner::Planner;
use crate::pressure::Class;
use crate::refusal::{Obstacle, Refusal};

const NAMED: usize = 5;

/// What could not be removed.
#[derive(PartialEq)]
enum Blocker<'a> {
    Framing,
    Tools,
    System,
    Task,
    Pinned,
    LatestResult { tool: &'a str },
    LatestMessages,
    LockedSteps,
    History,
}

impl Blocker<'_> {
    fn name(&self) -> String {
        let name = match self {
            Self::Framing => "the provider's own framing",
            Self::Tools => "the tool definitions",
            Self::System => "the system prompt",
            Self::Task => "the current task",
            Self::Pinned => "pinned blocks",
            Self::LatestResult { tool } => return format!("the latest {tool} result"),
            Self::LatestMessages => "the latest messages",
            Self::LockedSteps => "steps that are pinned, or that the provider needs",
            Self::History => "history that the policy does not remove",
        };
        name.into()
    }
}

impl Planner<'_> {
    /// With `only_protected`, no policy could have done better.
    pub(super) fn refusal(&self, layout: &Layout, only_protected: bool) -> Refusal {
        let billed = |tokens: i64| (tokens as f64 * self.setting.scale).round() as i64;
        let mut blockers = self.blockers(layout, only_protected);
        for (_, obstacle) in &mut blockers {
            obstacle.tokens = billed(obstacle.tokens);
        }
        blockers.retain(|(_, obstacle)| obstacle.tokens > 0);
        blockers.sort_by_key(|(_, obstacle)| Reverse(obstacle.tokens));
        let fix = self.fix_for(blockers.first().map(|(largest, _)| largest));

        let obstacles: Vec<Obstacle> = blockers.into_iter().map(|(_, obstacle)| obstacle).collect();
        let named: Vec<String> = obstacles
            .iter()
            .take(NAMED)
            .map(|each| format!("{} (~{})", each.what, thousands(each.tokens)))
            .collect();
        let message = format!(
            "The request cannot fit {} tokens: about {} must stay. In the way: {}. {fix}.",
            thousands(billed(self.limits.hard)),
            thousands(obstacles.iter().map(|obstacle| obstacle.tokens).sum()),
            named.join(", ")
        );
        Refusal { code: ErrorCode::CannotFit, message, obstacles }
    }

    fn blockers(&self, layout: &Layout, only_protected: bool) -> Vec<(Blocker<'_>, Obstacle)> {
        let latest = self.protected_from(layout);
        let framing = Obstacle { what: Blocker::Framing.name(), tokens: self.view.overhead, message: None };
        let mut blockers = vec![(Blocker::Framing, framing)];
        for unit in &layout.units {
            for place in unit.places.clone() {
                let piece = &self.view.pieces[place];
                let blocker = match Class::of(piece, layout) {
                    Class::Tools => Blocker::Tools,
                    _ if only_protected && !self.is_protected(layout, latest, place) => continue,
                    _ if piece.is_instruction() => Blocker::System,
                    Class::Task => Blocker::Task,
                    _ if piece.is_pinned => Blocker::Pinned,
                    _ if place >= latest && piece.is_result() => {
                        Blocker::LatestResult { tool: piece.name.as_deref().unwrap_or("tool") }
                    }
                    _ if place >= latest || layout.is_task(piece) => Blocker::LatestMessages,
                    _ if unit.is_locked => Blocker::LockedSteps,
                    _ => Blocker::History,
                };
                if let Some((_, obstacle)) = blockers.iter_mut().find(|(known, _)| *known == blocker) {
                    obstacle.tokens += piece.tokens;
                    continue;
                }
                let message = (!piece.is_instruction() && !piece.is_inserted).then_some(piece.message);
                let obstacle = Obstacle { what: blocker.name(), tokens: piece.tokens, message };
                blockers.push((blocker, obstacle));
            }
        }
        blockers
    }

    fn fix_for(&self, largest: Option<&Blocker>) -> &'static str {
        match largest {
            Some(Blocker::LatestResult { .. }) if self.setting.fetch_tool.is_some() => {
                "Have that tool return less at a time, or raise the budget"
            }
            Some(Blocker::LatestResult { .. }) if self.setting.options.fetch_tool.is_some() => {
                "It was not offloaded, since the request has no tool of the name in fetchTool"
            }
            Some(Blocker::LatestResult { .. }) => {
                "Shorten that result, give the agent a fetchTool so that it can be offloaded, or raise the budget"
            }
            Some(Blocker::LatestMessages) => {
                "Set keep.steps to 0 if a finished reply may be summarised, or raise the budget"
            }
            Some(Blocker::History) => "Add a stage that removes more, or raise the budget",
            _ => "Raise the budget, or shorten these",
        }
    }
}
