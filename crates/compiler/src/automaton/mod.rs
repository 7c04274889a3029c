//! The compiled form of a rule set.
//!
//! A [`Node`] stands for the alternatives that can still match once the walk has come to it. It has:
//!
//! - *guards*: conditions that all of them share, tested once;
//! - *checks*: alternatives whose remaining conditions are tested directly;
//! - *probes*: each reads the event, and leads to the nodes that it selects.
//!
//! All probes of a node are followed, so an alternative lies under just one of them.

mod display;
mod intervals;
mod literal_map;
mod node;
mod path;
mod pieces;
mod probe;
mod sieve;

pub(crate) use intervals::{Cell, Grid, IntervalIndex};
use literal_map::LiteralMap;
pub(crate) use node::NodeWriter;
pub use node::{Check, Node};
pub use path::{Path, hash_key, hash_short_key};
pub(crate) use pieces::{FLOATING_WIDTHS, Piece, PieceIndex};
pub(crate) use probe::Index;
pub use probe::{KeyProbe, LeafProbe, Probe};
pub(crate) use sieve::Ranges;
pub use sieve::{Mesh, Rows, Sieve};

use crate::{Condition, HeapSize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The id with an [`index`](Self::index).
            #[inline(always)]
            pub fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("an automaton has fewer than 2^32 parts"))
            }

            /// Its position in the automaton's table.
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// Names a [`Path`].
    PathId
}
id! {
    /// Names a [`Condition`]. Equal conditions have one id.
    ConditionId
}
id! {
    /// Names one choice of `$or` branches in one rule.
    AlternativeId
}
id! {
    /// Names a [`Node`].
    NodeId
}

impl NodeId {
    /// Sorts the ids from `first` on, and keeps one of each.
    pub fn drop_repeats(ids: &mut Vec<Self>, first: usize) {
        ids[first..].sort_unstable();
        let mut previous = None;
        ids.extract_if(first.., |id| previous.replace(*id) == Some(*id)).for_each(drop);
    }
}

impl PathId {
    /// The empty path: the event itself.
    pub const ROOT: Self = Self(0);
}

/// The conditions of every alternative.
#[derive(Debug)]
pub(crate) struct Alternatives {
    /// Where each alternative's conditions start, then where the last end.
    pub(crate) starts: Vec<u32>,
    pub(crate) conditions: Vec<ConditionId>,
}

impl Default for Alternatives {
    fn default() -> Self {
        Self { starts: vec![0], conditions: Vec::new() }
    }
}

impl Alternatives {
    pub(crate) fn push(&mut self, conditions: impl Iterator<Item = ConditionId>) {
        self.conditions.extend(conditions);
        let end =
            u32::try_from(self.conditions.len()).expect("an automaton has fewer than 2^32 parts");
        self.starts.push(end);
    }

    #[inline]
    pub(crate) fn get(&self, id: AlternativeId) -> &[ConditionId] {
        &self.conditions[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }
}

/// All rules of a bus as one immutable decision automaton. Rules are numbered from 0 as they were added.
#[derive(Debug)]
pub struct Automaton {
    pub(crate) paths: Box<[Path]>,
    pub(crate) conditions: Box<[Condition]>,
    pub(crate) alternatives: Alternatives,
    pub(crate) probes: Box<[Probe]>,
    /// The nodes, packed as `node` describes.
    pub(crate) words: Box<[u32]>,
    pub(crate) root: NodeId,
}

impl Automaton {
    /// Where a walk starts.
    #[inline(always)]
    pub fn root(&self) -> NodeId {
        self.root
    }

    /// The number of paths, the root included.
    #[inline]
    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    /// A path.
    #[inline(always)]
    pub fn path(&self, id: PathId) -> &Path {
        &self.paths[id.index()]
    }

    /// A condition.
    #[inline(always)]
    pub fn condition(&self, id: ConditionId) -> &Condition {
        &self.conditions[id.index()]
    }

    /// All conditions of an alternative, those that the walk has settled included.
    #[inline]
    pub fn alternative(
        &self,
        id: AlternativeId,
    ) -> impl Iterator<Item = (ConditionId, &Condition)> {
        self.alternatives.get(id).iter().map(|&id| (id, self.condition(id)))
    }

    /// The bytes of heap that it holds.
    pub fn memory_usage(&self) -> usize {
        let Alternatives { starts, conditions } = &self.alternatives;
        let words = self.words.len() + starts.capacity() + conditions.capacity();
        self.paths.heap_size()
            + self.conditions.heap_size()
            + self.probes.heap_size()
            + words * size_of::<u32>()
    }
}
