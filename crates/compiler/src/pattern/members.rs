//! Reads a pattern's objects: nested keys, lists and `$or`.

use shiwake_scanner::{Kind, Value};
use smallvec::SmallVec;

use super::error::shown;
use super::matchers::OPERATORS;
use super::{PatternError, Terms};
use crate::{ConditionId, PathId};

const MAX_ALTERNATIVES: usize = 1000;

/// With the operators, these cannot be keys inside a `$or`.
const RESERVED: [&str; 15] = [
    "=",
    "<",
    "<=",
    ">",
    ">=",
    "regex",
    "not-wildcard",
    "not-equals-ignore-case",
    "date-after",
    "date-on-or-after",
    "date-before",
    "date-on-or-before",
    "in-date-range",
    "ip-address-in-range",
    "ip-address-not-in-range",
];

/// Conditions, no two on one path.
type Alternative = SmallVec<(PathId, ConditionId), 6>;

/// The buffers for expanding a pattern into its alternatives.
#[derive(Debug, Default)]
pub(super) struct Expansion {
    prefix: String,
    alternatives: Vec<Alternative>,
}

impl Expansion {
    pub(super) fn read(
        &mut self,
        root: Value<'_>,
        terms: &mut Terms,
    ) -> Result<&[Alternative], PatternError> {
        self.prefix.clear();
        self.alternatives.clear();
        self.alternatives.push(Alternative::new());
        Reader { terms, prefix: &mut self.prefix, ors: 0 }.object(root, &mut self.alternatives)?;
        Ok(&self.alternatives)
    }
}

struct Reader<'a> {
    terms: &'a mut Terms,
    /// The keys of the enclosing objects, each followed by a dot.
    prefix: &'a mut String,
    /// How many `$or` enclose the current object.
    ors: usize,
}

impl Reader<'_> {
    /// Adds an object's members to each of `alternatives`.
    fn object(
        &mut self,
        object: Value<'_>,
        alternatives: &mut Vec<Alternative>,
    ) -> Result<(), PatternError> {
        let (mut is_empty, prefix_len) = (true, self.prefix.len());
        for (key, value) in object.members() {
            is_empty = false;
            if key == "$or" {
                self.or(value, alternatives)?;
                continue;
            }
            self.check_member(&key, value)?;
            self.prefix.push_str(&key);
            if value.kind() == Kind::Object {
                self.prefix.push('.');
                self.object(value, alternatives)?;
            } else {
                self.list(value, alternatives)?;
            }
            self.prefix.truncate(prefix_len);
        }
        if is_empty {
            let message = r#"an empty object is not a pattern; name a field, as in {"source":[{"exists":true}]}"#;
            return Err(PatternError::at(object, message));
        }
        Ok(())
    }

    fn check_member(&self, key: &str, value: Value<'_>) -> Result<(), PatternError> {
        let is_operator = || OPERATORS.contains(&key);
        let message = match value.kind() {
            _ if self.ors > 0 && (is_operator() || RESERVED.contains(&key)) => {
                format!(
                    r#"{key:?} is reserved inside "$or"; an operator belongs in a field's list, as in "field":[{{"prefix":"a"}}]"#
                )
            }
            Kind::Object | Kind::Array => return Ok(()),
            _ if is_operator() && !self.prefix.is_empty() => {
                let mut matcher = format!("{{{key:?}:{}}}", shown(value));
                // Brackets around an inner operator alone would turn the outer one into a field.
                if let Some((_, outer)) = self.prefix.trim_end_matches('.').rsplit_once('.')
                    && matches!(outer, "anything-but" | "prefix" | "suffix")
                {
                    matcher = format!("{{{outer:?}:{matcher}}}");
                }
                format!("an operator needs [ ] around its object; write [{matcher}]")
            }
            _ => format!("a value needs [ ] around it; write [{}]", shown(value)),
        };
        Err(PatternError::at(value, message))
    }

    fn list(
        &mut self,
        list: Value<'_>,
        alternatives: &mut [Alternative],
    ) -> Result<(), PatternError> {
        let path = self.terms.path(self.prefix);
        let condition = self.terms.list(path, list)?;
        for alternative in alternatives {
            // Of two lists on one path, the later replaces the earlier.
            match alternative.iter_mut().find(|(other, _)| *other == path) {
                Some(earlier) => earlier.1 = condition,
                None => alternative.push((path, condition)),
            }
        }
        Ok(())
    }

    fn or(
        &mut self,
        branches: Value<'_>,
        alternatives: &mut Vec<Alternative>,
    ) -> Result<(), PatternError> {
        if branches.elements().count() < 2
            || branches.elements().any(|branch| branch.kind() != Kind::Object)
        {
            let message =
                r#""$or" needs a list of two or more patterns, as in [{"a":[1]},{"b":[2]}]"#;
            return Err(PatternError::at(branches, message));
        }
        self.ors += 1;
        let before = std::mem::take(alternatives);
        for branch in branches.elements() {
            let mut taken = before.clone();
            self.object(branch, &mut taken)?;
            alternatives.append(&mut taken);
            if alternatives.len() > MAX_ALTERNATIVES {
                let message = format!(
                    r#""$or" makes more than {MAX_ALTERNATIVES} combinations; put values of one field in one list, or split the rule"#
                );
                return Err(PatternError::at(branches, message));
            }
        }
        self.ors -= 1;
        Ok(())
    }
}
