//! Reads a pattern's objects: nested keys, lists and `$or`.

use shiwake_scanner::{Kind, Value};
use smallvec::SmallVec;

use super::error::shown;
use super::matchers::{self, OPERATORS};
use super::{Dialect, List, PatternError, Terms};
use crate::HeapSize;

const MAX_ALTERNATIVES: usize = 1000;
/// A long pattern can multiply these two far beyond its own size. No `aws` pattern reaches either.
const MAX_CONDITIONS: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 16 << 20;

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

/// Positions of lists.
type Alternative = SmallVec<u32, 12>;

/// The last pattern, expanded into its alternatives.
#[derive(Debug, Default)]
pub(super) struct Expansion {
    pub(super) lists: Vec<List>,
    pub(super) alternatives: Vec<Alternative>,
    prefix: String,
    /// For each path, its place in the alternative at hand, if that place agrees.
    places: Vec<u32>,
}

impl Expansion {
    pub(super) fn read(
        &mut self,
        root: Value<'_>,
        terms: &mut Terms,
        dialect: Dialect,
    ) -> Result<(), PatternError> {
        let Self { lists, alternatives, prefix, .. } = self;
        prefix.clear();
        lists.clear();
        alternatives.clear();
        alternatives.push(Alternative::new());
        let mut reader = Reader {
            terms,
            dialect,
            lists,
            prefix,
            ors: 0,
            conditions: 0,
            path_bytes: 0,
            matcher_bytes: 0,
        };
        reader.object(root, alternatives)?;
        self.places.resize(terms.paths.len(), 0);
        self.drop_replaced();
        Ok(())
    }

    /// Of two lists on one path, the later replaces the earlier.
    fn drop_replaced(&mut self) {
        let Self { lists, alternatives, places, .. } = self;
        for alternative in alternatives {
            let mut kept = 0;
            for index in 0..alternative.len() {
                let list = alternative[index];
                let path = lists[list as usize].path;
                let place = &mut places[path.index()];
                match alternative[..kept].get(*place as usize).map(|&at| &mut lists[at as usize]) {
                    Some(earlier) if earlier.path == path => {
                        earlier.replaced_by = Some(list as usize)
                    }
                    _ => (*place, kept) = (kept as u32, kept + 1),
                }
                alternative[*place as usize] = list;
            }
            alternative.truncate(kept);
        }
    }
}

struct Reader<'a> {
    terms: &'a mut Terms,
    dialect: Dialect,
    lists: &'a mut Vec<List>,
    /// The keys of the enclosing objects, each followed by a dot.
    prefix: &'a mut String,
    /// How many `$or` enclose the current object.
    ors: usize,
    /// In all alternatives together.
    conditions: usize,
    path_bytes: usize,
    matcher_bytes: usize,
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
        let condition = self.terms.list(path, list, self.dialect)?;
        if self.dialect == Dialect::Extended {
            self.conditions += alternatives.len();
            self.path_bytes += self.prefix.len();
            self.matcher_bytes += self.terms.conditions[condition.index()].heap_size();
            self.check_size(list)?;
        }
        alternatives.iter_mut().for_each(|alternative| alternative.push(self.lists.len() as u32));
        let span = list.offset()..list.offset() + list.raw().len();
        self.lists.push(List { path, condition, span, replaced_by: None });
        Ok(())
    }

    fn check_size(&self, place: Value<'_>) -> Result<(), PatternError> {
        matchers::check_compiled_size(self.matcher_bytes, place)?;
        let message = if self.conditions > MAX_CONDITIONS {
            format!(r#""$or" makes more than {MAX_CONDITIONS} conditions in all; split the rule"#)
        } else if self.path_bytes > MAX_PATH_BYTES {
            format!("its paths are longer than {} MiB in all; split the rule", MAX_PATH_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(PatternError::at(place, message))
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
        let copied = before.iter().map(Alternative::len).sum::<usize>();
        self.conditions += copied * (branches.elements().count().min(MAX_ALTERNATIVES) - 1);
        self.check_size(branches)?;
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
