//! Patterns: their grammar and limits, and the expansion of `$or` into alternatives.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Event, Invalid, Json,
    event::Path,
    json::WHITESPACE,
    matcher::{self, Matcher},
    require, same_element,
};

const MAX_ALTERNATIVES: usize = 1000;

pub(crate) const RESERVED_INSIDE_OR: &str = "exactly prefix suffix equals-ignore-case wildcard \
    numeric cidr exists anything-but = < <= > >= regex not-wildcard not-equals-ignore-case \
    date-after date-on-or-after date-before date-on-or-before in-date-range \
    ip-address-in-range ip-address-not-in-range";

/// The conditions left by taking one branch of every `$or`.
pub(crate) type Alternative = BTreeMap<Path, Arc<[Matcher]>>;

/// A pattern language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What EventBridge accepts.
    Aws,
    /// That, with four more operators and wider limits.
    Extended,
}

/// A valid pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    alternatives: Vec<Alternative>,
}

impl Pattern {
    /// Reads and validates a pattern of the `aws` dialect.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        Self::parse_in(Dialect::Aws, text)
    }

    /// Reads and validates a pattern.
    pub fn parse_in(dialect: Dialect, text: &str) -> Result<Self, Invalid> {
        let max_length = if dialect == Dialect::Aws { 4096 } else { 1 << 20 };
        require(length(text) <= max_length, "too long")?;
        let pattern = Json::parse_object(text.as_bytes())?;
        let alternatives = expand(&pattern, &Path::default(), false, dialect)?;
        Ok(Self { alternatives })
    }

    /// Whether the event matches.
    pub fn matches(&self, event: &Event) -> bool {
        let mut alternatives = self.alternatives.iter();
        alternatives.any(|alternative| same_element::matches(alternative, event))
    }
}

fn expand(
    pattern: &Json,
    path: &Path,
    inside_or: bool,
    dialect: Dialect,
) -> Result<Vec<Alternative>, Invalid> {
    require(!pattern.members().is_empty(), "expected an object with members")?;
    let mut alternatives = vec![Alternative::new()];
    for (key, value) in pattern.members() {
        let reserved = inside_or && RESERVED_INSIDE_OR.split(' ').any(|name| name == key);
        require(!reserved, "an operator as a key inside $or")?;
        let choices = match value {
            _ if key == "$or" => branches(value, path, dialect)?,
            Json::Array(list) => {
                vec![[(path.join(key), matcher::parse_list(list, dialect)?.into())].into()]
            }
            _ => expand(value, &path.join(key), inside_or, dialect)?,
        };
        alternatives = every_pair(&alternatives, &choices)?;
    }
    Ok(alternatives)
}

fn branches(or: &Json, path: &Path, dialect: Dialect) -> Result<Vec<Alternative>, Invalid> {
    let Json::Array(branches) = or else {
        return Err("$or needs a list");
    };
    require(branches.len() >= 2, "$or needs two branches")?;
    let mut alternatives = Vec::new();
    for branch in branches {
        alternatives.extend(expand(branch, path, true, dialect)?);
    }
    Ok(alternatives)
}

/// Joins each earlier alternative with each later one. On one path, the later list wins.
fn every_pair(earlier: &[Alternative], later: &[Alternative]) -> Result<Vec<Alternative>, Invalid> {
    require(earlier.len() * later.len() <= MAX_ALTERNATIVES, "too many alternatives")?;
    let mut pairs = Vec::new();
    for first in earlier {
        for second in later {
            let mut both = first.clone();
            both.extend(second.clone());
            pairs.push(both);
        }
    }
    Ok(pairs)
}

/// The number of characters, without the whitespace between tokens.
fn length(text: &str) -> usize {
    let (mut in_string, mut escaped, mut length) = (false, false, 0);
    for c in text.chars() {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        length += usize::from(in_string || !WHITESPACE.contains(&c));
    }
    length
}
