//! When a schedule fires, as its user wrote that and as checked.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::expression::second_of;
use crate::timetable::{NEVER, Timetable};
use crate::{Expression, Fault, Syntax, time_zone};

/// When a schedule fires.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing<'a> {
    /// `cron(…)`, `rate(…)` or `at(…)`.
    pub expression: &'a str,
    /// The dialect of the expression.
    pub syntax: Syntax,
    /// The IANA zone of its wall times. UTC by default.
    pub timezone: Option<&'a str>,
    /// The first instant at which it may fire, and a rate's first fire. `at` ignores it.
    pub start: Option<Timestamp>,
    /// The last instant at which it may fire. `at` ignores it.
    pub end: Option<Timestamp>,
    /// How long after each scheduled time the call may come.
    pub window_minutes: Option<u16>,
}

/// A checked [`Timing`].
#[derive(Clone, Debug)]
pub struct When {
    pub(crate) expression: Expression,
    pub(crate) zone: TimeZone,
    /// These three are in seconds.
    pub(crate) start: Option<i64>,
    pub(crate) end: Option<i64>,
    pub(crate) window: u32,
    /// Of all that fixes the scheduled times. It is stored, so it must not come from `Hash`.
    pub(crate) hash: u32,
}

impl Timing<'_> {
    /// Checks all that does not depend on the present time.
    ///
    /// # Errors
    ///
    /// A bad expression, zone or window, or dates out of order.
    pub fn check(self) -> Result<When, Fault> {
        let Self { expression: text, syntax, timezone, start, end, window_minutes } = self;
        let expression = Expression::parse(text, syntax)?;
        let zone = timezone.map_or(Ok(TimeZone::UTC), time_zone)?;
        if window_minutes.is_some_and(|minutes| !(1..=1440).contains(&minutes)) {
            return Err(Fault::of("window_minutes", "expected 1 to 1440"));
        }
        let (start, end) = if expression.is_at() { (None, None) } else { (start, end) };
        if start.zip(end).is_some_and(|(start, end)| start >= end) {
            return Err(Fault::EndBeforeStart);
        }
        // Rounded up, so that nothing fires early.
        let start = start.map(|start| second_of(start) + i64::from(start.subsec_nanosecond() != 0));
        let end = end.map(second_of);

        let zone_name = zone.iana_name().filter(|_| !expression.is_rate()).unwrap_or_default();
        let [from, to] = [start, end].map(|date| date.unwrap_or(NEVER).to_le_bytes());
        let parts = [text.as_bytes(), zone_name.as_bytes(), &from, &to];
        let hash = parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed)) as u32;
        let window = u32::from(window_minutes.unwrap_or(0)) * 60;
        Ok(When { expression, zone, start, end, window, hash })
    }
}

impl When {
    /// Its start and its end, to the second.
    pub fn dates(&self) -> [Option<Timestamp>; 2] {
        [self.start, self.end].map(|date| Timestamp::from_second(date?).ok())
    }

    /// Checks that a schedule which is made at `now` would ever fire.
    ///
    /// # Errors
    ///
    /// If it would not.
    pub fn check_future(&self, now: Timestamp) -> Result<(), Fault> {
        let now = second_of(now);
        if self.start.is_none() && self.end.is_some_and(|end| end <= now) {
            return Err(Fault::EndBeforeStart);
        }
        Timetable::new(self.clone(), true, now, None)
            .next_call("")
            .map(drop)
            .ok_or(Fault::NeverFires)
    }
}
