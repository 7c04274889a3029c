//! Pattern text, checked and expanded into alternatives.

mod complexity;
mod error;
mod matchers;
mod members;

pub use error::PatternError;
use shiwake_scanner::Scanner;
use smallvec::SmallVec;

use crate::condition::Test;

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

/// A valid pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// Each list of matchers, in the order of the text.
    pub(crate) lists: Vec<List>,
    /// The paths of the lists, one after another.
    pub(crate) paths: String,
    /// The pattern matches when all lists of one alternative hold. No two of those share a path.
    pub(crate) alternatives: Vec<Alternative>,
}

/// Positions in [`Pattern::lists`].
pub(crate) type Alternative = SmallVec<u32, 6>;

#[derive(Clone, Debug)]
pub(crate) struct List {
    /// Where [`Pattern::paths`] has its keys, joined with dots.
    pub(crate) path: std::range::Range<usize>,
    pub(crate) test: Test,
    pub(crate) allows_absence: bool,
}

impl Pattern {
    /// Checks a pattern. For many, a [`PatternParser`] is faster.
    pub fn parse(text: &str, dialect: Dialect) -> Result<Self, PatternError> {
        PatternParser::new(dialect).parse(text)
    }
}

/// Parses patterns, reusing its buffers.
#[derive(Debug)]
pub struct PatternParser {
    scanner: Scanner,
}

impl PatternParser {
    /// A parser of one dialect.
    pub fn new(dialect: Dialect) -> Self {
        let Dialect::Aws = dialect;
        Self { scanner: Scanner::new() }
    }

    /// Checks a pattern.
    pub fn parse(&mut self, text: &str) -> Result<Pattern, PatternError> {
        if text.len() > MAX_LENGTH
            && let Some(offset) = counted_characters(text).nth(MAX_LENGTH)
        {
            let message = format!(
                "the pattern is longer than {MAX_LENGTH} characters; split it into several rules"
            );
            return Err(PatternError::new(offset, message));
        }
        let document =
            self.scanner.scan(text.as_bytes()).map_err(|e| PatternError::in_json(text, &e))?;
        members::read(document.root()).map_err(|error| error.with_path_in(document.root()))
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
