//! How the events of one pattern relate to those of another.

use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;
use shiwake_compiler::Patterns;
use shiwake_runtime::{Dialect, PatternError};

use crate::proof::Prover;
use crate::shape::Shape;
use crate::{difference, engine, raw_json};

const PROOF_STEPS: usize = 20_000_000;

/// How a new pattern stands to an old one. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    /// They are proved to match the same events.
    Same,
    /// It is proved to lose no event, and gains one.
    Wider,
    /// It is proved to gain no event, and loses one.
    Narrower,
    /// It gains an event and loses one.
    Different,
    /// For gains or for losses, there is neither a proof nor an example.
    Unknown,
}

/// A [`Relation`], with events that the engine has confirmed.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// How the new pattern stands to the old.
    pub relation: Relation,
    /// An event that only the new one matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gains: Option<Box<RawValue>>,
    /// An event that only the old one matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loses: Option<Box<RawValue>>,
}

/// Compares two patterns.
///
/// ```
/// use shiwake_analysis::{Dialect, Relation, compare};
///
/// let (old, new) = (r#"{"n":[{"numeric":[">",5]}]}"#, r#"{"n":[{"numeric":[">=",5]}]}"#);
/// let comparison = compare(old, new, Dialect::Aws)?;
/// assert_eq!(comparison.relation, Relation::Wider);
/// assert_eq!(comparison.gains.unwrap().get(), r#"{"n":5}"#);
/// # Ok::<(), shiwake_runtime::PatternError>(())
/// ```
///
/// # Errors
/// If one is invalid.
pub fn compare(old: &str, new: &str, dialect: Dialect) -> Result<Comparison, PatternError> {
    compare_sides([Some(old), Some(new)], dialect)
}

/// A side with no pattern matches nothing.
pub(crate) fn compare_sides(
    texts: [Option<&str>; 2],
    dialect: Dialect,
) -> Result<Comparison, PatternError> {
    let mut patterns = Patterns::new(dialect);
    let [old, new] = texts.map(|text| text.map(|text| patterns.push_outlined(text)).transpose());
    let shapes = [old?, new?].map(|outline| {
        outline.map_or(Shape(Vec::new()), |outline| Shape::new(&patterns, &outline))
    });
    let mut matcher = None;
    // For each side: `None` if it is proved to have no event of its own, or else the search's result.
    let [loses, gains] = [0, 1].map(|side| {
        let (own, other) = (&shapes[side], &shapes[1 - side]);
        if Prover::new(&patterns, PROOF_STEPS).covers(other, own) {
            return None;
        }
        let matcher = matcher.get_or_insert_with(|| engine::compile(texts.into_iter().flatten()).matcher());
        let index = texts[..side].iter().flatten().count();
        let is_own = |event: &str| matches!(matcher.matches(event.as_bytes()), Ok([hit]) if hit.index() == index);
        Some(difference::find(&patterns, own, other, is_own))
    });
    let relation = match (&loses, &gains) {
        (None, None) => Relation::Same,
        (None, Some(Some(_))) => Relation::Wider,
        (Some(Some(_)), None) => Relation::Narrower,
        (Some(Some(_)), Some(Some(_))) => Relation::Different,
        _ => Relation::Unknown,
    };
    let [loses, gains] = [loses, gains].map(|event| Some(raw_json(event??.as_bytes())));
    Ok(Comparison { relation, gains, loses })
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
