//! Users' text as headers.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use shiwake_config::Secret;

use crate::remote::SettingsError;

/// These say where a request goes and where it ends.
const RESERVED: [&str; 8] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Checks a header. The error quotes its name, and never its value.
pub(super) fn pair(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let parsed =
        HeaderName::try_from(name).map_err(|_| format!("{name:?} cannot name a header"))?;
    if RESERVED.contains(&parsed.as_str()) {
        return Err(format!("the header {name:?} cannot be set"));
    }
    let value = HeaderValue::try_from(value)
        .map_err(|_| format!("the header {name:?} holds a line break or control character"))?;
    Ok((parsed, value))
}

pub(super) fn secrets(
    key: &str,
    headers: &BTreeMap<String, Secret>,
) -> Result<HeaderMap, SettingsError> {
    headers.iter().map(|(name, value)| secret(key, name, value)).collect()
}

pub(super) fn secret(
    key: &str,
    name: &str,
    value: &Secret,
) -> Result<(HeaderName, HeaderValue), SettingsError> {
    let (name, value) = pair(name, value.expose()).map_err(|why| SettingsError::new(key, why))?;
    Ok((name, sensitive(value)))
}

/// The `Authorization` for Basic authentication.
pub(super) fn basic(user: &[u8], password: &[u8]) -> HeaderValue {
    let value = format!("Basic {}", BASE64_STANDARD.encode([user, b":", password].concat()));
    sensitive(value.try_into().expect("base64 is printable"))
}

/// Keeps a value out of debug output.
pub(super) fn sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}
