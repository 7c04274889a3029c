//! Conditions that no event in EventBridge's envelope can meet.
//!
//! Rules may also be for plain JSON, or for a pipe's records. So by default a pattern is held to the
//! envelope only as far as its own keys show that it expects one.

use shiwake_compiler::{Condition, ConditionId, Outline, Patterns};

use super::{Check, Finding, Severity};
use crate::shape::{never_holds, top};
use crate::spelling::are_alike;

/// All hold strings, but for `detail`, which is an object.
const KEYS: [&str; 10] = [
    "detail-type",
    "detail",
    "source",
    "account",
    "resources",
    "region",
    "time",
    "id",
    "version",
    "replay-name",
];
/// An event may have no value for these.
const OPTIONAL: [&str; 2] = ["resources", "replay-name"];

/// Whether the events come in EventBridge's envelope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Envelope {
    /// Judge each pattern by its keys.
    #[default]
    Auto,
    /// They all do.
    Always,
    /// They may be any JSON.
    Never,
}

/// A condition, seen from its first key.
struct Field<'a> {
    condition: &'a Condition,
    key: &'a str,
    is_nested: bool,
    /// The key of the envelope that it is, or is spelt almost as.
    meant: Option<&'static str>,
}

pub(super) fn check(patterns: &Patterns, outline: &Outline, envelope: Envelope) -> Vec<Finding> {
    let fields = outline.lists.iter().map(|list| Field::new(patterns, list.condition));
    let fields: Vec<_> = fields.collect();
    let faults: Vec<_> = fields.iter().map(Field::fault).collect();
    if envelope == Envelope::Never || faults.iter().all(Option::is_none) {
        return Vec::new();
    }
    let names = |key| fields.iter().any(|field| field.meant == Some(key));
    let is_sure = envelope == Envelope::Always
        || names("detail-type")
        || names("source") && names("detail")
        || fields.iter().any(Field::names_aws_service);
    if !is_sure && !["source", "detail", "account", "resources"].into_iter().any(names) {
        return Vec::new();
    }
    let is_dead = super::has_fault_throughout(outline, |position| faults[position].is_some());
    let severity = if is_sure && is_dead { Severity::Error } else { Severity::Warning };
    let effect = if is_dead { "no EventBridge event can match: " } else { "" };
    let mut findings: Vec<Finding> = Vec::new();
    for (field, (check, cause)) in fields.iter().zip(faults).filter_map(|(a, b)| Some((a, b?))) {
        // One key at fault may have many lists under it.
        if findings.last().is_none_or(|last| last.path.as_deref() != Some(field.key)) {
            findings
                .push(Finding::new(severity, check, [effect, &cause].concat()).on(&[field.key]));
        }
    }
    findings
}

impl<'a> Field<'a> {
    fn new(patterns: &'a Patterns, id: ConditionId) -> Self {
        let condition @ &Condition { path, .. } = patterns.condition(id);
        let first = top(patterns, path);
        let key = str::from_utf8(&patterns.paths()[first.index()].key).unwrap_or_default();
        let exact = KEYS.into_iter().find(|&known| known == key);
        let meant = exact.or_else(|| KEYS.into_iter().find(|known| are_alike(known, key)));
        Self { condition, key, is_nested: first != path, meant }
    }

    fn names_aws_service(&self) -> bool {
        self.meant == Some("source") && self.condition.strings().any(|one| one.starts_with("aws."))
    }

    /// Why no envelope meets it, if that is so.
    fn fault(&self) -> Option<(Check, String)> {
        let Self { condition, key, is_nested, meant } = *self;
        let is_string = meant == Some(key) && key != "detail" && !is_nested;
        if condition.allows_absence && (!is_string || OPTIONAL.contains(&key)) {
            return None;
        }
        let cause = match meant {
            Some(meant) if meant != key => {
                return Some((Check::MisspeltKey, format!("the envelope spells it {meant:?}")));
            }
            None => r#"the envelope has no such key; an event's own fields are under "detail""#,
            Some("detail") if is_nested => return None,
            Some("detail") => "it is an object, and only a value inside it can match",
            Some(_) if is_nested => "it has no fields inside it",
            Some(_) if !condition.refuses_strings() => return None,
            Some(_) if never_holds(condition) => return None,
            Some(_) if condition.parts().next().is_none() => "every event has it",
            Some(_) => "it is a string, and the list accepts none; put the value in quotes",
        };
        Some((Check::NotInEnvelope, cause.into()))
    }
}
