//! Pattern text, checked and expanded into alternatives.

mod complexity;
mod error;
mod matchers;
mod members;
mod outline;
mod terms;

pub use error::PatternError;
pub use outline::{List, Outline};
use shiwake_scanner::Scanner;
pub(crate) use terms::Terms;

use crate::automaton::{AlternativeId, Alternatives};
use crate::{Condition, ConditionId, Path, PathId};

/// A pattern language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// What Amazon EventBridge accepts, within its limits.
    #[default]
    Aws,
    /// All of that, with `contains`, `regex`, `all-of` and `not`, and with wider limits.
    Extended,
}

impl Dialect {
    /// Checks one pattern.
    ///
    /// # Errors
    /// If it is not valid in this dialect.
    pub fn check(self, pattern: &str) -> Result<(), PatternError> {
        Patterns::new(self).push(pattern)
    }

    /// The most characters in a pattern, by [`length`](Self::length).
    fn max_length(self) -> usize {
        match self {
            Self::Aws => 4096,
            Self::Extended => 1 << 20,
        }
    }

    /// The characters in a pattern, not counting whitespace between tokens.
    pub fn length(pattern: &str) -> usize {
        counted_characters(pattern).count()
    }
}

/// Valid patterns, numbered from 0, with their paths and conditions shared.
#[derive(Debug)]
pub struct Patterns {
    pub(crate) terms: Terms,
    /// A pattern matches when all conditions of one of its alternatives hold.
    pub(crate) alternatives: Alternatives,
    /// The pattern of each alternative.
    pub(crate) rules: Vec<u32>,
    dialect: Dialect,
    scanner: Scanner,
    expansion: members::Expansion,
}

impl Patterns {
    /// None yet, of one dialect.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            terms: Terms::default(),
            alternatives: Alternatives::default(),
            rules: Vec::new(),
            scanner: Scanner::new(),
            expansion: members::Expansion::default(),
        }
    }

    /// Adds a pattern.
    ///
    /// # Errors
    /// If it is invalid. It is not added then.
    pub fn push(&mut self, text: &str) -> Result<(), PatternError> {
        let max_length = self.dialect.max_length();
        if text.len() > max_length
            && let Some(offset) = counted_characters(text).nth(max_length)
        {
            let message = format!(
                "the pattern is longer than {max_length} characters; split it into several rules"
            );
            return Err(PatternError::new(offset, message));
        }
        let rule = self.next_rule();
        let document =
            self.scanner.scan(text.as_bytes()).map_err(|e| PatternError::in_json(text, &e))?;
        let read = self.expansion.read(document.root(), &mut self.terms, self.dialect);
        read.map_err(|error| error.with_path_in(document.root()))?;
        let members::Expansion { lists, alternatives, .. } = &self.expansion;
        for alternative in alternatives {
            self.alternatives.push(alternative.iter().map(|&list| lists[list as usize].condition));
            self.rules.push(rule);
        }
        Ok(())
    }

    /// Adds a pattern, and tells how it was written.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    pub fn push_outlined(&mut self, text: &str) -> Result<Outline, PatternError> {
        self.push(text)?;
        let members::Expansion { lists, alternatives, .. } = &self.expansion;
        let alternatives = alternatives.iter().map(|lists| lists[..].into()).collect();
        Ok(Outline { lists: lists[..].into(), alternatives })
    }

    /// The paths so far, by [`PathId::index`]. A parent comes before its children.
    pub fn paths(&self) -> &[Path] {
        &self.terms.paths
    }

    /// The keys of a path, from the root down.
    pub fn keys(&self, path: PathId) -> Vec<&str> {
        let ids = std::iter::successors(Some(path), |id| Some(self.paths()[id.index()].parent));
        let paths = ids.take_while(|&id| id != PathId::ROOT).map(|id| &self.paths()[id.index()]);
        let mut keys: Vec<_> =
            paths.map(|path| str::from_utf8(&path.key).expect("a key is UTF-8")).collect();
        keys.reverse();
        keys
    }

    /// A condition.
    pub fn condition(&self, id: ConditionId) -> &Condition {
        &self.terms.conditions[id.index()]
    }

    /// Adds the patterns of `other` after these. So threads can each read a part.
    pub fn append(&mut self, other: Self) {
        let (first_rule, ids) = (self.next_rule(), self.terms.absorb(other.terms));
        for (index, rule) in other.rules.into_iter().enumerate() {
            let conditions = other.alternatives.get(AlternativeId::new(index));
            self.alternatives.push(conditions.iter().map(|id| ids[id.index()]));
            self.rules.push(first_rule + rule);
        }
    }

    fn next_rule(&self) -> u32 {
        self.rules.last().map_or(0, |last| last + 1)
    }
}

/// The offsets of all characters but the whitespace between tokens.
fn counted_characters(text: &str) -> impl Iterator<Item = usize> {
    let (mut in_string, mut escaped) = (false, false);
    text.char_indices().filter_map(move |(offset, character)| {
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        (in_string || !character.is_ascii_whitespace()).then_some(offset)
    })
}
