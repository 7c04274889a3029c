//! A schedule as its user wrote it.

use serde::Deserialize;

use crate::{Cause, Origin, Problem, Target};

/// The group of a schedule that names none. It always exists.
pub const DEFAULT_GROUP: &str = "default";

/// A schedule whose expression, zone and dates have not been checked yet.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// Unique in its group.
    pub name: Box<str>,
    /// Its group.
    pub group: Box<str>,
    /// `cron(…)`, `rate(…)` or `at(…)`.
    pub expression: Box<str>,
    /// The IANA zone of its wall times. UTC by default.
    pub timezone: Option<Box<str>>,
    /// The instant before which it does not fire.
    pub start: Option<Box<str>>,
    /// The instant after which it does not fire.
    pub end: Option<Box<str>>,
    /// How long after each scheduled time the call may come.
    pub window_minutes: Option<u16>,
    /// A disabled schedule is checked, and never fires.
    pub enabled: bool,
    /// What it calls. Its constant input may be any text.
    pub target: Target,
    /// For a target that is a bus.
    pub event: Option<EventKind>,
    /// Where the schedule was written.
    pub origin: Origin,
}

/// What a schedule calls the events that it puts on a bus. Their detail is the target's input.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventKind {
    /// Their `source`.
    pub source: String,
    /// Their `detail-type`.
    pub detail_type: String,
}

impl Schedule {
    /// An enabled schedule in the default group, in UTC.
    pub fn new(name: &str, expression: &str, target: Target) -> Self {
        Self {
            name: name.into(),
            group: DEFAULT_GROUP.into(),
            expression: expression.into(),
            timezone: None,
            start: None,
            end: None,
            window_minutes: None,
            enabled: true,
            target,
            event: None,
            origin: Origin::Program,
        }
    }

    /// A fault of it.
    pub fn problem(&self, cause: Cause) -> Problem {
        let cause = Cause::InSchedule(self.name.clone(), cause.into());
        Problem { origin: self.origin.clone(), rule: None, target: None, cause }
    }
}
