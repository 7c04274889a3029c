//! Applies the same-element rule to an alternative whose conditions each hold alone.

use fearless_simd::Simd;
use shiwake_compiler::{AlternativeId, Condition};

use super::search::{Search, TooManyWays};
use super::{Memory, Walk};
use crate::event::{FieldId, ScopeId};

impl<S: Simd> Walk<'_, S> {
    #[inline(never)]
    pub(super) fn holds_together(&mut self, alternative: AlternativeId) -> bool {
        let (mut count, mut any_allows_absence, mut any_may_be_absent) = (0, false, false);
        for (_, condition) in self.automaton.alternative(alternative) {
            if let Some(field) = self.scoped_field(condition) {
                count += 1;
                any_allows_absence |= condition.allows_absence;
                any_may_be_absent |= self.may_be_absent(condition, field);
            }
        }
        // The walk passes a condition that allows absence without testing its leaves.
        let is_settled = count < 2 && !any_allows_absence;
        if !any_may_be_absent && (is_settled || self.first_picks_agree(alternative)) {
            return true;
        }
        let outcome = if count <= Search::<1>::CAPACITY {
            self.search(alternative, |memory| &mut memory.small_search)
        } else if count <= Search::<8>::CAPACITY {
            self.search(alternative, |memory| &mut memory.large_search)
        } else {
            Err(TooManyWays)
        };
        outcome.unwrap_or_else(|TooManyWays| {
            self.gave_up = true;
            self.bound = 0;
            false
        })
    }

    /// A condition's field, if it has a leaf in an element. Else the walk's test was exact.
    #[inline(always)]
    fn scoped_field(&mut self, condition: &Condition) -> Option<FieldId> {
        let field = self.field(condition.path);
        self.reader.field(field).has_scoped_leaf.then_some(field)
    }

    /// An anchored condition is met by its anchor; its absence is tried under another node.
    #[inline(always)]
    fn may_be_absent(&self, condition: &Condition, field: FieldId) -> bool {
        condition.allows_absence && !self.memory.anchors.has(field)
    }

    /// Whether each condition's first accepted leaf lies in or around the others' elements.
    #[inline(always)]
    fn first_picks_agree(&mut self, alternative: AlternativeId) -> bool {
        let mut conditions = self.automaton.alternative(alternative);
        let innermost = conditions.try_fold(ScopeId::ROOT, |scope, (id, condition)| {
            let Some(field) = self.scoped_field(condition) else { return Some(scope) };
            let leaf = self.first_accepted(id, field)?;
            self.reader.innermost(scope, leaf)
        });
        innermost.is_some()
    }

    #[inline(never)]
    fn search<const WORDS: usize>(
        &mut self,
        alternative: AlternativeId,
        search: fn(&mut Memory) -> &mut Search<WORDS>,
    ) -> Result<bool, TooManyWays> {
        search(self.memory).start(&self.reader);
        for (_, condition) in self.automaton.alternative(alternative) {
            let Some(field) = self.scoped_field(condition) else { continue };
            let may_be_absent = self.may_be_absent(condition, field);
            let set = search(self.memory).add_condition(may_be_absent);
            let mut candidates = self.memory.anchors.candidates(&self.reader, field);
            while let Some(run) = candidates.next(&self.memory.anchors, &self.reader) {
                for leaf in run {
                    let is_accepted = condition.accepts(&self.reader.leaf(leaf));
                    if is_accepted || may_be_absent {
                        let marks =
                            search(self.memory).marks(&self.reader, self.reader.scope_of(leaf));
                        marks.add(set, is_accepted, may_be_absent);
                    }
                }
            }
        }
        search(self.memory).succeeds(&self.reader)
    }
}
