//! Reads a pattern's objects: nested keys, lists and `$or`.

use shiwake_scanner::{Kind, Value};

use super::error::shown;
use super::matchers::{self, OPERATORS};
use super::{Alternative, List, Pattern, PatternError};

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

pub(super) fn read(root: Value<'_>) -> Result<Pattern, PatternError> {
    let mut reader = Reader {
        lists: Vec::new(),
        paths: String::with_capacity(64),
        prefix: String::new(),
        ors: 0,
    };
    let mut alternatives = vec![Alternative::new()];
    reader.object(root, &mut alternatives)?;
    let Reader { lists, paths, .. } = reader;

    // Of two lists on one path, the later replaces the earlier.
    let path = |list: u32| &paths[lists[list as usize].path];
    for alternative in &mut alternatives {
        alternative.sort_unstable_by(|&a, &b| path(a).cmp(path(b)).then(b.cmp(&a)));
        alternative.dedup_by(|a, b| path(*a) == path(*b));
        alternative.sort_unstable();
    }
    Ok(Pattern { lists, paths, alternatives })
}

struct Reader {
    lists: Vec<List>,
    paths: String,
    /// The keys of the enclosing objects, each followed by a dot.
    prefix: String,
    /// How many `$or` enclose the current object.
    ors: usize,
}

impl Reader {
    /// Adds an object's members to each of `alternatives`.
    fn object(
        &mut self,
        object: Value<'_>,
        alternatives: &mut Vec<Alternative>,
    ) -> Result<(), PatternError> {
        let (lists_before, prefix_len) = (self.lists.len(), self.prefix.len());
        for (key, value) in object.members() {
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
        if self.lists.len() == lists_before {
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
        let (test, allows_absence) = matchers::read(list)?;
        for alternative in alternatives {
            alternative.push(self.lists.len() as u32);
        }
        let start = self.paths.len();
        self.paths.push_str(&self.prefix);
        self.lists.push(List { path: (start..self.paths.len()).into(), test, allows_absence });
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
