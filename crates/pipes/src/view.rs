//! A record with its data decoded, as filters, templates and paths see it.

use base64::prelude::{BASE64_STANDARD, Engine};
use shiwake_runtime::{EventError, Isa, Limits, Scanner, Value};

use crate::source::Kind;

/// The levels that a record and a bus's envelope put around data.
const WRAPPING_DEPTH: usize = 4;

/// What a data field turned out to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Absent,
    /// An object or an array.
    Json,
    Plain,
    Binary,
}

/// One for each of [`Kind::data_fields`].
pub(crate) type Shapes = [Shape; 2];

/// How plain text in base64 is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Plain {
    Decoded,
    Encoded,
}

pub(crate) struct Decoder {
    kind: Kind,
    records: Scanner,
    values: Values,
    data: Vec<u8>,
    view: Vec<u8>,
}

impl Decoder {
    pub(crate) fn new(kind: Kind) -> Self {
        let limits = Limits::default();
        let values = Values::new(Limits { max_depth: limits.max_depth - WRAPPING_DEPTH, ..limits });
        Self { kind, records: Scanner::new(), values, data: Vec::new(), view: Vec::new() }
    }

    pub(crate) fn decode<'a>(
        &'a mut self,
        record: &'a [u8],
        plain: Plain,
    ) -> Result<(&'a [u8], Shapes), EventError> {
        let Self { kind, records, values, data, view } = self;
        let (fields, mut shapes) = (kind.data_fields(), [Shape::Absent; 2]);
        if fields.is_empty() {
            return Ok((record, shapes));
        }
        view.clear();
        let (document, mut copied) = (records.scan(record)?, 0);
        for (name, value) in document.root().members() {
            let Some(field) = fields.iter().position(|field| *field == name) else { continue };
            let Some(text) = value.as_str() else { continue };
            data.clear();
            let is_text = matches!(kind, Kind::Queue { .. });
            if is_text || BASE64_STANDARD.decode_vec(&*text, data).is_err() {
                data.clear();
                data.extend_from_slice(text.as_bytes());
            }
            view.extend_from_slice(&record[copied..value.offset()]);
            copied = value.offset() + value.raw().len();
            shapes[field] = if values.is_container(data) {
                view.extend_from_slice(data.trim_ascii());
                Shape::Json
            } else if let Ok(text) = str::from_utf8(data) {
                match plain {
                    Plain::Decoded => serde_json::to_writer(&mut *view, text).expect("it is text"),
                    Plain::Encoded => view.extend_from_slice(value.raw()),
                }
                Shape::Plain
            } else {
                view.extend_from_slice(value.raw());
                Shape::Binary
            };
        }
        view.extend_from_slice(&record[copied..]);
        Ok((view, shapes))
    }
}

/// Scans JSON values of any type. The scanner itself takes only objects.
pub(crate) struct Values {
    scanner: Scanner,
    wrapped: Vec<u8>,
}

impl Values {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { scanner: Scanner::with(limits, Isa::best()), wrapped: Vec::new() }
    }

    /// `None` if `json` is not exactly one value within the limits.
    pub(crate) fn read<T>(&mut self, json: &[u8], read: impl FnOnce(Value<'_>) -> T) -> Option<T> {
        if json.trim_ascii_start().starts_with(b"{") {
            return self.scanner.scan(json).ok().map(|document| read(document.root()));
        }
        self.wrapped.clear();
        [br#"{"":"#, json, b"}"].iter().for_each(|part| self.wrapped.extend_from_slice(part));
        let document = self.scanner.scan(&self.wrapped).ok()?;
        let mut members = document.root().members();
        members.next().filter(|_| members.next().is_none()).map(|(_, value)| read(value))
    }

    fn is_container(&mut self, data: &[u8]) -> bool {
        matches!(data.trim_ascii_start(), [b'{' | b'[', ..]) && self.read(data, |_| ()).is_some()
    }
}
