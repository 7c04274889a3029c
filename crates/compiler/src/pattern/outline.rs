//! How a pattern was written, for tools that talk about its text.

use std::ops::Range;

use crate::{ConditionId, PathId};

/// One list of matchers in a pattern's text.
#[derive(Clone, Debug)]
pub struct List {
    /// Its path.
    pub path: PathId,
    /// What it asks.
    pub condition: ConditionId,
    /// Its bytes in the text, with the brackets.
    pub span: Range<usize>,
    /// The position of a later list on the same path that takes its place in some alternative.
    pub replaced_by: Option<usize>,
}

/// The lists of one pattern, and which of them count together.
#[derive(Clone, Debug)]
pub struct Outline {
    /// In the order of the text.
    pub lists: Box<[List]>,
    /// For each choice of `$or` branches, the positions of its lists. No two are on one path.
    pub alternatives: Box<[Box<[u32]>]>,
}
