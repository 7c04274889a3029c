//! What can be wrong with rules.

use std::{fmt, io};

use shiwake_compiler::printable;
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
    /// The target's place in the rule, from 0. It displays from 1.
    pub target: Option<usize>,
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
    /// The document is not JSON or YAML, or not of the right shape.
    #[error("{0}")]
    Document(String),
    /// A key that has no meaning in its place.
    #[error("unknown key {key:?}; {}", advice(key, "the keys here", known))]
    UnknownKey {
        /// The key as written.
        key: String,
        /// The keys that could be there.
        known: Vec<String>,
    },
    /// A key that one object has twice.
    #[error("the key {0:?} is given twice")]
    RepeatedKey(&'static str),
    /// A key that is needed.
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
    /// Two keys that exclude each other.
    #[error("give {0:?} or {1:?}, not both")]
    Conflict(&'static str, &'static str),
    /// A target's section that could not be read.
    #[error("{key}: {message}")]
    Setting {
        /// The section.
        key: &'static str,
        /// What is wrong in it.
        message: String,
    },
    /// A `${` that does not start a variable.
    #[error("${{ must be followed by a variable's name and }}; write $${{ for the text itself")]
    BadVariable,
    /// An environment variable that a target needs.
    #[error("the environment variable {0} is not set, or is not Unicode")]
    UnsetVariable(Box<str>),
    /// A template's parameter that a rule needs.
    #[error("parameter {0} has no default; give --param {flag}", flag = assignment(.0))]
    UnsetParameter(Box<str>),
    /// A value that a rule needs, and that a template or plan has only once it is deployed.
    #[error("{0} is not known before deployment; give --param {flag}", flag = assignment(.0))]
    NotDeployed(Box<str>),
    /// A parameter that no file has.
    #[error("no template or plan has a use for --param {0}")]
    UnknownParameter(Box<str>),
    /// A name that no bus can have.
    #[error(
        "{0:?} cannot name a bus: use up to 256 letters, digits, '.', '-' and '_', not starting \
         with \"aws.\", or aws.partner/PARTNER/NAME"
    )]
    BusName(Box<str>),
    /// A bus that does not exist.
    #[error("there is no bus {name:?}; {}", advice(name, "the buses", known))]
    UnknownBus {
        /// The name as written.
        name: Box<str>,
        /// The buses that there are.
        known: Vec<String>,
    },
    /// More targets than a rule can have.
    #[error("a rule can have 5 targets, and this has {0}; give a second rule the same pattern")]
    TooManyTargets(usize),
    /// Two targets of a rule have one id.
    #[error(r#"it has the same id as target {}; give each its own "id""#, first + 1)]
    DuplicateTarget {
        /// The earlier one's place, from 0.
        first: usize,
    },
    /// A target that cannot be delivered to.
    #[error("{0}")]
    Target(String),
    /// An ARN that AWS may well take as a target.
    #[error("shiwake cannot deliver there: {0}")]
    OnlyOnAws(String),
    /// A fault of the schedule of this name.
    #[error("schedule {0:?}: {1}")]
    InSchedule(Box<str>, Box<Cause>),
    /// A fault of the pipe of this name.
    #[error("pipe {0:?}: {1}")]
    InPipe(Box<str>, Box<Cause>),
    /// An earlier pipe has the same name.
    #[error("there is already a pipe of this name, at {0}")]
    DuplicatePipe(Origin),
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

/// As a shell takes it.
fn assignment(name: &str) -> String {
    match name.contains(|letter: char| !letter.is_ascii_alphanumeric() && !":._-".contains(letter))
    {
        true => format!("'{name}=VALUE'"),
        false => format!("{name}=VALUE"),
    }
}

fn advice(word: &str, what: &str, known: &[String]) -> String {
    match suggest(word, known.iter().map(String::as_str)) {
        Some(near) => format!("did you mean {near:?}?"),
        None => format!("{what} are {known:?}"),
    }
}

/// The known word that `word` misspells, or else contains, as AWS's `EventBusName` does `bus`.
pub(crate) fn suggest<'a>(
    word: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    const CLOSE_ENOUGH: f64 = 0.6;
    const LONGEST_WORD: usize = 256;
    let word = word.chars().take(LONGEST_WORD).collect::<String>().to_lowercase();
    let scored =
        known.clone().map(|known| (strsim::normalized_damerau_levenshtein(&word, known), known));
    let closest =
        scored.filter(|(score, _)| *score >= CLOSE_ENOUGH).max_by(|a, b| a.0.total_cmp(&b.0));
    let contained = || known.filter_map(|known| Some((word.find(known)?, known))).min();
    closest.map(|(_, known)| known).or_else(|| contained().map(|(_, known)| known))
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", printable(&self.origin))?;
        if let Some(rule) = &self.rule {
            write!(f, "rule {rule:?}: ")?;
        }
        if let Some(index) = self.target {
            write!(f, "target {}: ", index + 1)?;
        }
        write!(f, "{}", printable(&self.cause))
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
