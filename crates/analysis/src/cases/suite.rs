//! Files of test cases.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use shiwake_config::{Cause, JsonText, Problem};

/// The cases of one file.
#[derive(Debug, Default)]
pub struct Suite {
    /// The rules files that it names, with its own folder before them.
    pub rules: Vec<PathBuf>,
    /// One or more.
    pub cases: Vec<Case>,
}

/// An event, and what should come of it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case, as an object")]
pub struct Case {
    /// What reports call it.
    pub name: Option<String>,
    /// The event. [`Suite::load`] fills it in from `event_file`.
    pub event: Option<Box<RawValue>>,
    /// A file that holds the event, relative to the suite's.
    pub event_file: Option<PathBuf>,
    /// The bus that it enters, if not the usual one.
    pub bus: Option<String>,
    /// Rules that must match.
    #[serde(default)]
    pub matches: Vec<String>,
    /// Rules that must not.
    #[serde(default)]
    pub misses: Vec<String>,
    /// Whether no rule may match but those of `matches` and `payloads`.
    #[serde(default)]
    pub only: bool,
    /// What targets must get. Their rules must match.
    #[serde(default)]
    pub payloads: Vec<Payload>,
    /// What `<aws.events.event.ingestion-time>` stands for: the start of 1970 by default.
    #[serde(default, deserialize_with = "timestamp")]
    pub ingestion_time: Timestamp,
    /// Its line in the file.
    #[serde(skip)]
    pub line: u64,
}

/// What one target must get: `json` or `text`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a payload, as an object")]
pub struct Payload {
    /// The target's rule.
    pub rule: String,
    /// Its `id` or its `to`. A rule's only target needs none.
    pub target: Option<String>,
    /// Compared as JSON: whitespace, the order of keys and the spelling of values do not count.
    #[serde(default, deserialize_with = "even_null")]
    pub json: Option<Box<RawValue>>,
    /// Compared byte for byte.
    pub text: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document<'a> {
    #[serde(default)]
    rules: Option<Paths>,
    #[serde(borrow)]
    cases: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "\"rules\" must be a path or a list of them")]
enum Paths {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

/// Tells a document from a case.
#[derive(Deserialize)]
struct Glance {
    rules: Option<IgnoredAny>,
    cases: Option<IgnoredAny>,
}

impl Suite {
    /// Reads YAML, JSON or JSON Lines. Each value is a case, a list of cases, or a document of `rules`
    /// and `cases`.
    ///
    /// # Errors
    /// The first fault, with its line. A case that expects nothing is one.
    pub fn load(path: &Path) -> Result<Self, Box<Problem>> {
        let (file, mut suite) = (JsonText::load(path)?, Self::default());
        let folder = path.parent().unwrap_or(path);
        for value in file.values() {
            let value = value?;
            let cases = match serde_json::from_str(value.get()) {
                _ if value.get().starts_with('[') => file.parse(value)?,
                Ok(Glance { rules, cases }) if rules.is_some() || cases.is_some() => {
                    let Document { rules, cases } = file.parse(value)?;
                    suite.rules.extend(rules.iter().flat_map(Paths::all).map(|to| folder.join(to)));
                    cases
                }
                _ => vec![value],
            };
            for text in cases {
                let mut case = Case { line: file.line_of(text), ..file.parse(text)? };
                case.check()
                    .map_err(|fault| file.problem(case.line, Cause::Document(fault.into())))?;
                if let Some(path) = &case.event_file {
                    case.event = Some(JsonText::load(&folder.join(path))?.only_value()?.to_owned());
                }
                suite.cases.push(case);
            }
        }
        match suite.cases.is_empty() {
            true => Err(file.problem(1, Cause::Document("the file holds no case".into()))),
            false => Ok(suite),
        }
    }
}

impl Case {
    fn check(&self) -> Result<(), &'static str> {
        let expected = self.matches.len() + self.misses.len() + self.payloads.len();
        if self.event.is_some() == self.event_file.is_some() {
            Err(r#"a case needs "event" or "event_file", and not both"#)
        } else if expected == 0 && !self.only {
            Err(r#"the case expects nothing; give "matches", "misses", "payloads" or "only""#)
        } else if self.payloads.iter().any(|one| one.json.is_some() == one.text.is_some()) {
            Err(r#"a payload needs "json" or "text", and not both"#)
        } else {
            Ok(())
        }
    }
}

impl Paths {
    fn all(&self) -> &[PathBuf] {
        match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        }
    }
}

fn even_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

fn timestamp<'de, D: Deserializer<'de>>(json: D) -> Result<Timestamp, D::Error> {
    String::deserialize(json)?.parse().map_err(serde::de::Error::custom)
}
