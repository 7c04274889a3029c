//! What an enrichment or a target answered.

use bytes::Bytes;
use serde_json::value::RawValue;
use shiwake_fanout::{ErrorCode, Failure};
use shiwake_runtime::{Kind, Limits, Value};

use crate::view::Values;

/// A piece of text that is on its way through a pipe.
#[derive(Clone)]
pub(crate) struct Payload {
    pub(crate) bytes: Bytes,
    /// Whether it is one JSON value. If not, it is plain text.
    pub(crate) is_json: bool,
}

/// The records that an enrichment's reply stands for.
pub(crate) fn enriched(reply: &Bytes) -> Result<Vec<Payload>, Failure> {
    let json = |value: &RawValue| Payload {
        bytes: reply.slice_ref(value.get().as_bytes()),
        is_json: true,
    };
    let text = str::from_utf8(reply).map_err(|_| {
        Failure::permanent(ErrorCode::InvalidJson, "the enrichment's reply is not UTF-8")
    })?;
    if let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(text) {
        return Ok(elements.into_iter().map(json).collect());
    }
    Ok(match serde_json::from_str::<&RawValue>(text) {
        Ok(value) if means_nothing(value.get().as_bytes()) => Vec::new(),
        Ok(value) => vec![json(value)],
        Err(_) if text.trim_ascii().is_empty() => Vec::new(),
        Err(_) => vec![Payload { bytes: reply.clone(), is_json: false }],
    })
}

fn means_nothing(json: &[u8]) -> bool {
    match json {
        [b'{', inside @ .., b'}'] => inside.trim_ascii().is_empty(),
        _ => matches!(json, b"null" | b"\"\""),
    }
}

/// The names in a target's `batchItemFailures`. An error fails the whole call.
pub(crate) fn failed_items(reply: &[u8], must_be_json: bool) -> Result<Vec<String>, Failure> {
    if reply.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let name = |item: Value<'_>| Some(item.get("itemIdentifier")?.as_str()?.into_owned());
    let names = |reply: Value<'_>| match reply.get("batchItemFailures") {
        Some(list) if list.kind() == Kind::Array => list.elements().map(name).collect(),
        Some(other) if other.kind() != Kind::Null => None,
        _ => Some(Vec::new()),
    };
    match Values::new(Limits::default()).read(reply, names) {
        Some(names) => names.ok_or_else(|| reported("a malformed batchItemFailures")),
        None if must_be_json => Err(reported("something that is not JSON")),
        None => Ok(Vec::new()),
    }
}

pub(crate) fn reported(what: &str) -> Failure {
    Failure::transient(ErrorCode::ErrorFromTarget, format_args!("the target replied with {what}"))
}
