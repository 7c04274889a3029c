//! Writes a JSON object again in another spelling. Numbers and repeated keys stay as they are.

use std::net::IpAddr;

use anyhow::Result;
use fastrand::Rng;
use shiwake_scanner::{Kind, Scanner, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// No whitespace, and no escape that JSON does not require.
    Plain,
    /// Each object's members in a random order.
    ShuffledKeys,
    /// A space after each `:` and `,`.
    Spaces,
    /// Each string value starts with a `\u` escape: the most unescaping for the fewest bytes.
    EscapeInValues,
    /// Each key starts with a `\u` escape.
    EscapeInKeys,
    /// Every character of every key and value is a `\u` escape.
    AllEscaped,
    /// One more member holds the whole event as a string, as a queue message's body does.
    EscapedJson,
    /// Kana in place of the letters of string values. Rules translated alike still match.
    Japanese,
    /// The same, with the kana as `\u` escapes.
    JapaneseEscaped,
}

impl Spelling {
    pub(super) fn is_japanese(self) -> bool {
        matches!(self, Self::Japanese | Self::JapaneseEscaped)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Key,
    Value,
}

pub(super) struct Respeller {
    spelling: Spelling,
    rng: Rng,
    out: String,
}

impl Respeller {
    pub(super) fn new(spelling: Spelling, seed: u64) -> Self {
        Self { spelling, rng: Rng::with_seed(seed), out: String::new() }
    }

    pub(super) fn respell(&mut self, object: &[u8]) -> Result<String> {
        self.value(Scanner::new().scan(object)?.root());
        let text = std::mem::take(&mut self.out);
        Ok(match self.spelling {
            Spelling::EscapedJson => {
                let comma = if text == "{}" { "" } else { "," };
                format!(r#"{{"raw-copy":{}{comma}{}"#, serde_json::to_string(&text)?, &text[1..])
            }
            _ => text,
        })
    }

    fn value(&mut self, value: Value) {
        match value.kind() {
            Kind::Object => {
                let mut members: Vec<_> = value.members().collect();
                if self.spelling == Spelling::ShuffledKeys {
                    self.rng.shuffle(&mut members);
                }
                self.list(['{', '}'], members, |this, (key, value)| {
                    this.string(&key, Role::Key);
                    this.separator(':');
                    this.value(value);
                });
            }
            Kind::Array => self.list(['[', ']'], value.elements(), Self::value),
            _ => match value.as_str() {
                Some(text) => self.string(&text, Role::Value),
                None => self.out += &String::from_utf8_lossy(value.raw()),
            },
        }
    }

    fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        self.out.push(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.separator(',');
            }
            write(self, item);
        }
        self.out.push(close);
    }

    fn separator(&mut self, mark: char) {
        self.out.push(mark);
        if self.spelling == Spelling::Spaces {
            self.out.push(' ');
        }
    }

    fn string(&mut self, text: &str, role: Role) {
        let translate = self.spelling.is_japanese() && role == Role::Value && !is_address(text);
        self.out.push('"');
        for (index, letter) in text.chars().enumerate() {
            let letter = if translate { kana(letter) } else { letter };
            let escape = match self.spelling {
                Spelling::EscapeInValues => role == Role::Value && index == 0,
                Spelling::EscapeInKeys => role == Role::Key && index == 0,
                Spelling::AllEscaped => true,
                Spelling::JapaneseEscaped => !letter.is_ascii(),
                _ => false,
            };
            match letter {
                '"' | '\\' if !escape => self.out.extend(['\\', letter]),
                '\n' if !escape => self.out += "\\n",
                ' '.. if !escape => self.out.push(letter),
                _ => {
                    for unit in letter.encode_utf16(&mut [0; 2]) {
                        self.out += &format!("\\u{unit:04x}");
                    }
                }
            }
        }
        self.out.push('"');
    }
}

/// Both cases of a letter become one kana, so that ignore-case rules keep their matches.
fn kana(letter: char) -> char {
    match letter.to_ascii_lowercase() {
        lower @ 'a'..='z' => {
            ('か'..).nth(lower as usize - 'a' as usize).expect("there are more kana than letters")
        }
        _ => letter,
    }
}

/// Whether `text` is an IP address or block, whose hex digits must stay letters.
fn is_address(text: &str) -> bool {
    let address = text.split_once('/').map_or(text, |(address, _)| address);
    address.parse::<IpAddr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_changes_only_what_it_names() {
        let plain = r#"{"ab":["Ab\"",1.0,"::a"],"c":{}}"#;
        let cases = [
            (Spelling::Plain, plain),
            (Spelling::Spaces, r#"{"ab": ["Ab\"", 1.0, "::a"], "c": {}}"#),
            (Spelling::EscapeInValues, r#"{"ab":["~0041b\"",1.0,"~003a:a"],"c":{}}"#),
            (Spelling::EscapeInKeys, r#"{"~0061b":["Ab\"",1.0,"::a"],"~0063":{}}"#),
            (Spelling::Japanese, r#"{"ab":["かが\"",1.0,"::a"],"c":{}}"#),
            (Spelling::JapaneseEscaped, r#"{"ab":["~304b~304c\"",1.0,"::a"],"c":{}}"#),
        ];
        for (spelling, expected) in cases {
            let respelt = Respeller::new(spelling, 1).respell(plain.as_bytes()).unwrap();
            assert_eq!(respelt, expected.replace('~', "\\u"));
        }
    }
}
