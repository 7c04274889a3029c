//! A table's part in one version of the rules.

use std::fmt;
use std::sync::Arc;

use super::{RuleId, Table};

pub(crate) struct Layer<T> {
    pub(crate) table: Arc<Table<T>>,
    pub(crate) places: Places,
}

/// Where each rule of a table stands in the whole set. By default, at its own number.
#[derive(Clone, Default)]
pub(crate) struct Places {
    /// Ascending, so a table's rules keep their order.
    ids: Option<Arc<[RuleId]>>,
    /// A bit for each rule that has been removed or replaced. Empty if there is none.
    retired: Arc<[u64]>,
    retired_count: usize,
}

impl Places {
    pub(crate) fn at(ids: impl Iterator<Item = RuleId>) -> Self {
        Self { ids: Some(ids.collect()), ..Self::default() }
    }

    /// The id of a rule, unless it is retired.
    #[inline(always)]
    pub(crate) fn id(&self, number: u32) -> Option<RuleId> {
        let is_retired = |word: &u64| word >> (number % 64) & 1 != 0;
        if self.retired.get(number as usize / 64).is_some_and(is_retired) {
            return None;
        }
        Some(self.ids.as_ref().map_or(RuleId(number), |ids| ids[number as usize]))
    }
}

impl<T> Layer<T> {
    pub(crate) fn new(table: Table<T>, places: Places) -> Self {
        Self { table: Arc::new(table), places }
    }

    /// The number of its rules that are not retired.
    pub(crate) fn len(&self) -> usize {
        self.table.len() as usize - self.places.retired_count
    }

    /// The table's number for a rule, if this layer has it.
    #[inline]
    pub(crate) fn number(&self, id: RuleId) -> Option<u32> {
        let number = match &self.places.ids {
            None => id.0,
            Some(ids) => ids.binary_search(&id).ok()? as u32,
        };
        (number < self.table.len() && self.places.id(number).is_some()).then_some(number)
    }

    /// Takes out the rule with a name, if this layer has it, and returns its id.
    pub(crate) fn retire(&mut self, name: &str) -> Option<RuleId> {
        let number = self.table.find(name)?;
        let id = self.places.id(number)?;
        if self.places.retired.is_empty() {
            self.places.retired = vec![0; self.table.len().div_ceil(64) as usize].into();
        }
        Arc::make_mut(&mut self.places.retired)[number as usize / 64] |= 1 << (number % 64);
        self.places.retired_count += 1;
        Some(id)
    }

    pub(super) fn memory_usage(&self) -> usize {
        let Places { ids, retired, .. } = &self.places;
        self.table.memory_usage() + ids.as_deref().map_or(0, size_of_val) + size_of_val(&**retired)
    }

    pub(super) fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |number| match self.places.id(number) {
            Some(_) => format!("{:?}", self.table.name(number)),
            None => "nothing".into(),
        };
        write!(f, "{}", self.table.automaton.display(name))
    }
}

impl<T> Clone for Layer<T> {
    fn clone(&self) -> Self {
        Self { table: Arc::clone(&self.table), places: self.places.clone() }
    }
}
