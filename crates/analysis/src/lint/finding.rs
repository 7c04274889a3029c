//! What `lint` reports.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::value::RawValue;
use shiwake_config::{Cause, Origin, Pipe, Problem, Rule};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Probably a mistake.
    Warning,
    /// The rule cannot do its job.
    Error,
}

/// A kind of finding. It displays and serialises as its name in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Check {
    /// The pattern or the rule is refused.
    Invalid,
    /// A target is refused.
    InvalidTarget,
    /// No JSON value meets a condition.
    NeverMatches,
    /// No event in EventBridge's envelope meets a condition.
    NotInEnvelope,
    /// A key is spelt almost as one of the envelope's.
    MisspeltKey,
    /// A later list replaces an earlier one on the same path.
    RepeatedKey,
    /// A `*` stands where it is an ordinary character.
    PlainStar,
    /// An operator lacks its list, and so names a field.
    OperatorAsKey,
    /// An earlier rule matches the same events.
    Duplicate,
    /// Another rule sends all its events to the same target.
    Covered,
    /// Events can come back to where they were.
    Loop,
    /// A forwarded event would be forwarded again.
    SecondHop,
    /// It works here, and AWS would refuse it.
    AwsRefuses,
    /// A search was cut short, so findings may be missing.
    Incomplete,
}

/// One thing that is, or may be, wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// Its kind.
    pub check: Check,
    /// The file that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line where its rule or target starts, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The rule's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The pipe's name, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipe: Option<String>,
    /// The path of the condition at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What is wrong and, where one is likely, the fix.
    pub message: String,
    /// The other rule that it speaks of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<String>,
    /// An event that shows it, which the engine has confirmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Box<RawValue>>,
}

impl Finding {
    pub(super) fn new(severity: Severity, check: Check, message: impl Display) -> Self {
        Self {
            severity,
            check,
            file: None,
            line: None,
            rule: None,
            pipe: None,
            path: None,
            message: message.to_string(),
            other: None,
            example: None,
        }
    }

    pub(super) fn of(self, rule: &Rule) -> Self {
        Self { rule: Some(rule.name.to_string()), ..self.at(&rule.origin) }
    }

    pub(super) fn of_pipe(self, pipe: &Pipe) -> Self {
        Self { pipe: Some(pipe.name.to_string()), ..self.at(&pipe.origin) }
    }

    fn at(self, origin: &Origin) -> Self {
        let (file, line) = match origin {
            Origin::Line(file, line) => (Some(file), Some(*line)),
            Origin::File(file) => (Some(file), None),
            Origin::CommandLine | Origin::Program => (None, None),
        };
        Self { file: file.map(|file| file.display().to_string()), line, ..self }
    }

    pub(super) fn on(self, keys: &[&str]) -> Self {
        Self { path: Some(keys.join(".")), ..self }
    }

    pub(super) fn beside(self, other: &Rule) -> Self {
        Self { other: Some(other.name.to_string()), ..self }
    }
}

impl From<Problem> for Finding {
    fn from(Problem { origin, rule, target, cause }: Problem) -> Self {
        let is_minor = matches!(cause, Cause::UnknownBus { .. }) && target.is_some()
            || matches!(cause, Cause::OnlyOnAws(_));
        let severity = if is_minor { Severity::Warning } else { Severity::Error };
        let finding = match target {
            Some(index) => {
                Self::new(severity, Check::InvalidTarget, format!("target {}: {cause}", index + 1))
            }
            None => Self::new(severity, Check::Invalid, cause),
        };
        Self { rule: rule.map(String::from), ..finding.at(&origin) }
    }
}

impl Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
