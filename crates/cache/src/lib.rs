//! Why the prompt cache did or did not serve each call.
//!
//! Where a log holds whole requests there are three witnesses: [`change`] diffs a request against an earlier one,
//! [`simulate`] predicts what the provider would read, and the log has the bill and sometimes the provider's own
//! reason. [`observed`] weighs them. An agent's own log lacks part of each prompt, so there causes are [`inferred`].

mod advice;
mod baseline;
mod cause;
mod change;
mod change_kind;
mod compare;
mod explain;
mod findings;
mod inferred;
mod inspector;
mod judgement;
mod lint;
mod observed;
mod prompt;
mod repeats;
mod replayed;
mod simulate;
mod spot;
mod summary;
mod verdict;
mod volatile;
mod wording;

pub use advice::{Advice, PlanCost};
pub use cause::{Cause, Evidence};
pub use change_kind::ChangeKind;
pub use compare::{Diff, Side};
pub use explain::Explanation;
pub use findings::of_breaks;
pub use inspector::{Inspector, SharedTokens};
pub use replayed::Replayed;
pub use summary::{BreakGroup, CacheReport, LostTokens};
pub use verdict::{Break, CacheUse};
pub use volatile::is_volatile;
