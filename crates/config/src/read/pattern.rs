//! A file that is one bare pattern.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::object::Object;
use super::{DOCUMENT_KEYS, Reader};
use crate::problem::suggest;
use crate::{Origin, Rule};

/// Whether an object was meant as a pattern, be it a valid one or not, and not as our rule or document.
pub(super) fn is_pattern(root: &Object<'_>) -> bool {
    let lists_rules = |value: &RawValue| {
        let elements = serde_json::from_str::<Vec<&RawValue>>(value.get());
        let is_rule = |first: &&RawValue| {
            Object::parse(first.get().as_bytes()).is_ok_and(|first| first.get("name").is_some())
        };
        elements.is_ok_and(|elements| elements.first().is_none_or(is_rule))
    };
    let is_ours = |(name, _, value): (&str, _, &RawValue)| match name {
        "name" => !value.get().starts_with(['[', '{']),
        "pattern" => !value.get().starts_with('['),
        "$or" => false,
        _ => {
            DOCUMENT_KEYS.contains(&name)
                || (suggest(name, DOCUMENT_KEYS.iter().copied()).is_some() && lists_rules(value))
        }
    };
    root.members().next().is_some() && !root.members().any(is_ours)
}

impl Reader<'_> {
    /// The rule takes the file's name.
    pub(super) fn bare_pattern(&mut self, pattern: &RawValue) {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = self.config.label(&stem, self.path);
        let origin = Origin::Line(Arc::clone(self.path), self.line_of(pattern.get().as_bytes()));
        self.config.push(Rule { origin, ..Rule::new(&name, pattern.get()) });
    }
}
