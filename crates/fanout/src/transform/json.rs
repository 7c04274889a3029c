//! Copying JSON text that is known to be valid.

use memchr::memchr2;
use serde::de::IgnoredAny;

/// Checks that `text` is one JSON value.
pub(super) fn check(text: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str::<IgnoredAny>(text).map(drop)
}

/// Appends `json` without the whitespace between its tokens.
pub fn compact(json: &[u8], out: &mut Vec<u8>) {
    match json {
        [b'{' | b'[', ..] if may_have_gaps(json) => squeeze(json, true, out),
        _ => out.extend_from_slice(json),
    }
}

/// Whitespace between tokens always touches punctuation. Looking for that needs no knowledge of
/// where the strings are, so the loop has no branches and becomes vector code.
fn may_have_gaps(json: &[u8]) -> bool {
    // Bit 5 tells a brace from a bracket.
    let is = |byte: u8, brace: u8| (byte | 0x20 == brace) | (byte == b',') | (byte == b':');
    json.iter().zip(&json[1..]).fold(false, |found, (&left, &right)| {
        found | (is(left, b'{') & (right <= b' ')) | ((left <= b' ') & is(right, b'}'))
    })
}

/// As [`compact`], and without the quotes around its strings. Quotes inside them stay escaped.
pub(super) fn unquoted(json: &[u8], out: &mut Vec<u8>) {
    match json {
        [b'"', content @ .., b'"'] => out.extend_from_slice(content),
        other => squeeze(other, false, out),
    }
}

/// Appends the content of a JSON string. Half a surrogate pair has no other form, and stays escaped.
pub(super) fn unescaped(string: &[u8], out: &mut Vec<u8>) {
    match serde_json::from_slice::<String>(string) {
        Ok(content) => out.extend_from_slice(content.as_bytes()),
        Err(_) => unquoted(string, out),
    }
}

/// The JSON string for `text`.
pub fn string(text: &str) -> Vec<u8> {
    serde_json::to_vec(text).expect("any text has a JSON form")
}

/// The JSON string for a time, to the millisecond.
pub(super) fn time(time: jiff::Timestamp) -> Vec<u8> {
    format!("\"{time:.3}\"").into()
}

/// A JSON object in the making.
#[derive(Default)]
pub(crate) struct Object(Vec<u8>);

impl Object {
    pub(crate) fn push(&mut self, key: &str, json: &[u8]) {
        self.0.push(if self.0.is_empty() { b'{' } else { b',' });
        serde_json::to_writer(&mut self.0, key).expect("any text has a JSON form");
        self.0.push(b':');
        self.0.extend_from_slice(json);
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.0.extend_from_slice(if self.0.is_empty() { b"{}" } else { b"}" });
        self.0
    }
}

/// Copies the longest runs that it can: compact text with its quotes is one run.
fn squeeze(json: &[u8], keep_quotes: bool, out: &mut Vec<u8>) {
    out.reserve(json.len());
    let (mut run, mut at) = (0, 0);
    let mut leave_out = |at: usize| {
        out.extend_from_slice(&json[run..at]);
        run = json.len().min(at + 1);
    };
    while let Some(&byte) = json.get(at) {
        if byte == b'"' {
            let close = closing_quote(json, at + 1);
            if !keep_quotes {
                leave_out(at);
                leave_out(close);
            }
            at = close;
        } else if byte <= b' ' {
            leave_out(at);
        }
        at += 1;
    }
    leave_out(json.len());
}

/// Finds the end of the string whose content starts at `at`, or else the end of the text.
pub(super) fn closing_quote(json: &[u8], mut at: usize) -> usize {
    while let Some(found) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    json.len()
}
