//! Pattern text, checked and expanded into alternatives.

mod complexity;
mod error;
mod matchers;
mod members;
mod terms;

pub use error::PatternError;
use shiwake_scanner::Scanner;
pub(crate) use terms::Terms;

use crate::automaton::{AlternativeId, Alternatives};

/// Characters in a pattern, not counting whitespace between tokens.
const MAX_LENGTH: usize = 4096;

/// A pattern language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// What Amazon EventBridge accepts, within its limits.
    #[default]
    Aws,
}

impl Dialect {
    /// Checks one pattern.
    ///
    /// # Errors
    /// If it is not valid in this dialect.
    pub fn check(self, pattern: &str) -> Result<(), PatternError> {
        Patterns::new(self).push(pattern)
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
    scanner: Scanner,
    expansion: members::Expansion,
}

impl Patterns {
    /// None yet, of one dialect.
    pub fn new(dialect: Dialect) -> Self {
        let Dialect::Aws = dialect;
        Self {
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
        if text.len() > MAX_LENGTH
            && let Some(offset) = counted_characters(text).nth(MAX_LENGTH)
        {
            let message = format!(
                "the pattern is longer than {MAX_LENGTH} characters; split it into several rules"
            );
            return Err(PatternError::new(offset, message));
        }
        let rule = self.next_rule();
        let document =
            self.scanner.scan(text.as_bytes()).map_err(|e| PatternError::in_json(text, &e))?;
        let alternatives = self.expansion.read(document.root(), &mut self.terms);
        for alternative in alternatives.map_err(|error| error.with_path_in(document.root()))? {
            self.alternatives.push(alternative.iter().map(|&(_, condition)| condition));
            self.rules.push(rule);
        }
        Ok(())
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
