//! Target settings that may differ from event to event.

use std::borrow::Cow;
use std::str::FromStr;

use shiwake_scanner::Value;

use super::{JsonPath, PathError};

/// A constant, or a path into the event. Text that starts with `$.` is a path, all of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// The same text for every event.
    Constant(Box<str>),
    /// The text that a path selects.
    Path(JsonPath),
}

impl Parameter {
    /// Its text for the event at `root`, unless that has nothing at the path.
    pub fn resolve<'a>(&'a self, root: Value<'a>) -> Option<Cow<'a, str>> {
        match self {
            Self::Constant(text) => Some(Cow::Borrowed(text)),
            Self::Path(path) => path.text(root),
        }
    }
}

impl FromStr for Parameter {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        if text.starts_with("$.") {
            text.parse().map(Self::Path)
        } else {
            Ok(Self::Constant(text.into()))
        }
    }
}
