//! YAML as JSON text, with every value on the line where it was written.
//!
//! Working from the parser's events keeps what a tree would lose: repeated keys, the spelling of
//! numbers, and lines.
//!
//! A template may hold what our own documents may not. So a tag such as `!Ref` becomes the object
//! that it is short for, a value that JSON cannot say becomes a mark, and the first of either is noted.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

/// Aliases of aliases grow exponentially, so what they add is bounded.
const MOST_ALIAS_BYTES: usize = 64 << 20;

/// A line, and what is wrong there.
pub(super) type Fault = (usize, String);

/// The only key of an object that stands for a value with no JSON form. Its value says why.
pub(super) const FAULT_KEY: &str = "\u{1}fault";

pub(super) struct Converted {
    pub(super) json: String,
    /// What is wrong, unless the file is a template.
    pub(super) foreign_fault: Option<Fault>,
}

pub(super) fn to_json(yaml: &[u8]) -> Result<Converted, Fault> {
    let yaml = str::from_utf8(yaml).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &yaml[..error.valid_up_to()]).count() + 1;
        (line, "the text is not UTF-8".to_owned())
    })?;
    let mut writer = Writer { line: 1, ..Writer::default() };
    for event in Parser::new_from_str(yaml) {
        let (event, span) =
            event.map_err(|error| explain(yaml, error.marker().line(), error.info()))?;
        writer.write(event, span.start.line()).map_err(|message| (span.start.line(), message))?;
    }
    Ok(Converted { json: writer.json, foreign_fault: writer.foreign_fault })
}

/// Text from a web page often has no-break spaces, which look like spaces and are letters to YAML.
/// The parser may stumble only on the line after one.
fn explain(yaml: &str, line: usize, message: &str) -> Fault {
    let mut near = (1..).zip(yaml.lines()).skip(line.saturating_sub(2)).take(2);
    match near.find(|(_, text)| text.contains('\u{a0}')) {
        Some((suspect, _)) => {
            (line, format!("{message}; line {suspect} has a no-break space, so retype its spaces"))
        }
        None => (line, message.into()),
    }
}

#[derive(Default)]
struct Writer {
    json: String,
    line: usize,
    open: Vec<Collection>,
    anchors: HashMap<usize, Range<usize>>,
    alias_bytes: usize,
    foreign_fault: Option<Fault>,
}

struct Collection {
    is_mapping: bool,
    is_call: bool,
    /// Keys count as well as values.
    nodes: usize,
    anchor: usize,
    start: usize,
}

impl Writer {
    fn write(&mut self, event: Event<'_>, line: usize) -> Result<(), String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_key = self.begin_node(line)?;
                let is_plain = style == ScalarStyle::Plain && tag.is_none();
                let is_string_tag = |tag: &&Tag| tag.is_yaml_core_schema() && tag.suffix == "str";
                let tag = tag.as_deref().filter(|tag| !is_string_tag(tag));
                if is_key && let Some(tag) = tag {
                    return Err(unknown_tag(tag));
                }
                if is_key && is_plain && text == "<<" {
                    self.note_foreign(
                        "merge keys (<<) are not supported; use an alias for a whole value".into(),
                    );
                }
                let start = self.json.len();
                let is_call = self.begin_call(tag);
                match if is_plain && !is_key { literal(&text) } else { Ok(None) } {
                    Ok(Some(literal)) => self.json.push_str(literal),
                    Ok(None) => self.push_string(&text),
                    Err(message) => {
                        self.json.push_str(&serde_json::json!({ FAULT_KEY: message }).to_string());
                        self.note_foreign(message);
                    }
                }
                self.json.extend(is_call.then_some('}'));
                self.end_node(anchor, start);
            }
            Event::Alias(anchor) => {
                let is_key = self.begin_node(line)?;
                let range = self.anchors.get(&anchor).ok_or("an alias is inside its own anchor")?;
                let copy = self.json[range.clone()].replace('\n', "");
                self.alias_bytes += copy.len();
                if self.alias_bytes > MOST_ALIAS_BYTES {
                    return Err("aliases expand to more than 64 MiB".into());
                }
                if is_key && !copy.starts_with('"') {
                    return Err("a key must be a string".into());
                }
                self.json.push_str(&copy);
            }
            Event::SequenceStart(anchor, tag) => self.open(false, anchor, tag.as_deref(), line)?,
            Event::MappingStart(anchor, tag) => self.open(true, anchor, tag.as_deref(), line)?,
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some(Collection { is_mapping, is_call, anchor, start, .. }) = self.open.pop()
                {
                    self.json.push(if is_mapping { '}' } else { ']' });
                    self.json.extend(is_call.then_some('}'));
                    self.end_node(anchor, start);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn open(
        &mut self,
        is_mapping: bool,
        anchor: usize,
        tag: Option<&Tag>,
        line: usize,
    ) -> Result<(), String> {
        if self.begin_node(line)? {
            return Err("a key must be a string; put text with { or [ in quotes".into());
        }
        let start = self.json.len();
        let is_call = self.begin_call(tag);
        self.open.push(Collection { is_mapping, is_call, nodes: 0, anchor, start });
        self.json.push(if is_mapping { '{' } else { '[' });
        Ok(())
    }

    /// Opens the object that a tag is short for, if there is a tag.
    fn begin_call(&mut self, tag: Option<&Tag>) -> bool {
        let Some(tag) = tag else { return false };
        self.note_foreign(unknown_tag(tag));
        let prefix = if ["Ref", "Condition"].contains(&&*tag.suffix) { "" } else { "Fn::" };
        self.json.push('{');
        self.push_string(&format!("{prefix}{}", tag.suffix));
        self.json.push(':');
        true
    }

    fn note_foreign(&mut self, message: String) {
        self.foreign_fault.get_or_insert((self.line, message));
    }

    fn push_string(&mut self, text: &str) {
        self.json.push_str(&serde_json::Value::from(text).to_string());
    }

    /// Writes what goes before a node, and returns whether it is a key.
    fn begin_node(&mut self, line: usize) -> Result<bool, String> {
        let mut is_key = false;
        match self.open.last_mut() {
            None if self.json.is_empty() => {}
            None => return Err("a file can hold only one YAML document".into()),
            Some(parent) => {
                is_key = parent.is_mapping && parent.nodes % 2 == 0;
                if parent.nodes > 0 {
                    self.json.push(if parent.is_mapping && !is_key { ':' } else { ',' });
                }
                parent.nodes += 1;
            }
        }
        self.json.extend((self.line..line).map(|_| '\n'));
        self.line = self.line.max(line);
        Ok(is_key)
    }

    fn end_node(&mut self, anchor: usize, start: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, start..self.json.len());
        }
    }
}

fn unknown_tag(tag: &Tag) -> String {
    format!(
        "the tag !{} has no meaning here; for an environment variable write ${{NAME}}",
        tag.suffix
    )
}

/// The JSON for an unquoted scalar, unless it is a string.
fn literal(text: &str) -> Result<Option<&str>, String> {
    let is_digits = |digits: &str, radix| {
        !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
    };
    let is_decimal =
        text.contains(|digit: char| digit.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let has_radix =
        |prefix, radix| text.strip_prefix(prefix).is_some_and(|digits| is_digits(digits, radix));
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some("null"),
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ if is_decimal && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
            Some(text)
        }
        // An account such as 000000000000.
        _ if is_digits(text, 10) => None,
        _ if is_decimal || has_radix("0x", 16) || has_radix("0o", 8) => {
            return Err("write this number as JSON does, or put it in quotes if it is text".into());
        }
        _ => None,
    })
}
