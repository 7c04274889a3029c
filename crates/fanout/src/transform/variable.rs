//! What the placeholders of a template stand for.

use std::borrow::Cow;
use std::collections::HashMap;

use jiff::Timestamp;
use shiwake_scanner::Value;

use super::{JsonPath, TransformError, json};

pub(super) const MAX_VARIABLES: usize = 100;
pub(super) const MAX_NAME: usize = 256;
const RESERVED_PREFIX: &str = "aws.events.";

/// The members of `<aws.events.event>` in order, each with its key in the event.
const SUMMARY: [(&str, &str); 8] = [
    ("id", "id"),
    ("account", "account"),
    ("detailType", "detail-type"),
    ("time", "time"),
    ("source", "source"),
    ("region", "region"),
    ("resources", "resources"),
    ("version", "version"),
];

/// What the reserved variables tell of a delivery.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    /// `<aws.events.rule-arn>`
    pub rule_arn: &'a str,
    /// `<aws.events.rule-name>`
    pub rule_name: &'a str,
    /// `<aws.events.event.ingestion-time>`
    pub ingestion_time: Timestamp,
}

#[derive(Clone, Debug)]
pub(super) enum Variable {
    Path(JsonPath),
    RuleArn,
    RuleName,
    IngestionTime,
    Summary,
    Event,
}

/// The paths that a template may use, by name.
pub(super) type Declared<'a> = HashMap<&'a str, JsonPath>;

pub(super) fn declare<'a>(paths: &[(&'a str, &str)]) -> Result<Declared<'a>, TransformError> {
    if paths.len() > MAX_VARIABLES {
        return Err(TransformError::TooManyVariables(paths.len()));
    }
    let mut declared = Declared::new();
    for &(name, path) in paths {
        if Variable::reserved(name).is_some() {
            return Err(TransformError::ReservedName(name.into()));
        }
        if !is_declarable(name) {
            return Err(TransformError::BadName(name.into()));
        }
        if declared.insert(name, path.parse()?).is_some() {
            return Err(TransformError::RepeatedName(name.into()));
        }
    }
    Ok(declared)
}

/// Whether `<name>` is a placeholder. A misspelt reserved name is one, so that it gets refused.
pub(super) fn is_name(name: &str) -> bool {
    match name.strip_prefix(RESERVED_PREFIX) {
        Some(rest) => rest.split('.').all(is_declarable),
        None => is_declarable(name),
    }
}

fn is_declarable(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

impl Variable {
    pub(super) fn named(name: &str, declared: &Declared<'_>) -> Result<Self, TransformError> {
        let variable = Self::reserved(name).or_else(|| declared.get(name).cloned().map(Self::Path));
        variable.ok_or_else(|| TransformError::Undeclared(name.into()))
    }

    fn reserved(name: &str) -> Option<Self> {
        Some(match name.strip_prefix(RESERVED_PREFIX)? {
            "rule-arn" => Self::RuleArn,
            "rule-name" => Self::RuleName,
            "event.ingestion-time" => Self::IngestionTime,
            "event" => Self::Summary,
            "event.json" => Self::Event,
            _ => return None,
        })
    }

    /// Its value as JSON text. A path that selects nothing gives the empty string.
    pub(super) fn json<'a>(&self, root: Value<'a>, context: &Context<'_>) -> Cow<'a, [u8]> {
        match self {
            Self::Path(path) => path.select(root).unwrap_or(Cow::Borrowed(b"\"\"")),
            Self::RuleArn => json::string(context.rule_arn).into(),
            Self::RuleName => json::string(context.rule_name).into(),
            Self::IngestionTime => json::time(context.ingestion_time).into(),
            Self::Summary => summary(root).into(),
            Self::Event => root.raw().into(),
        }
    }
}

fn summary(root: Value<'_>) -> Vec<u8> {
    let mut object = json::Object::default();
    for (name, key) in SUMMARY {
        if let Some(value) = root.get(key) {
            object.push(name, value.raw());
        }
    }
    object.finish()
}
