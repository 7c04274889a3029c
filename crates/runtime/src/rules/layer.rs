//! A table's part in one version of the rules.

use std::fmt;
use std::sync::Arc;

use shiwake_compiler::Automaton;

use super::{RuleId, Table};

pub(crate) struct Layer<T> {
    pub(crate) table: Arc<Table<T>>,
    pub(crate) program: Program,
}

/// What a walk needs of a layer: the automaton, and where its rules stand in the whole set.
#[derive(Clone)]
pub(crate) struct Program {
    pub(crate) automaton: Arc<Automaton>,
    /// Ascending, so a table's rules keep their order. If there are none, a rule's id is its number.
    ids: Option<Arc<[RuleId]>>,
    /// A bit for each rule that has been removed or replaced. Empty if there is none.
    retired: Arc<[u64]>,
    retired_count: usize,
}

impl Program {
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
    pub(crate) fn new(table: Table<T>, ids: Option<Arc<[RuleId]>>) -> Self {
        let automaton = Arc::clone(&table.automaton);
        let program = Program { automaton, ids, retired: Arc::default(), retired_count: 0 };
        Self { table: Arc::new(table), program }
    }

    /// The number of its rules that are not retired.
    pub(crate) fn len(&self) -> usize {
        self.table.len() as usize - self.program.retired_count
    }

    /// The table's number for a rule, if this layer has it.
    #[inline]
    pub(crate) fn number(&self, id: RuleId) -> Option<u32> {
        let number = match &self.program.ids {
            None => id.0,
            Some(ids) => ids.binary_search(&id).ok()? as u32,
        };
        (number < self.table.len() && self.program.id(number).is_some()).then_some(number)
    }

    /// Takes out the rule with a name, if this layer has it, and returns its id.
    pub(crate) fn retire(&mut self, name: &str) -> Option<RuleId> {
        let number = self.table.find(name)?;
        let id = self.program.id(number)?;
        if self.program.retired.is_empty() {
            self.program.retired = vec![0; self.table.len().div_ceil(64) as usize].into();
        }
        Arc::make_mut(&mut self.program.retired)[number as usize / 64] |= 1 << (number % 64);
        self.program.retired_count += 1;
        Some(id)
    }

    pub(super) fn memory_usage(&self) -> usize {
        let Program { ids, retired, .. } = &self.program;
        self.table.memory_usage() + ids.as_deref().map_or(0, size_of_val) + size_of_val(&**retired)
    }

    pub(super) fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |number| match self.program.id(number) {
            Some(_) => format!("{:?}", self.table.name(number)),
            None => "nothing".into(),
        };
        write!(f, "{}", self.table.automaton.display(name))
    }
}

impl<T> Clone for Layer<T> {
    fn clone(&self) -> Self {
        Self { table: Arc::clone(&self.table), program: self.program.clone() }
    }
}
