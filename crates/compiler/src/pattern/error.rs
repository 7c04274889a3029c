//! Why a pattern was refused, and where.

use std::fmt::{self, Write};

use shiwake_scanner::{EventError, Kind, Value};

use crate::printable;

/// An invalid pattern. It displays as the path, the cause and, where one is likely, the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}{}{message}", if path.is_empty() { "" } else { ": " })]
pub struct PatternError {
    path: Box<str>,
    message: Box<str>,
    offset: usize,
}

impl PatternError {
    #[cold]
    pub(super) fn new(offset: usize, message: impl fmt::Display) -> Self {
        Self { path: Box::default(), message: printable(message).to_string().into(), offset }
    }

    /// An error about one value.
    #[cold]
    pub(super) fn at(value: Value<'_>, message: impl fmt::Display) -> Self {
        Self::new(value.offset(), message)
    }

    /// An error in the JSON itself. There is no path to name, so it quotes the text from there on.
    #[cold]
    pub(super) fn in_json(text: &str, error: &EventError) -> Self {
        let rest = text[text.floor_char_boundary(error.offset())..].lines().next();
        match rest.map(|rest| rest[..rest.floor_char_boundary(LONGEST_SHOWN)].trim()) {
            None | Some("") => Self::new(error.offset(), error),
            Some(rest) => Self::new(error.offset(), format_args!("{error}, at `{rest}`")),
        }
    }

    /// Works out the path from the offset, so that parsing a valid pattern need not track it.
    pub(super) fn with_path_in(self, mut value: Value<'_>) -> Self {
        let mut path = String::new();
        let holds_error = |child: &Value<'_>| child.offset() <= self.offset;
        let mut in_or = false;
        loop {
            if let Some((key, child)) =
                value.members().take_while(|(_, child)| holds_error(child)).last()
            {
                path.extend((!path.is_empty()).then_some('.'));
                path.push_str(&key);
                (value, in_or) = (child, key == "$or");
            } else if let Some((index, child)) =
                value.elements().take_while(holds_error).enumerate().last()
            {
                write!(path, "[{index}]").expect("a String takes any text");
                value = child;
                if !std::mem::take(&mut in_or) {
                    break;
                }
            } else {
                break;
            }
        }
        Self { path: printable(path).to_string().into(), ..self }
    }

    /// The member or matcher at fault, such as `detail.total[0]`. Empty for the pattern as a whole.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The byte of the pattern's text at which the fault shows, counted from 0.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// The longest part of a pattern that a message repeats, in bytes.
const LONGEST_SHOWN: usize = 60;

/// A value as a message shows it: its text if that is short, else its type.
pub(super) fn shown(value: Value<'_>) -> String {
    match value.kind() {
        _ if value.raw().len() <= LONGEST_SHOWN && !value.raw().contains(&b'\n') => {
            String::from_utf8_lossy(value.raw()).into()
        }
        Kind::Object => "{…}".into(),
        Kind::Array => "[…]".into(),
        Kind::String => "\"…\"".into(),
        _ => "…".into(),
    }
}

/// A key or a string's content as a message shows it: quoted, and cut short if it is long.
pub(super) fn shown_text(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(LONGEST_SHOWN)];
    format!("{head:?}{}", if head == text { "" } else { "…" })
}
