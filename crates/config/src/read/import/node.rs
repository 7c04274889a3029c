//! A tree of values that know their lines, and that may be unknown.

use std::collections::HashSet;

use serde_json::value::RawValue;

use crate::Cause;
use crate::read::Reader;
use crate::read::object::Object;
use crate::read::yaml::FAULT_KEY;

/// Deeper than any template goes, and shallow enough for the stack.
const MOST_LEVELS: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct Node {
    /// For a member, the line of its key.
    pub(super) line: u64,
    pub(super) value: Value,
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Null,
    /// `AWS::NoValue`, which removes a member or an element.
    Absent,
    /// A number or boolean, as it is spelt.
    Literal(Box<str>),
    Text(Box<str>),
    /// A parameter of type `Number`: text, but where a pattern takes only a number.
    Digits(Box<str>),
    List(Vec<Node>),
    Map(Vec<(Box<str>, Node)>),
    Unknown(Vec<Gap>),
}

/// Why a value is unknown.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Gap {
    pub(super) line: u64,
    pub(super) kind: GapKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum GapKind {
    /// A parameter that the template declares.
    Parameter(Box<str>),
    /// Something that has a value only once it is deployed.
    Deployed(Box<str>),
    Invalid(String),
}

pub(super) type Outcome<T> = Result<T, Vec<Gap>>;

impl Gap {
    pub(super) fn invalid(line: u64, message: impl Into<String>) -> Vec<Self> {
        vec![Self { line, kind: GapKind::Invalid(message.into()) }]
    }

    /// The parameter that would fill it.
    pub(super) fn name(&self) -> Option<&str> {
        match &self.kind {
            GapKind::Parameter(name) | GapKind::Deployed(name) => Some(name),
            GapKind::Invalid(_) => None,
        }
    }

    pub(super) fn deployed(line: u64, name: &str) -> Vec<Self> {
        vec![Self { line, kind: GapKind::Deployed(name.into()) }]
    }
}

impl From<Gap> for Cause {
    fn from(gap: Gap) -> Self {
        match gap.kind {
            GapKind::Parameter(name) => Self::UnsetParameter(name),
            GapKind::Deployed(name) => Self::NotDeployed(name),
            GapKind::Invalid(message) => Self::Document(message),
        }
    }
}

/// All the values, or else the gaps of all, so that one run names every flag to pass.
pub(super) fn all<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    const MOST_GAPS: usize = 32;
    let (mut values, mut gaps) = (Vec::new(), Vec::<Gap>::new());
    for outcome in outcomes {
        match outcome {
            Ok(value) => values.push(value),
            Err(new) => {
                for gap in new {
                    if gaps.len() < MOST_GAPS && gaps.iter().all(|old| old.kind != gap.kind) {
                        gaps.push(gap);
                    }
                }
            }
        }
    }
    if gaps.is_empty() { Ok(values) } else { Err(gaps) }
}

pub(super) static NULL: Node = Node { line: 0, value: Value::Null };

