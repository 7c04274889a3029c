//! EventBridge's subset of JSON paths.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use shiwake_scanner::{Kind, Value};

use super::json;

const MAX_PATH: usize = 256;

/// A place in an event: `$`, then any of `.name`, `[0]`, `.*` and `[*]`.
///
/// A path with a wildcard selects an array of all that it matches. Of repeated keys, a name selects
/// the first.
///
/// ```
/// use shiwake_fanout::transform::JsonPath;
///
/// let mut scanner = shiwake_scanner::Scanner::new();
/// let event = scanner.scan(br#"{"items":[{"sku":"a"},{"sku":"b"}]}"#)?;
/// let text = |path: &str| path.parse().map(|path: JsonPath| path.text(event.root()));
/// assert_eq!(text("$.items[1].sku")?.unwrap(), "b");
/// assert_eq!(text("$.items[*].sku")?.unwrap(), r#"["a","b"]"#);
/// assert_eq!(text("$.total")?, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JsonPath {
    steps: Box<[Step]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Name(Box<str>),
    Index(usize),
    Wildcard,
}

impl JsonPath {
    /// A selected string's content, or any other selection as compact JSON. `null` counts as absent.
    pub fn text<'a>(&self, root: Value<'a>) -> Option<Cow<'a, str>> {
        let selected = match follow(root, &self.steps) {
            (Some(value), []) if value.kind() == Kind::String => return value.as_str(),
            (Some(value), []) if value.kind() == Kind::Null => return None,
            _ => self.select(root)?,
        };
        let mut text = Vec::new();
        json::compact(&selected, &mut text);
        Some(String::from_utf8_lossy_owned(text).into())
    }

    /// The JSON text of what the path selects, with the event's whitespace.
    pub(super) fn select<'a>(&self, root: Value<'a>) -> Option<Cow<'a, [u8]>> {
        if !self.steps.contains(&Step::Wildcard) {
            return follow(root, &self.steps).0.map(|value| value.raw().into());
        }
        let mut array = vec![b'['];
        gather(root, &self.steps, &mut array);
        array.pop_if(|last| *last == b',');
        array.push(b']');
        Some(array.into())
    }
}

/// Takes the steps before the first wildcard. Returns where they lead, and the steps that are left.
fn follow<'a, 's>(mut value: Value<'a>, mut steps: &'s [Step]) -> (Option<Value<'a>>, &'s [Step]) {
    loop {
        let child = match steps.first() {
            Some(Step::Name(name)) => value.get(name),
            Some(Step::Index(index)) => value.elements().nth(*index),
            Some(Step::Wildcard) | None => return (Some(value), steps),
        };
        let Some(child) = child else { return (None, steps) };
        (value, steps) = (child, &steps[1..]);
    }
}

/// Appends each match, and a comma after it.
fn gather(value: Value<'_>, steps: &[Step], out: &mut Vec<u8>) {
    match follow(value, steps) {
        (None, _) => {}
        (Some(value), []) => {
            out.extend_from_slice(value.raw());
            out.push(b',');
        }
        (Some(value), [_wildcard, rest @ ..]) => {
            for child in value.elements().chain(value.members().map(|(_, child)| child)) {
                gather(child, rest, out);
            }
        }
    }
}

impl FromStr for JsonPath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        let refuse = |rest: &str, kind| PathError {
            path: path.chars().take(MAX_PATH).collect(),
            column: path[..path.len() - rest.len()].chars().count() + 1,
            kind,
        };
        if let Some((excess, _)) = path.char_indices().nth(MAX_PATH) {
            return Err(refuse(&path[excess..], PathErrorKind::TooLong));
        }
        let mut rest = path.strip_prefix('$').ok_or_else(|| refuse(path, PathErrorKind::NoRoot))?;
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = parse_step(rest).map_err(|kind| refuse(rest, kind))?;
            steps.push(step);
            rest = after;
        }
        Ok(Self { steps: steps.into() })
    }
}

fn parse_step(text: &str) -> Result<(Step, &str), PathErrorKind> {
    if let Some(text) = text.strip_prefix('.') {
        return match text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len())) {
            ("", _) => Err(PathErrorKind::NoName),
            ("*", rest) => Ok((Step::Wildcard, rest)),
            (name, rest) => Ok((Step::Name(name.into()), rest)),
        };
    }
    let text = text.strip_prefix('[').ok_or(PathErrorKind::NoStep)?;
    match text.split_once(']') {
        Some(("*", rest)) => Ok((Step::Wildcard, rest)),
        Some((digits, rest)) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            Ok((Step::Index(digits.parse().map_err(|_| PathErrorKind::BadIndex)?), rest))
        }
        _ => Err(PathErrorKind::BadIndex),
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("$")?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Name(name) => write!(f, ".{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Wildcard => f.write_str(".*"),
        })
    }
}

/// Why, and where, a path is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("path {path:?}, character {column}: {kind}")]
pub struct PathError {
    path: String,
    column: usize,
    kind: PathErrorKind,
}

impl PathError {
    /// Where the fault starts, in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The fault.
    pub fn kind(&self) -> PathErrorKind {
        self.kind
    }
}

/// What is wrong with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathErrorKind {
    /// It is too long.
    #[error("a path has at most {MAX_PATH} characters")]
    TooLong,
    /// It does not start with `$`.
    #[error("a path starts with \"$\"")]
    NoRoot,
    /// Something other than a step follows a step.
    #[error("expected \".\" or \"[\"")]
    NoStep,
    /// A dot has no name after it.
    #[error("expected a name or \"*\" after the dot")]
    NoName,
    /// Brackets are left open, or hold a name, filter, slice or negative index.
    #[error("expected an index such as [0], or [*]; write a name after a dot")]
    BadIndex,
}
