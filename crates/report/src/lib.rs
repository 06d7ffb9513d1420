//! Every figure that the page, the package and the CLI show, and its wording.

mod analysis;
mod calls;
mod carried;
mod detail;
mod findings;
mod folder;
mod limit;
mod live;
mod page;
mod run;
mod search;
mod share;
mod side_by_side;
mod survey;
mod threads;
mod tools;
mod totals;

pub use analysis::*;
pub use calls::*;
pub use carried::Item;
pub use detail::*;
pub use folder::*;
pub use limit::*;
pub use live::*;
pub use page::*;
pub use run::*;
pub use search::*;
pub use share::*;
pub use side_by_side::*;
pub use survey::*;
pub use threads::*;
pub use tools::*;
pub use totals::*;