impl Node {
    pub(super) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null | Value::Absent)
    }

    /// A member, or null. A member of something unknown is unknown too.
    pub(super) fn get(&self, key: &str) -> &Self {
        match &self.value {
            Value::Map(members) => {
                members.iter().find(|(name, _)| **name == *key).map_or(&NULL, |(_, node)| node)
            }
            Value::Unknown(_) => self,
            _ => &NULL,
        }
    }

    /// Null has none.
    pub(super) fn members(&self) -> Outcome<&[(Box<str>, Self)]> {
        match &self.value {
            Value::Map(members) => Ok(members),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.must_be("an object")),
        }
    }

    /// Null has none.
    pub(super) fn elements(&self) -> Outcome<&[Self]> {
        match &self.value {
            Value::List(elements) => Ok(elements),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.must_be("a list")),
        }
    }

    /// The text of any scalar.
    pub(super) fn scalar(&self) -> Outcome<&str> {
        match &self.value {
            Value::Literal(text) | Value::Text(text) | Value::Digits(text) => Ok(text),
            _ => Err(self.must_be("a string")),
        }
    }

    /// `None` for null, and for the empty string, which Terraform writes for what is not set.
    pub(super) fn text(&self) -> Outcome<Option<&str>> {
        if self.is_null() {
            return Ok(None);
        }
        self.scalar().map(|text| Some(text).filter(|text| !text.is_empty()))
    }

    /// The JSON that a string holds, or else the value as JSON.
    pub(super) fn json(&self) -> Outcome<String> {
        match &self.value {
            Value::Text(json) => Ok(json.to_string()),
            _ => self.to_json(false),
        }
    }

    pub(super) fn to_json(&self, is_numeric: bool) -> Outcome<String> {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        Ok(match &self.value {
            Value::Null | Value::Absent => "null".into(),
            Value::Literal(text) => text.to_string(),
            Value::Digits(text) if is_numeric => text.to_string(),
            Value::Text(text) | Value::Digits(text) => quoted(text),
            Value::List(elements) => {
                format!(
                    "[{}]",
                    all(elements.iter().map(|node| node.to_json(is_numeric)))?.join(",")
                )
            }
            Value::Map(members) => {
                let members = all(members.iter().map(|(key, node)| {
                    Ok(format!("{}:{}", quoted(key), node.to_json(&**key == "numeric")?))
                }))?;
                format!("{{{}}}", members.join(","))
            }
            Value::Unknown(gaps) => return Err(gaps.clone()),
        })
    }

    /// Why it is not what was `expected`.
    pub(super) fn must_be(&self, expected: &str) -> Vec<Gap> {
        match &self.value {
            Value::Unknown(gaps) => gaps.clone(),
            _ => Gap::invalid(self.line, format!("expected {expected} here")),
        }
    }
}

impl Reader<'_> {
    pub(super) fn tree(&self, root: &Object<'_>) -> Node {
        let line = self.line_of(root.text);
        Node { line, value: self.map(root, 0) }
    }

    fn node(&self, raw: &RawValue, line: u64, level: usize) -> Node {
        let text = raw.get();
        let value = match text.as_bytes()[0] {
            _ if level > MOST_LEVELS => Ok(Value::Unknown(Gap::invalid(
                line,
                format!("this is nested deeper than {MOST_LEVELS} levels"),
            ))),
            b'{' => Object::parse(text.as_bytes()).map(|object| self.map(&object, level)),
            b'[' => serde_json::from_str::<Vec<&RawValue>>(text).map(|elements| {
                let node =
                    |raw: &&RawValue| self.node(raw, self.line_of(raw.get().as_bytes()), level + 1);
                Value::List(elements.iter().map(node).collect())
            }),
            b'"' => serde_json::from_str(text).map(Value::Text),
            b'n' => Ok(Value::Null),
            _ => Ok(Value::Literal(text.into())),
        };
        let unreadable =
            |error| Value::Unknown(Gap::invalid(line, crate::read::bare_message(&error)));
        Node { line, value: value.unwrap_or_else(unreadable) }
    }

    fn map(&self, object: &Object<'_>, level: usize) -> Value {
        let members = object.members().map(|(name, key, value)| {
            (
                Box::<str>::from(name),
                self.node(value, self.line_of(key.get().as_bytes()), level + 1),
            )
        });
        let members: Vec<_> = members.collect();
        match &members[..] {
            [(key, Node { line, value: Value::Text(fault) })] if &**key == FAULT_KEY => {
                Value::Unknown(Gap::invalid(*line, &**fault))
            }
            _ => Value::Map(merged(members)),
        }
    }
}

/// Applies YAML's merge key. The first of a key counts, and an object's own keys come first.
fn merged(mut members: Vec<(Box<str>, Node)>) -> Vec<(Box<str>, Node)> {
    let Some(at) = members.iter().position(|(key, _)| &**key == "<<") else { return members };
    let (_, sources) = members.remove(at);
    let mut seen: HashSet<_> = members.iter().map(|(key, _)| key.clone()).collect();
    for source in sources.elements().unwrap_or(std::slice::from_ref(&sources)) {
        let inherited = source.members().unwrap_or_default().iter();
        members.extend(inherited.filter(|(key, _)| seen.insert(key.clone())).cloned());
    }
    members
}
