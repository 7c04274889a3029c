//! When one schedule fires, and how far it has got. All times are seconds since 1970.
//!
//! The system's clock can step either way, so a cursor alone will not do. Moved back with the clock,
//! it would fire times again. Left ahead, after a clock that was a year fast has been put right, it
//! would stall for that year. So the cursor does move back, and what has fired is kept beside it:
//!
//! ```text
//!  fired          fired         fired, while the clock was fast
//!  ├──────────┤   ├────┤                                   ├─┤
//!                       ▲ cursor: goes on from here, and will pass over the last span
//! ```

use std::array;

use jiff::Timestamp;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Times, When};

/// Before any time that can fire.
pub(crate) const NEVER: i64 = i64::MIN / 4;
/// A step back of less than this is waited out.
pub(crate) const LEAST_REWIND: i64 = 60;
/// A client that sends its own "now" as a rate's start still gets the first fire.
const START_SLACK: i64 = 300;

#[derive(Debug)]
pub(crate) struct Timetable {
    times: Times,
    first: i64,
    /// [`NEVER`] while it is disabled.
    last: i64,
    window: u32,
    pub(crate) progress: Progress,
}

/// What must outlast a restart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// The hash of the timing, inverted while it is disabled. A change of it starts anew.
    timing: u32,
    /// Tells this schedule from an earlier one of the same name.
    pub(crate) salt: u32,
    /// When it last started anew, which is a rate's anchor if it has no start.
    pub(crate) since: i64,
    /// The next fire is after this.
    cursor: i64,
    /// Inclusive, and in order. Each time that has fired lies in one of them.
    fired: [[i64; 2]; 3],
}

/// The latest of the times that have fallen due.
pub(crate) struct Due {
    pub(crate) scheduled: i64,
    /// How long ago the call should have been made.
    pub(crate) lateness: i64,
    /// Whether earlier ones were due too.
    pub(crate) skips_others: bool,
}

impl Timetable {
    /// Goes on from `earlier`, if that is the progress of the same scheduled times.
    pub(crate) fn new(when: When, enabled: bool, now: i64, earlier: Option<Progress>) -> Self {
        let When { expression, zone, start, end, window, hash } = when;
        let timing = if enabled { hash } else { !hash };
        let progress = earlier.filter(|earlier| earlier.timing == timing).unwrap_or_else(|| {
            let cursor = match start {
                _ if expression.is_at() => NEVER,
                None if expression.is_rate() => now - 1,
                Some(start) if expression.is_rate() && start >= now - START_SLACK => {
                    now.min(start - 1)
                }
                Some(start) if start == now => now - 1,
                _ => now,
            };
            let salt = earlier.map_or_else(|| fastrand::u32(..), |earlier| earlier.salt);
            Progress { timing, salt, since: now, cursor, fired: [[NEVER; 2]; 3] }
        });
        let anchor = Timestamp::from_second(start.unwrap_or(progress.since));
        let times = expression.times(zone, anchor.unwrap_or(Timestamp::MAX));
        let last = if enabled { end.unwrap_or(i64::MAX) } else { NEVER };
        let mut timetable = Self { times, first: start.unwrap_or(NEVER), last, window, progress };
        timetable.rewind(now);
        timetable
    }

    pub(crate) fn is_once(&self) -> bool {
        self.times.is_once()
    }

    /// Whether it has fired for the last time. One that recurs with no end never has.
    pub(crate) fn is_complete(&self) -> bool {
        let has_end = self.is_once() || self.last < i64::MAX;
        has_end && self.last != NEVER && self.next(self.progress.cursor).is_none()
    }

    /// When the next call is due. `name` spreads the calls of a flexible window.
    pub(crate) fn next_call(&self, name: &str) -> Option<i64> {
        self.next(self.progress.cursor).map(|scheduled| self.call_time(scheduled, name))
    }

    /// Moves past all that is due at `now`. It takes time for the logarithm of what was missed.
    pub(crate) fn take_due(&mut self, now: i64, name: &str) -> Option<Due> {
        let due_after = |time| self.next(time).filter(|&next| self.call_time(next, name) <= now);
        let first = due_after(self.progress.cursor)?;
        let (mut scheduled, mut bound) = (first, now);
        while let Some(next) = due_after(scheduled) {
            let middle = next.midpoint(bound);
            (scheduled, bound) = due_after(middle).map_or((next, middle), |later| (later, bound));
        }
        let lateness = now - self.call_time(scheduled, name);
        self.progress.note_fired(scheduled);
        Some(Due { scheduled, lateness, skips_others: scheduled != first })
    }

    /// Follows a clock that has stepped back to `now`.
    pub(crate) fn rewind(&mut self, now: i64) {
        if self.progress.cursor >= now + LEAST_REWIND {
            self.progress.cursor = now;
        }
    }

    /// The first scheduled time after `time` that has not fired.
    fn next(&self, time: i64) -> Option<i64> {
        let mut next = self.times.next(time.max(self.first - 1))?;
        for [from, to] in self.progress.fired {
            if (from..=to).contains(&next) {
                next = self.times.next(to)?;
            }
        }
        (next <= self.last).then_some(next)
    }

    /// A call comes before the next scheduled time, so calls keep their order, and one cursor will do.
    fn call_time(&self, scheduled: i64, name: &str) -> i64 {
        if self.window == 0 {
            return scheduled;
        }
        let gap = self.times.next(scheduled).map_or(i64::MAX, |next| next - scheduled);
        let draw = xxh3_64_with_seed(&scheduled.to_le_bytes(), xxh3_64(name.as_bytes()));
        scheduled + (draw % gap.min(self.window.into()) as u64) as i64
    }
}

impl Progress {
    /// Whether one went on from the other.
    pub(crate) fn is_of_same_run(&self, other: &Self) -> bool {
        self.timing == other.timing
    }

    /// Nine little-endian numbers.
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let Self { timing, salt, since, cursor, fired } = self;
        let head = [i64::from(timing) << 32 | i64::from(salt), since, cursor];
        head.iter().chain(fired.as_flattened()).flat_map(|number| number.to_le_bytes()).collect()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let numbers = <[_; 9]>::try_from(bytes.as_chunks().0).ok()?.map(i64::from_le_bytes);
        let [ids, since, cursor, fired @ ..] = numbers;
        let fired = fired.as_chunks().0.try_into().ok()?;
        Some(Self { timing: (ids >> 32) as u32, salt: ids as u32, since, cursor, fired })
    }

    /// Joins the two spans that are closest, so the gaps that stay open are the widest.
    fn note_fired(&mut self, time: i64) {
        self.cursor = time;
        let [a, b, c] = self.fired;
        let mut spans = [a, b, c, [time; 2]];
        spans.sort_unstable();
        let closest = (0..3).rev().min_by_key(|&at| spans[at + 1][0] - spans[at][1]).unwrap_or(0);
        spans[closest + 1][0] = spans[closest][0];
        self.fired = array::from_fn(|at| spans[at + usize::from(at >= closest)]);
    }
}
