//! Keeps many tests of one long array from each reading all of it.
//!
//! Anchors do that within an array. They cannot for a second, unrelated one, which every node
//! entered for the first would search again.

use fearless_simd::Simd;
use hashbrown::{HashMap, HashTable};
use shiwake_compiler::{Condition, ConditionId};

use super::Walk;
use crate::event::FieldId;

/// With up to this many leaves, a search is faster than a note of it.
pub(super) const SHORT_FIELD: usize = 32;
/// A field's values are indexed once it has been searched this often.
const SEARCHES_BEFORE_INDEX: u32 = 4;

/// What one walk has learnt of its long fields.
#[derive(Debug, Default)]
pub(super) struct LongFields {
    answers: HashMap<ConditionId, Option<u32>>,
    searches: HashMap<FieldId, u32>,
    /// The hash, field and number of one leaf for each distinct value.
    values: HashTable<(u64, FieldId, u32)>,
}

impl LongFields {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        if !self.answers.is_empty() {
            self.answers.clear();
            self.searches.clear();
            self.values.clear();
        }
    }
}

impl<S: Simd> Walk<'_, S> {
    /// Any leaf of a long field that a condition accepts.
    #[inline(never)]
    pub(super) fn accepted_in_long(&mut self, id: ConditionId, field: FieldId) -> Option<u32> {
        if let Some(&answer) = self.memory.long_fields.answers.get(&id) {
            return answer;
        }
        let condition = self.automaton.condition(id);
        let answer = {
            let walk = &mut *self;
            vectorized!(walk.reader.simd, walk.look_up(condition, field))
        };
        self.memory.long_fields.answers.insert(id, answer);
        answer
    }

    #[inline(always)]
    fn look_up(&mut self, condition: &Condition, field: FieldId) -> Option<u32> {
        let (reader, LongFields { searches, values, .. }) =
            (&mut self.reader, &mut self.memory.long_fields);
        let leaves = reader.field(field).leaves.clone();
        let searches = searches.entry(field).or_default();
        *searches += u32::from(condition.literals().is_some());
        let Some(literals) = condition.literals().filter(|_| *searches >= SEARCHES_BEFORE_INDEX)
        else {
            return reader.find_leaf(leaves, |_, leaf| condition.accepts(leaf));
        };
        if *searches == SEARCHES_BEFORE_INDEX {
            for number in leaves {
                let leaf = reader.leaf(number);
                let hash = leaf.hash_code();
                let is_same = |&(other, of, earlier): &_| {
                    (other, of) == (hash, field) && reader.leaf(earlier).is_spelt_as(&leaf)
                };
                values.entry(hash, is_same, |&(hash, ..)| hash).or_insert((hash, field, number));
            }
        }
        literals.iter().find_map(|literal| {
            let is_it = |&(_, of, leaf): &_| of == field && literal.equals(&reader.leaf(leaf));
            values.find(literal.hash_code(), is_it).map(|&(.., leaf)| leaf)
        })
    }
}
