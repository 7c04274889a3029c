//! What can be wrong with rules.

use std::{fmt, io};

use shiwake_runtime::PatternError;

use crate::Origin;

/// Everything that is wrong with a [`Config`](crate::Config), in the order of its files and lines.
/// It displays as one problem a line.
#[derive(Debug)]
pub struct Problems(pub Vec<Problem>);

/// One fault, and where it is.
#[derive(Debug)]
pub struct Problem {
    /// The file and line.
    pub origin: Origin,
    /// The rule's name, if it could be read.
    pub rule: Option<Box<str>>,
    /// What is wrong.
    pub cause: Cause,
}

/// The cause of a [`Problem`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file could not be opened or read.
    #[error("{0}")]
    Unreadable(io::Error),
    /// The line is not one JSON object.
    #[error(
        r#"{message} at byte {byte}; write each rule on one line, as {{"name":…,"pattern":…}}"#
    )]
    Syntax {
        /// What the parser found.
        message: String,
        /// The byte of the line, from 1.
        byte: usize,
    },
    /// A key that rules do not have.
    #[error("unknown key {key:?}; {}", advice(*suggestion))]
    UnknownKey {
        /// The key as written.
        key: String,
        /// The known key that it resembles.
        suggestion: Option<&'static str>,
    },
    /// A key that the line has twice.
    #[error("the key {0:?} is given twice")]
    RepeatedKey(&'static str),
    /// A key that every rule needs.
    #[error("the key {0:?} is missing")]
    MissingKey(&'static str),
    /// A value of the wrong kind.
    #[error("{key:?} must be {expected}")]
    WrongValue {
        /// Whose value it is.
        key: &'static str,
        /// What it should have been.
        expected: &'static str,
    },
    /// The pattern is invalid.
    #[error("{0}")]
    Pattern(PatternError),
    /// An earlier rule on the same bus has the same name.
    #[error("bus {bus:?} already has a rule of this name, at {first}")]
    DuplicateName {
        /// The bus of both.
        bus: Box<str>,
        /// Where the earlier rule is.
        first: Origin,
    },
}

fn advice(suggestion: Option<&str>) -> String {
    match suggestion {
        Some(key) => format!("did you mean {key:?}?"),
        None => format!("a rule's keys are {:?}", crate::line::KEYS),
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.origin)?;
        if let Some(rule) = &self.rule {
            write!(f, "rule {rule:?}: ")?;
        }
        write!(f, "{}", self.cause)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.0.iter().enumerate() {
            write!(f, "{}{problem}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}
impl std::error::Error for Problems {}
