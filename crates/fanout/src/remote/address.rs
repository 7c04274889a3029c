//! What kind of place a target's `to` names.

use super::{Arn, SettingsError};

const KINDS: &str =
    "expected an ARN, an http(s) URL, kafka://BROKERS/TOPIC, file:PATH, stdout: or bus:NAME";

/// A target's address, by its kind.
#[derive(Clone, Copy)]
pub enum Address<'a> {
    /// A URL. It is not checked beyond its scheme: that costs too much to do for every slot.
    Http(&'a str),
    /// An AWS resource.
    Aws(Arn<'a>),
    /// A Kafka topic.
    Kafka {
        /// With commas between them.
        brokers: &'a str,
        /// The topic's name.
        topic: &'a str,
    },
    /// `bus:NAME`.
    LocalBus,
    /// `file:PATH`.
    File(&'a str),
    /// `stdout:`.
    Stdout,
    /// `app:NAME`, a program's own target.
    App(&'a str),
}

impl<'a> Address<'a> {
    /// Finds the kind of `to`.
    ///
    /// # Errors
    ///
    /// It is malformed, or of no known kind.
    pub fn parse(to: &'a str) -> Result<Self, SettingsError> {
        let (scheme, rest) = to.split_once(':').unwrap_or_default();
        let is = |name: &str| scheme.eq_ignore_ascii_case(name);
        match scheme {
            "arn" => Arn::parse(to).map(Self::Aws),
            "bus" => Ok(Self::LocalBus),
            "file" if rest.is_empty() => Err("file: needs a path, as in file:out.jsonl".into()),
            "file" => Ok(Self::File(rest)),
            "stdout" if rest.is_empty() => Ok(Self::Stdout),
            "app" => Ok(Self::App(rest)),
            _ if is("http") || is("https") => Ok(Self::Http(to)),
            _ if Self::is_kafka(to) => Self::kafka(rest),
            _ => Err(KINDS.into()),
        }
        .map_err(|cause| SettingsError::new("to", cause))
    }

    /// The path in `file:PATH`. For other addresses this is quicker than [`parse`](Self::parse).
    pub fn file(to: &'a str) -> Option<&'a str> {
        to.strip_prefix("file:")
    }

    /// Whether `to` is meant as a Kafka URL, well formed or not.
    pub fn is_kafka(to: &str) -> bool {
        to.split_once(':').is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("kafka"))
    }

    fn kafka(rest: &'a str) -> Result<Self, String> {
        let parts = rest.strip_prefix("//").and_then(|rest| rest.split_once('/'));
        let (brokers, topic) = parts
            .filter(|(brokers, _)| brokers.split(',').all(|broker| !broker.is_empty()))
            .ok_or("expected kafka://BROKERS/TOPIC, with commas between the brokers")?;
        if rest.contains('@') {
            return Err("Kafka's credentials go in kafka.properties".into());
        }
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if matches!(topic, "" | "." | "..") || topic.len() > 249 || !topic.bytes().all(is_legal) {
            return Err("a topic's name is 1 to 249 letters, digits, \".\", \"_\" and \"-\"".into());
        }
        Ok(Self::Kafka { brokers, topic })
    }
}
