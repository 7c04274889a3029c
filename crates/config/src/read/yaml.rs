//! YAML as JSON text, with every value on the line where it was written.
//!
//! Working from the parser's events keeps what a tree would lose: repeated keys, the spelling of
//! numbers, and lines.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

/// Aliases of aliases grow exponentially, so what they add is bounded.
const MOST_ALIAS_BYTES: usize = 64 << 20;

/// A line, and what is wrong there.
type Fault = (usize, String);

pub(super) fn to_json(yaml: &[u8]) -> Result<String, Fault> {
    let yaml = str::from_utf8(yaml).map_err(|error| {
        let line = memchr::memchr_iter(b'\n', &yaml[..error.valid_up_to()]).count() + 1;
        (line, "the text is not UTF-8".to_owned())
    })?;
    let mut writer = Writer { line: 1, ..Writer::default() };
    for event in Parser::new_from_str(yaml) {
        let (event, span) =
            event.map_err(|error| (error.marker().line(), error.info().to_owned()))?;
        writer.write(event, span.start.line()).map_err(|message| (span.start.line(), message))?;
    }
    Ok(if writer.json.is_empty() { "null".into() } else { writer.json })
}

#[derive(Default)]
struct Writer {
    json: String,
    line: usize,
    open: Vec<Collection>,
    anchors: HashMap<usize, Range<usize>>,
    alias_bytes: usize,
}

struct Collection {
    is_mapping: bool,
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
                let is_plain = style == ScalarStyle::Plain && !is_string_tag(tag.as_deref())?;
                if is_key && is_plain && text == "<<" {
                    return Err(
                        "merge keys (<<) are not supported; use an alias for a whole value".into(),
                    );
                }
                let start = self.json.len();
                is_string_tag(tag.as_deref())?;
                match if is_plain && !is_key { literal(&text)? } else { None } {
                    Some(literal) => self.json.push_str(literal),
                    None => self.json.push_str(&serde_json::Value::from(&*text).to_string()),
                }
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
                if let Some(Collection { is_mapping, anchor, start, .. }) = self.open.pop() {
                    self.json.push(if is_mapping { '}' } else { ']' });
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
        if let Some(tag) = tag {
            return Err(unknown_tag(tag));
        }
        self.open.push(Collection { is_mapping, nodes: 0, anchor, start: self.json.len() });
        self.json.push(if is_mapping { '{' } else { '[' });
        Ok(())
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

fn is_string_tag(tag: Option<&Tag>) -> Result<bool, String> {
    match tag {
        None => Ok(false),
        Some(tag) if tag.is_yaml_core_schema() && tag.suffix == "str" => Ok(true),
        Some(tag) => Err(unknown_tag(tag)),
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
