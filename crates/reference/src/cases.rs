//! Test cases as data: a pattern, an event, and what should come of them.

use std::{fs, path::Path};

use crate::{Dialect, Event, Json, Pattern};

/// What comes of compiling a pattern and then, if it is valid, matching an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The event matches.
    Match,
    /// The event does not match.
    NoMatch,
    /// The pattern is refused.
    InvalidPattern,
    /// The event is refused.
    InvalidEvent,
}

impl Outcome {
    /// The reference matcher's answer in the `aws` dialect.
    pub fn of(pattern: &str, event: &str) -> Self {
        Self::in_dialect(Dialect::Aws, pattern, event)
    }

    /// The reference matcher's answer.
    pub fn in_dialect(dialect: Dialect, pattern: &str, event: &str) -> Self {
        match (Pattern::parse_in(dialect, pattern), Event::parse(event.as_bytes())) {
            (Err(_), _) => Self::InvalidPattern,
            (_, Err(_)) => Self::InvalidEvent,
            (Ok(pattern), Ok(event)) if pattern.matches(&event) => Self::Match,
            _ => Self::NoMatch,
        }
    }

    fn named(name: &str) -> Self {
        match name {
            "match" => Self::Match,
            "no-match" => Self::NoMatch,
            "invalid-pattern" => Self::InvalidPattern,
            "invalid-event" => Self::InvalidEvent,
            _ => panic!("{name:?} is not an outcome"),
        }
    }
}

/// One pattern against one event.
#[derive(Clone, Debug)]
pub struct Case {
    /// What a failure calls it.
    pub name: String,
    /// The pattern's text.
    pub pattern: String,
    /// The event's text.
    pub event: String,
    /// The right answer.
    pub expect: Outcome,
}

/// Reads cases from a listing. A `#` line names the cases below it, and a `pattern` line gives
/// the pattern for the events below it.
///
/// ```
/// let cases = shiwake_reference::cases::parse(
///     r#"pattern         {"a":[1]}
///        match           {"a":1.0}
///        no-match        {"a":"1"}
///        invalid-event   {"a":01}
///        invalid-pattern {"a":1}"#,
/// );
/// assert_eq!(cases.len(), 4);
/// ```
pub fn parse(listing: &str) -> Vec<Case> {
    let (mut name, mut pattern) = ("", "");
    let mut cases = Vec::new();
    for line in listing.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (label, text) = line.split_once(' ').expect("a label and a text");
        let text = text.trim_start();
        match label {
            "#" => name = text,
            "pattern" => pattern = text,
            _ => {
                let expect = Outcome::named(label);
                let (pattern, event) = match expect {
                    Outcome::InvalidPattern => (text, "{}"),
                    _ => (pattern, text),
                };
                let [name, pattern, event] = [name, pattern, event].map(str::to_owned);
                cases.push(Case { name, pattern, event, expect });
            }
        }
    }
    cases
}

/// Reads the conformance suite from `../shared/conformance`, beside the repository.
pub fn conformance() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/conformance");
    let mut cases = Vec::new();
    for origin in ["aws", "field", "generated", "ruler"] {
        let file = folder.join(format!("patterns-{origin}.jsonl"));
        let text = fs::read_to_string(&file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
        for line in text.lines() {
            let case = Json::parse_object(line.as_bytes()).expect("a case is a JSON object");
            let field = |key| case.member(key).and_then(Json::as_str).expect(key).to_owned();
            cases.push(Case {
                name: field("id"),
                pattern: field("pattern"),
                event: field("event"),
                expect: Outcome::named(&field("expect")),
            });
        }
    }
    cases
}

/// Panics with a list of the cases that `answer` gets wrong, or if there are no cases.
#[track_caller]
pub fn check(cases: &[Case], mut answer: impl FnMut(&str, &str) -> Outcome) {
    assert!(!cases.is_empty(), "no cases");
    let mut wrong = Vec::new();
    for Case { name, pattern, event, expect } in cases {
        let got = answer(pattern, event);
        if got != *expect {
            wrong.push(format!("{name}: {got:?}, expected {expect:?}\n  {pattern}\n  {event}"));
        }
    }
    let (count, first) = (wrong.len(), &wrong[..wrong.len().min(20)]);
    assert!(count == 0, "{count} of {} cases fail:\n{}", cases.len(), first.join("\n"));
}
