//! The exact values of one list.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;

use super::{Leaf, Literal};
use crate::HeapSize;

/// Up to this many values, comparing each is faster than hashing.
const FEW: usize = 6;

#[derive(Clone, Debug)]
pub(crate) struct LiteralSet {
    /// Sorted, without repeats.
    literals: Box<[Literal]>,
    /// Positions in `literals`, if there are more than a few.
    index: Option<Box<HashTable<u32>>>,
}

impl LiteralSet {
    pub(crate) fn new(mut literals: Vec<Literal>) -> Self {
        literals.sort_unstable();
        literals.dedup();
        let index = (literals.len() > FEW).then(|| {
            let mut index = HashTable::with_capacity(literals.len());
            let hash = |&position: &u32| literals[position as usize].hash_code();
            for position in 0..literals.len() as u32 {
                index.insert_unique(hash(&position), position, hash);
            }
            Box::new(index)
        });
        Self { literals: literals.into(), index }
    }

    pub(crate) fn literals(&self) -> &[Literal] {
        &self.literals
    }

    #[inline(always)]
    pub(crate) fn contains(&self, leaf: &Leaf<'_>) -> bool {
        match &self.index {
            None => self.literals.iter().any(|literal| literal.equals(leaf)),
            Some(index) => self.is_indexed(index, leaf),
        }
    }

    #[inline(never)]
    fn is_indexed(&self, index: &HashTable<u32>, leaf: &Leaf<'_>) -> bool {
        index
            .find(leaf.hash_code(), |&position| self.literals[position as usize].equals(leaf))
            .is_some()
    }
}

impl PartialEq for LiteralSet {
    fn eq(&self, other: &Self) -> bool {
        self.literals == other.literals
    }
}

impl Eq for LiteralSet {}

impl Hash for LiteralSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.literals.hash(state);
    }
}

impl HeapSize for LiteralSet {
    fn heap_size(&self) -> usize {
        let index =
            self.index.as_deref().map_or(0, |index| size_of_val(index) + index.allocation_size());
        self.literals.heap_size() + index
    }
}
