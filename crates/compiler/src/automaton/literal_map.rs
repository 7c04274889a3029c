//! A hash table from exact values.

use hashbrown::HashTable;

use crate::condition::{HashDepth, Leaf, Literal};

/// Up to this many strings may share a length and a head before whole strings are hashed.
const MOST_ALIKE: usize = 2;

#[derive(Debug)]
pub(crate) struct LiteralMap<T> {
    pub(super) table: HashTable<(Literal, T)>,
    depth: HashDepth,
}

impl<T: Copy> LiteralMap<T> {
    #[inline(always)]
    pub(super) fn get(&self, leaf: &Leaf<'_>) -> Option<T> {
        if self.table.is_empty() {
            return None;
        }
        let entry = self.table.find(
            leaf.hash_to(self.depth),
            #[inline(always)]
            |(literal, _)| literal.equals(leaf),
        );
        entry.map(|&(_, value)| value)
    }
}

/// The literals must differ.
impl<T> From<Vec<(Literal, T)>> for LiteralMap<T> {
    fn from(entries: Vec<(Literal, T)>) -> Self {
        let long = entries.iter().map(|(literal, _)| literal).filter(|literal| literal.is_long());
        let mut heads: Vec<u64> = long.map(|literal| literal.hash_to(HashDepth::Head)).collect();
        heads.sort_unstable();
        let are_alike = heads.chunk_by(u64::eq).any(|alike| alike.len() > MOST_ALIKE);
        let depth = if are_alike { HashDepth::Whole } else { HashDepth::Head };

        let mut table = HashTable::with_capacity(entries.len());
        for entry in entries {
            table.insert_unique(entry.0.hash_to(depth), entry, |(literal, _)| {
                literal.hash_to(depth)
            });
        }
        Self { table, depth }
    }
}
