//! Strict JSON by recursive descent, keeping repeated keys and the spelling of numbers.

use crate::{Invalid, decimal::Decimal, require};

/// The deepest nesting accepted. It is the engine's default too.
const MAX_DEPTH: usize = 1000;

/// A JSON value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Json {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as it was spelled.
    Number(String),
    /// A string, unescaped.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object's members in the order of the text, repeated keys included.
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Reads exactly one JSON object.
    pub fn parse_object(bytes: &[u8]) -> Result<Self, Invalid> {
        let rest = str::from_utf8(bytes).map_err(|_| "not UTF-8")?;
        let mut parser = Parser { rest };
        let value = parser.value(0)?;
        require(parser.rest.is_empty(), "text after the value")?;
        require(matches!(value, Self::Object(_)), "not an object")?;
        Ok(value)
    }

    /// The content of a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// An object's members. Other values have none.
    pub fn members(&self) -> &[(String, Self)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    /// The value of the first member with this key.
    pub fn member(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.members().iter().find(|(name, _)| name == key)?;
        Some(value)
    }

    /// Whether some object in here has a key that is repeated or holds a dot.
    pub fn has_repeated_or_dotted_key(&self) -> bool {
        self.any(&|value| {
            let mut seen = std::collections::HashSet::new();
            let mut keys = value.members().iter().map(|(key, _)| key);
            keys.any(|key| key.contains('.') || !seen.insert(key))
        })
    }

    /// Whether some exponent in here has more than nine digits, which leaves comparisons open.
    pub fn has_unspecified_number(&self) -> bool {
        self.any(&|value| matches!(value, Self::Number(text) if Decimal::is_unspecified(text)))
    }

    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(elements) => elements.iter().any(|element| element.any(test)),
                _ => self.members().iter().any(|(_, value)| value.any(test)),
            }
    }
}

pub(crate) const WHITESPACE: [char; 4] = [' ', '\t', '\n', '\r'];

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// Reads a value inside `depth` brackets, with the whitespace on both sides of it.
    fn value(&mut self, depth: usize) -> Result<Json, Invalid> {
        self.skip_whitespace();
        let value = if self.eat("{") {
            Json::Object(self.items(depth, "}", Self::member)?)
        } else if self.eat("[") {
            Json::Array(self.items(depth, "]", Self::value)?)
        } else if self.eat("\"") {
            Json::String(self.string()?)
        } else if self.eat("true") {
            Json::Bool(true)
        } else if self.eat("false") {
            Json::Bool(false)
        } else if self.eat("null") {
            Json::Null
        } else {
            Json::Number(self.number()?)
        };
        self.skip_whitespace();
        Ok(value)
    }

    fn items<T>(
        &mut self,
        depth: usize,
        closer: &str,
        item: fn(&mut Self, usize) -> Result<T, Invalid>,
    ) -> Result<Vec<T>, Invalid> {
        require(depth < MAX_DEPTH, "nested too deeply")?;
        self.skip_whitespace();
        let mut items = Vec::new();
        while !self.eat(closer) {
            require(items.is_empty() || self.eat(","), "expected a comma")?;
            items.push(item(self, depth + 1)?);
        }
        Ok(items)
    }

    fn member(&mut self, depth: usize) -> Result<(String, Json), Invalid> {
        let Json::String(key) = self.value(depth)? else {
            return Err("a key must be a string");
        };
        require(self.eat(":"), "expected a colon")?;
        Ok((key, self.value(depth)?))
    }

    /// Collects UTF-16, where escaped surrogates pair up by themselves and a lone one turns
    /// into U+FFFD at the end.
    fn string(&mut self) -> Result<String, Invalid> {
        let mut units = Vec::new();
        loop {
            match self.next()? {
                '"' => return Ok(String::from_utf16_lossy(&units)),
                '\\' => units.push(self.escape()?),
                '\0'..' ' => return Err("a control character in a string"),
                plain => units.extend_from_slice(plain.encode_utf16(&mut [0; 2])),
            }
        }
    }

    fn escape(&mut self) -> Result<u16, Invalid> {
        Ok(match self.next()? {
            itself @ ('"' | '\\' | '/') => itself as u16,
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0a,
            'f' => 0x0c,
            'r' => 0x0d,
            'u' => {
                let mut unit = 0;
                for _ in 0..4 {
                    unit = unit * 16 + self.next()?.to_digit(16).ok_or("expected a hex digit")?;
                }
                unit as u16
            }
            _ => return Err("an unknown escape"),
        })
    }

    fn number(&mut self) -> Result<String, Invalid> {
        let start = self.rest;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _sign = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        Ok(start[..start.len() - self.rest.len()].to_owned())
    }

    fn digits(&mut self) -> Result<(), Invalid> {
        let is_digit = |c: char| c.is_ascii_digit();
        require(self.rest.starts_with(is_digit), "expected a digit")?;
        self.rest = self.rest.trim_start_matches(is_digit);
        Ok(())
    }

    fn next(&mut self) -> Result<char, Invalid> {
        let next = self.rest.chars().next().ok_or("the text ends early")?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn skip_whitespace(&mut self) {
        self.rest = self.rest.trim_start_matches(WHITESPACE);
    }
}
