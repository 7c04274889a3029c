//! Values that must not be shown, and taking them from the environment.

use std::borrow::Cow;
use std::{env, fmt};

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::value::RawValue;

use crate::Cause;

/// A password, key or token. `Debug` hides it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Secret(Box<str>);

impl Secret {
    /// Wraps a value.
    pub fn new(value: impl Into<Box<str>>) -> Self {
        Self(value.into())
    }

    /// The value, for sending to whom it is meant.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(…)")
    }
}

/// Takes a JSON string, or a number or boolean as it is spelt.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Box::<RawValue>::deserialize(deserializer)?;
        match value.get().as_bytes()[0] {
            b'"' => serde_json::from_str(value.get()).map(Self).map_err(D::Error::custom),
            b'{' | b'[' | b'n' => Err(D::Error::custom(r#"expected a string, such as "${NAME}""#)),
            _ => Ok(Self::new(value.get())),
        }
    }
}

/// Replaces each `${NAME}` in JSON text by that variable, escaped. `$${` stands for `${`.
/// In valid JSON a `$` can only be inside a string.
pub(crate) fn expand(json: &str) -> Result<Cow<'_, str>, Cause> {
    let mut expanded = String::new();
    let mut rest = json;
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let is_name = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let name;
        (name, rest) =
            after.split_once('}').filter(|(name, _)| is_name(name)).ok_or(Cause::BadVariable)?;
        let value = env::var(name).map_err(|_| Cause::UnsetVariable(name.into()))?;
        let quoted = serde_json::Value::from(value).to_string();
        expanded.push_str(&quoted[1..quoted.len() - 1]);
    }
    Ok(if rest.len() == json.len() { json.into() } else { (expanded + rest).into() })
}
