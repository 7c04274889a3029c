//! Rules that were compiled together, numbered from 0.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;
use shiwake_compiler::{Automaton, Dialect, Patterns};

use super::{CompileError, RuleError, RuleErrorKind};

/// A thread's part of the patterns must be this large to pay for joining it to the others.
const SMALLEST_PART: usize = 2048;

/// Where to compile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Threads {
    Pool,
    /// On the calling thread alone, which leaves the other cores to the readers of a live set.
    Caller,
}

pub(crate) struct Table<T> {
    pub(super) automaton: Arc<Automaton>,
    names: Texts,
    patterns: Texts,
    values: Box<[T]>,
    by_name: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl<T> Table<T> {
    pub(crate) fn compile(
        rules: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, T)>,
        dialect: Dialect,
        threads: Threads,
    ) -> Result<Self, CompileError> {
        let (mut names, mut patterns, mut values) = (Texts::new(), Texts::new(), Vec::new());
        for (name, pattern, value) in rules {
            names.push(name.as_ref());
            patterns.push(pattern.as_ref());
            values.push(value);
        }
        names.shrink_to_fit();
        patterns.shrink_to_fit();

        let hasher = DefaultHashBuilder::default();
        let index = || index_names(&names, &hasher);
        let parse = |part| parse(&names, &patterns, part, dialect);
        let count = patterns.len();
        let ((by_name, mut errors), (parsed, invalid)) = match threads {
            Threads::Pool if count >= 2 * SMALLEST_PART => rayon::join(index, || {
                let size = count.div_ceil(rayon::current_num_threads()).max(SMALLEST_PART);
                let starts = (0..count).into_par_iter().step_by(size);
                let parts = starts.map(|start| parse(start..count.min(start + size)));
                parts.reduce_with(join).expect("there are patterns")
            }),
            _ => (index(), parse(0..count)),
        };
        errors.extend(invalid);
        CompileError::check(errors)?;
        let (automaton, values) = (Arc::new(parsed.into()), values.into());
        Ok(Self { automaton, names, patterns, values, by_name, hasher })
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.values.len() as u32
    }

    pub(crate) fn find(&self, name: &str) -> Option<u32> {
        self.by_name.find(self.hasher.hash_one(name), |&number| self.name(number) == name).copied()
    }

    #[inline]
    pub(crate) fn name(&self, number: u32) -> &str {
        self.names.get(number as usize)
    }

    pub(crate) fn pattern(&self, number: u32) -> &str {
        self.patterns.get(number as usize)
    }

    #[inline]
    pub(crate) fn value(&self, number: u32) -> &T {
        &self.values[number as usize]
    }

    pub(super) fn memory_usage(&self) -> usize {
        let texts = self.names.memory_usage() + self.patterns.memory_usage();
        let per_rule = size_of_val(&*self.values) + self.by_name.allocation_size();
        self.automaton.memory_usage() + texts + per_rule
    }
}

fn index_names(names: &Texts, hasher: &DefaultHashBuilder) -> (HashTable<u32>, Vec<RuleError>) {
    let (mut by_name, mut errors) = (HashTable::with_capacity(names.len()), Vec::new());
    let name_of = |&number: &u32| names.get(number as usize);
    for index in 0..names.len() {
        let name = names.get(index);
        let rehash = |number: &u32| hasher.hash_one(name_of(number));
        match by_name.entry(hasher.hash_one(name), |number| name_of(number) == name, rehash) {
            Entry::Vacant(entry) => drop(entry.insert(index as u32)),
            Entry::Occupied(entry) => {
                let first = *entry.get() as usize;
                errors.push(RuleError::new(index, name, RuleErrorKind::DuplicateName { first }));
            }
        }
    }
    (by_name, errors)
}

/// The valid patterns of a part, and the errors of the others.
type Parsed = (Patterns, Vec<RuleError>);

fn parse(names: &Texts, texts: &Texts, part: Range<usize>, dialect: Dialect) -> Parsed {
    let mut patterns = Patterns::new(dialect);
    let errors = part.filter_map(|index| {
        let error = patterns.push(texts.get(index)).err()?;
        Some(RuleError::new(index, names.get(index), RuleErrorKind::Pattern(error)))
    });
    let errors = errors.collect();
    (patterns, errors)
}

fn join((mut patterns, mut errors): Parsed, later: Parsed) -> Parsed {
    patterns.append(later.0);
    errors.extend(later.1);
    (patterns, errors)
}

/// Many strings in one allocation.
struct Texts {
    all: String,
    /// Where each starts, then where the last ends.
    bounds: Vec<usize>,
}

impl Texts {
    fn new() -> Self {
        Self { all: String::new(), bounds: vec![0] }
    }

    fn push(&mut self, text: &str) {
        self.all.push_str(text);
        self.bounds.push(self.all.len());
    }

    fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    fn get(&self, index: usize) -> &str {
        &self.all[self.bounds[index]..self.bounds[index + 1]]
    }

    fn shrink_to_fit(&mut self) {
        self.all.shrink_to_fit();
        self.bounds.shrink_to_fit();
    }

    fn memory_usage(&self) -> usize {
        self.all.len() + size_of_val(&*self.bounds)
    }
}
