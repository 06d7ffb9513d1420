//! How a file belongs with others.

#[derive(Clone, Default)]
pub struct Kinship {
    /// The name by which sub-agents' files refer to this one.
    pub session: Option<String>,
    /// The session that this file is a sub-agent of, or a piece of.
    pub parent: Option<String>,
    /// For a file that is one call of a run: when it was made, or zero if it does not say.
    pub piece: Option<f64>,
}
