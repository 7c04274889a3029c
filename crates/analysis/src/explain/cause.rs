//! Why a condition failed.

use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;
use shiwake_compiler::{Condition, Leaf};

use super::fields::{Field, Fields, Found};
use crate::spelling::are_alike;

/// Guessing at a cause looks at no more leaves, keys or exact values than this.
const MOST_LOOKED_AT: usize = 256;

/// The likely cause of a failed condition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The event has nothing on the path, and nothing like it.
    Missing,
    /// The event has values there, and none is close.
    OtherValue,
    /// The pattern wants no value there.
    Present,
    /// A value would do but for its letter case.
    LetterCase,
    /// A value would do but for whitespace around it.
    Whitespace,
    /// A string would do as a number, boolean or null.
    Quoted,
    /// A number, boolean or null would do as a string.
    NotQuoted,
    /// A value would do if `*` were a wildcard.
    PlainStar,
    /// A value is spelt almost as one in the list.
    MisspeltValue,
    /// The event has a path that is spelt almost the same.
    MisspeltKey {
        /// That path.
        found: String,
    },
    /// The event has a value that would do, on another path.
    MisplacedKey {
        /// That path.
        found: String,
    },
    /// The path leads into a string that holds JSON.
    JsonInString {
        /// The string's path.
        at: String,
    },
    /// The event has an object there.
    Object,
    /// The event has an empty array there.
    EmptyArray,
    /// It holds alone, but not in one array element with other conditions.
    DifferentElements {
        /// Their paths.
        others: Vec<String>,
    },
}

impl Cause {
    /// Whether it points to a mistake, and not just to another kind of event.
    pub fn is_near(&self) -> bool {
        !matches!(self, Self::Missing | Self::OtherValue | Self::Present)
    }

    /// For a condition with these keys, which accepts no leaf on its path.
    pub(super) fn find(condition: &Condition, keys: &[&str], fields: &Fields<'_>) -> Self {
        let would_do = |id: &usize| {
            let mut leaves = fields.get(*id).leaves.iter().take(MOST_LOOKED_AT);
            leaves.any(|found| condition.accepts(&found.leaf()))
        };
        let (mut at, mut rest) = (Fields::ROOT, keys);
        while let Some(child) = rest.first().and_then(|key| fields.child(at, key)) {
            (at, rest) = (child, &rest[1..]);
        }
        let field = fields.get(at);
        let mut children = field.children.iter().copied().take(MOST_LOOKED_AT);
        let [missing, below @ ..] = rest else {
            return match field {
                _ if !field.leaves.is_empty() => Self::of_values(condition, field),
                // A condition that takes any value would take any member.
                _ if !condition.accepts(&Leaf::NULL)
                    && let Some(member) = children.find(would_do) =>
                {
                    Self::MisplacedKey { found: fields.path(member) }
                }
                _ if field.has_object || !field.children.is_empty() => Self::Object,
                _ => Self::EmptyArray,
            };
        };
        if field.has_json_text {
            return Self::JsonInString { at: fields.path(at) };
        }
        let mut alike = children.filter(|&child| are_alike(&fields.get(child).key, missing));
        if let Some(found) = alike.find_map(|child| fields.find(child, below)) {
            return Self::MisspeltKey { found: fields.path(found) };
        }
        let elsewhere = fields.named(below.last().unwrap_or(missing)).take(MOST_LOOKED_AT);
        let found = elsewhere.chain([at]).filter(would_do).min();
        found.map_or(Self::Missing, |found| Self::MisplacedKey { found: fields.path(found) })
    }

    fn of_values(condition: &Condition, field: &Field<'_>) -> Self {
        if condition.parts().next().is_none() && condition.allows_absence {
            return Self::Present;
        }
        let mut leaves = field.leaves.iter().take(MOST_LOOKED_AT);
        leaves.find_map(|found| Self::of_value(condition, found)).unwrap_or(Self::OtherValue)
    }

    fn of_value(condition: &Condition, found: &Found<'_>) -> Option<Self> {
        // `anything-but` accepts almost any change of a value, so that would be no clue.
        if [Leaf::NULL, Leaf::TRUE].iter().all(|leaf| condition.accepts(leaf)) {
            return None;
        }
        let Some(text) = found.text.as_deref() else {
            return condition.accepts(&Leaf::string(found.json())).then_some(Self::NotQuoted);
        };
        let is_bare = || {
            !text.starts_with(['"', '[', '{'])
                && serde_json::from_str::<&RawValue>(text).is_ok_and(|json| json.get() == text)
        };
        Some(if condition.accepts(&Leaf::string(text.trim().as_bytes())) {
            Self::Whitespace
        } else if is_bare() && condition.accepts(&Leaf::bare(text.as_bytes())) {
            Self::Quoted
        } else if condition.accepts_in_any_case(text) {
            Self::LetterCase
        } else if condition.accepts_with_stars(text) {
            Self::PlainStar
        } else {
            condition.strings().take(MOST_LOOKED_AT).find(|wanted| are_alike(wanted, text))?;
            Self::MisspeltValue
        })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Missing => "the event has no such field",
            Self::OtherValue => "the list does not accept the value",
            Self::Present => "the pattern wants the field to be absent",
            Self::LetterCase => "the letter case differs",
            Self::Whitespace => "the value has whitespace around it",
            Self::Quoted => "the value is a string, and the pattern wants it without quotes",
            Self::NotQuoted => "the pattern wants a string, and the value has no quotes",
            Self::PlainStar => r#"* is an ordinary character in a string; use {"wildcard":…}"#,
            Self::MisspeltValue => "the value is spelt slightly differently",
            Self::Object => "the field is an object, and only a value inside it can match",
            Self::EmptyArray => "the field is an empty array, which has no value to match",
            Self::MisspeltKey { found } => return write!(f, "the event spells it {found:?}"),
            Self::MisplacedKey { found } => return write!(f, "the event has it at {found:?}"),
            Self::JsonInString { at } => {
                return write!(
                    f,
                    "{at:?} is a string that holds JSON; patterns do not look inside"
                );
            }
            Self::DifferentElements { others } => {
                let others = others.join(", ");
                return write!(f, "it is met only in another array element than {others}");
            }
        })
    }
}
