//! Things in a run that are worth changing.

mod blocks;
mod look_alikes;
mod policy;
mod rank;
mod rates;
mod suffixes;
