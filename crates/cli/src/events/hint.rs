//! Advice for a file that was probably meant to be read with another flag.

use std::fmt;

use shiwake_runtime::stream::{Event, Format};
use shiwake_runtime::{EventErrorKind, Kind, Scanner, Value};

/// Where AWS's services and tools put their lists of events.
const WRAPPER_KEYS: [&str; 5] = ["Records", "Events", "Entries", "Messages", "logEvents"];

pub(super) enum Hint {
    /// The event holds an array of objects under this key.
    Wrapper(String),
    TooLarge,
    NotLines,
}

impl Hint {
    /// What the first event of a file suggests.
    pub(super) fn for_first<T>(event: &Event<'_, T>, format: Format) -> Option<Self> {
        let json = match event.json().map_err(|invalid| invalid.kind()) {
            Ok(json) => json.trim_ascii(),
            Err(Some(EventErrorKind::TooLarge { .. })) => return Some(Self::TooLarge),
            Err(_) => return None,
        };
        match Scanner::new().scan(json) {
            Ok(document) => wrapper_key(document.root()).map(Self::Wrapper),
            Err(error) => {
                let next_starts =
                    json[..error.offset().min(json.len())].trim_ascii_end().ends_with(b"}")
                        && json.get(error.offset()) == Some(&b'{');
                let is_json = matches!(json, b"{" | b"[" | [b'[', b'{', ..]) || next_starts;
                (format == Format::Lines && is_json).then_some(Self::NotLines)
            }
        }
    }

    /// Whether it still holds, once it is known if that was the file's only event.
    pub(super) fn holds(&self, is_only_event: bool) -> bool {
        is_only_event || matches!(self, Self::NotLines)
    }
}

fn wrapper_key(object: Value<'_>) -> Option<String> {
    let is_alone = object.members().nth(1).is_none();
    let (key, _) = object.members().find(|(key, value)| {
        (is_alone || WRAPPER_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key)))
            && value.elements().next().is_some_and(|first| first.kind() == Kind::Object)
    })?;
    Some(key.into_owned())
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wrapper(key) => write!(
                f,
                "this was read as one event; to read the objects in {key:?}, give --each {key}"
            ),
            Self::TooLarge => f.write_str(
                "if this is a wrapper around many events, name their array, as in --each Records",
            ),
            Self::NotLines => f.write_str(
                "this was read as one event a line, which it does not seem to be; try --format json",
            ),
        }
    }
}
