//! Rules that were compiled together, numbered from 0.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;
use shiwake_compiler::{
    Automaton, AutomatonBuilder, Dialect, Pattern, PatternError, PatternParser,
};

use super::{CompileError, RuleError, RuleErrorKind};

/// Patterns that are parsed together. Parsed ones are bulky, so only two batches exist at a time.
const BATCH: usize = 2048;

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

        let (hasher, mut errors) = (DefaultHashBuilder::default(), Vec::new());
        let by_name = index_names(&names, &hasher, &mut errors);
        let mut builder = AutomatonBuilder::default();
        parse_all(&patterns, dialect, threads, |index, parsed| match parsed {
            Ok(pattern) => builder.add(pattern),
            Err(error) => {
                let kind = RuleErrorKind::Pattern(error.clone());
                errors.push(RuleError::new(index, names.get(index), kind));
            }
        });
        CompileError::check(errors)?;
        let (automaton, values) = (Arc::new(builder.build()), values.into());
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

fn index_names(
    names: &Texts,
    hasher: &DefaultHashBuilder,
    errors: &mut Vec<RuleError>,
) -> HashTable<u32> {
    let mut by_name = HashTable::with_capacity(names.len());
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
    by_name
}

/// Gives `take` each pattern in order. On a pool, the next batch is parsed meanwhile.
fn parse_all(
    patterns: &Texts,
    dialect: Dialect,
    threads: Threads,
    mut take: impl FnMut(usize, &Result<Pattern, PatternError>) + Send,
) {
    let count = patterns.len();
    if threads == Threads::Caller || count <= BATCH {
        let mut parser = PatternParser::new(dialect);
        return (0..count).for_each(|index| take(index, &parser.parse(patterns.get(index))));
    }
    let parse = |batch: Range<usize>| -> Vec<_> {
        let batch = batch.into_par_iter().with_min_len(BATCH / 16);
        let parser = || PatternParser::new(dialect);
        batch.map_init(parser, |parser, index| parser.parse(patterns.get(index))).collect()
    };
    rayon::scope(|_| {
        let mut parsed = parse(0..BATCH);
        for start in (0..count).step_by(BATCH) {
            let next = count.min(start + BATCH)..count.min(start + 2 * BATCH);
            let take_all = || (start..).zip(parsed).for_each(|(index, one)| take(index, &one));
            ((), parsed) = rayon::join(take_all, || parse(next));
        }
    });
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
