//! From wall times and periods to instants.

use std::iter;

use jiff::Timestamp;
use jiff::tz::{self, AmbiguousOffset, TimeZone, TimeZoneDatabase};

use super::{Cron, Expression, Form};

/// The instants at which an [`Expression`] fires. All are whole seconds.
#[derive(Clone, Debug)]
pub struct Times(Series);

/// Instants are seconds since 1970 here: a timer holds millions of them.
#[derive(Clone, Debug)]
enum Series {
    Cron(Box<(Cron, TimeZone)>),
    Every { period: i64, phase: i64 },
    Once(i64),
}

impl Expression {
    /// Its fire times. `cron` and `at` give wall times in `zone`. A `rate` ignores the zone, and
    /// falls on `anchor` and every whole number of periods from it.
    pub fn times(self, zone: TimeZone, anchor: Timestamp) -> Times {
        Times(match self.0 {
            Form::Cron(cron) => Series::Cron(Box::new((cron, zone))),
            Form::Rate { seconds } => Series::Every { period: seconds, phase: second_of(anchor) },
            // A time in a gap moves later, and one that comes twice is its first pass. Only the
            // very end of the year 9999 has no instant.
            Form::At(time) => Series::Once(zone.to_timestamp(time).map_or(i64::MAX, second_of)),
        })
    }
}

impl Times {
    /// Those strictly after `instant`, in order.
    pub fn after(&self, instant: Timestamp) -> impl Iterator<Item = Timestamp> {
        let seconds = iter::successors(self.next(second_of(instant)), |&last| self.next(last));
        seconds.map_while(|second| Timestamp::from_second(second).ok())
    }

    /// Whether there is only one.
    pub fn is_once(&self) -> bool {
        matches!(self.0, Series::Once(_))
    }

    /// The first that is strictly after `second`.
    pub(crate) fn next(&self, second: i64) -> Option<i64> {
        let next = match self.0 {
            Series::Cron(ref cron) => next_of_cron(&cron.0, &cron.1, second)?,
            Series::Every { period, phase } => {
                second + period - (second - phase).rem_euclid(period)
            }
            Series::Once(time) => time,
        };
        (second < next && next <= Timestamp::MAX.as_second()).then_some(next)
    }
}

fn next_of_cron(cron: &Cron, zone: &TimeZone, second: i64) -> Option<i64> {
    let wall_time = zone.to_datetime(Timestamp::from_second(second).ok()?);
    cron.after(wall_time).find_map(|time| {
        let offset = match zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Fold { before, .. } => before,
            AmbiguousOffset::Gap { .. } => return None,
        };
        // During the second pass of a repeated hour, the first pass of a later wall time is over.
        Some(offset.to_timestamp(time).ok()?.as_second()).filter(|&instant| instant > second)
    })
}

/// The second that `instant` lies in.
pub(crate) fn second_of(instant: Timestamp) -> i64 {
    instant.as_second() - i64::from(instant.subsec_nanosecond() < 0)
}

/// A name that is not in the IANA database.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no time zone {0:?}; expected an IANA name such as Europe/Berlin or UTC")]
pub struct UnknownZone(pub String);

/// The zone of an IANA name. The system's database comes first, as it follows changes of law. The
/// one that is built in serves a system that has none, or lacks links such as `US/Eastern`.
///
/// # Errors
///
/// If neither has the name.
pub fn time_zone(name: &str) -> Result<TimeZone, UnknownZone> {
    // Beside the zones, a system's folder holds its own setting and copies that count leap seconds.
    let is_zone = |zone: &TimeZone| {
        zone.iana_name().is_some_and(|name| {
            name.starts_with(|letter: char| letter.is_ascii_uppercase()) && !zone.is_unknown()
        })
    };
    let found = tz::db().get(name).or_else(|_| TimeZoneDatabase::bundled().get(name));
    found.ok().filter(is_zone).ok_or_else(|| UnknownZone(name.into()))
}

/// Text that is not a time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time such as 2027-01-05T09:00:00Z, found {0:?}")]
pub struct NotATime(String);

/// Reads an instant with its offset, or else a date or wall time in `zone`.
///
/// # Errors
///
/// If it is none of these.
pub fn instant(text: &str, zone: &TimeZone) -> Result<Timestamp, NotATime> {
    let in_zone = |_| zone.to_timestamp(text.parse()?);
    text.parse().or_else(in_zone).map_err(|_: jiff::Error| NotATime(text.into()))
}
