//! The many ways to write one JSON value.

use fastrand::Rng;

use super::{pick, several};
use crate::{Json, json::WHITESPACE};

/// How freely a value is written. The default is compact, with no needless escapes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// How often whitespace stands beside a token.
    pub space_percent: u32,
    /// How often a character that needs no escape gets one.
    pub escape_percent: u32,
}

impl Style {
    /// Draws a style, often the default.
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            space_percent: *pick(rng, &[0, 0, 0, 10, 60]),
            escape_percent: *pick(rng, &[0, 0, 0, 0, 5, 50]),
        }
    }

    /// Writes a value as JSON text.
    pub fn write(self, rng: &mut Rng, value: &Json) -> String {
        let text = match value {
            Json::Null => "null".to_owned(),
            Json::Bool(value) => value.to_string(),
            Json::Number(spelling) => spelling.clone(),
            Json::String(text) => self.quoted(rng, text),
            Json::Array(elements) => {
                let elements: Vec<String> = elements.iter().map(|e| self.write(rng, e)).collect();
                format!("[{}{}]", elements.join(","), self.space(rng))
            }
            Json::Object(members) => {
                let member = |(key, value): &(String, Json)| {
                    let key = self.write(rng, &Json::String(key.clone()));
                    format!("{key}:{}", self.write(rng, value))
                };
                let members: Vec<String> = members.iter().map(member).collect();
                format!("{{{}{}}}", members.join(","), self.space(rng))
            }
        };
        format!("{}{text}{}", self.space(rng), self.space(rng))
    }

    fn space(self, rng: &mut Rng) -> String {
        if rng.u32(..100) >= self.space_percent {
            return String::new();
        }
        // Some runs are longer than a vector.
        let most = if rng.u32(..40) == 0 { 150 } else { 2 };
        several(rng, (1, most), |rng| *pick(rng, &WHITESPACE))
    }

    fn quoted(self, rng: &mut Rng, text: &str) -> String {
        let mut quoted = String::from('"');
        for c in text.chars() {
            let needless = rng.u32(..100) < self.escape_percent;
            match c {
                _ if needless => quoted += &unicode_escape(rng, c, &quoted),
                '/' if self.escape_percent > 0 => quoted += r"\/",
                '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
                '\0'..' ' => quoted += &unicode_escape(rng, c, &quoted),
                _ => quoted.push(c),
            }
        }
        quoted + "\""
    }
}

fn unicode_escape(rng: &mut Rng, c: char, before: &str) -> String {
    const LONE_HIGH: &str = r"\ud800";
    if c == char::REPLACEMENT_CHARACTER {
        // Half a surrogate pair reads as U+FFFD, as long as it does not complete a pair.
        let high = rng.bool() || before.ends_with(LONE_HIGH);
        return if high { LONE_HIGH } else { r"\udc00" }.to_owned();
    }
    let escape = |unit: &u16| match rng.bool() {
        true => format!(r"\u{unit:04x}"),
        false => format!(r"\u{unit:04X}"),
    };
    c.encode_utf16(&mut [0; 2]).iter().map(escape).collect()
}
