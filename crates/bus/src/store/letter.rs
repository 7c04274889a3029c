//! A dead letter as it is stored: one line of JSON.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use shiwake_fanout::{DeadLetter, EventId, append_on_one_line};

/// A stored dead letter. Names are empty for what never reached a rule, such as an invalid event.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Letter<'a> {
    /// When it became a dead letter.
    pub time: Timestamp,
    /// Our id for the event.
    pub id: Cow<'a, str>,
    /// The rule's bus.
    pub bus: Cow<'a, str>,
    /// The rule's name.
    pub rule: Cow<'a, str>,
    /// The target's id.
    pub target: Cow<'a, str>,
    /// Where the target pointed, without secrets.
    pub destination: Cow<'a, str>,
    /// One of EventBridge's codes, such as `THROTTLING`.
    pub error_code: Cow<'a, str>,
    /// The cause of the last failure.
    pub error_message: Cow<'a, str>,
    /// The attempts after the first.
    pub retry_attempts: u16,
    /// `MaximumRetryAttempts` or `MaximumEventAgeInSeconds`, if the retries ran out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exhausted_retry_condition: Option<Cow<'a, str>>,
    /// Whether the event came through a bus target.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forwarded: bool,
    /// What was read in place of an event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<Cow<'a, str>>,
    /// The same, if it is not UTF-8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base64: Option<Cow<'a, str>>,
    /// The event before any transform, if it is a valid one.
    #[serde(default, borrow, skip_serializing)]
    pub event: Option<&'a RawValue>,
}

impl Letter<'_> {
    pub(crate) fn event_id(&self) -> Option<EventId> {
        u128::from_str_radix(&self.id.replace('-', ""), 16).ok().map(EventId)
    }
}

pub(super) fn write_line(letter: &DeadLetter<'_>, line: &mut Vec<u8>) {
    let DeadLetter { event, slot, destination, failure, retries, exhausted, time } = letter;
    let is_valid = !slot.rule.is_empty();
    let text = (!is_valid).then(|| str::from_utf8(event.bytes));
    let stored = Letter {
        time: Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(*time),
        id: event.id.to_string().into(),
        bus: slot.bus.into(),
        rule: slot.rule.into(),
        target: slot.target.into(),
        destination: (*destination).into(),
        error_code: failure.code.as_str().into(),
        error_message: (*failure.message).into(),
        retry_attempts: *retries,
        exhausted_retry_condition: exhausted.map(|limit| limit.as_str().into()),
        forwarded: event.forwarded,
        text: text.and_then(Result::ok).map(Cow::from),
        base64: text.and_then(Result::err).map(|_| BASE64_STANDARD.encode(event.bytes).into()),
        event: None,
    };
    serde_json::to_writer(&mut *line, &stored).expect("a vector takes any text");
    if is_valid {
        // Spliced in, as a `RawValue` would have to be parsed first.
        line.pop();
        line.extend_from_slice(br#","event":"#);
        append_on_one_line(line, event.bytes);
        line.push(b'}');
    }
    line.push(b'\n');
}

/// Selects dead letters. The default selects all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Only of this bus.
    pub bus: Option<String>,
    /// Only of this rule.
    pub rule: Option<String>,
    /// Only of the target with this id, or of this destination.
    pub target: Option<String>,
    /// Only of the event with this id of ours.
    pub id: Option<String>,
    /// Only from this time on.
    pub since: Option<Timestamp>,
    /// Only from before this time.
    pub until: Option<Timestamp>,
}

impl Filter {
    pub(super) fn selects(&self, letter: &Letter<'_>) -> bool {
        let allows = |wanted: &Option<String>, found: &str| {
            wanted.as_deref().is_none_or(|wanted| wanted == found)
        };
        allows(&self.bus, &letter.bus)
            && allows(&self.rule, &letter.rule)
            && (allows(&self.target, &letter.target) || allows(&self.target, &letter.destination))
            && allows(&self.id, &letter.id)
            && self.since.is_none_or(|since| letter.time >= since)
            && self.until.is_none_or(|until| letter.time < until)
    }
}
