//! A rule as its user wrote it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;

/// The bus of a rule that names none.
pub const DEFAULT_BUS: &str = "default";

/// A rule whose pattern has not been checked yet.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Unique on its bus.
    pub name: Box<str>,
    /// The pattern's JSON text. Parsing it here would lose repeated keys and the spelling of numbers.
    pub pattern: Box<str>,
    /// The bus, if the rule names one.
    pub bus: Option<Box<str>>,
    /// The JSON array of targets, if the rule has one. Its elements are not looked at.
    pub targets: Option<Box<RawValue>>,
    /// Where the rule was written.
    pub origin: Origin,
}

impl Rule {
    /// The bus that the rule is on.
    pub fn bus(&self) -> &str {
        self.bus.as_deref().unwrap_or(DEFAULT_BUS)
    }
}

/// Where something was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A line of a file, counted from 1.
    Line(Arc<Path>, u64),
    /// A file as a whole.
    File(Arc<Path>),
    /// An argument of the program.
    CommandLine,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(path, line) => write!(f, "{}:{line}", path.display()),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::CommandLine => f.write_str("command line"),
        }
    }
}
