//! How a destination has been doing, and how fast it may be called.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::Failure;
use crate::clock::later;

/// A destination is down after this many batches in a row with no success.
const DOWN_AFTER: u32 = 16;
/// The time between calls to one that is down. Trying each event of a large backlog would take the
/// processor from destinations that work.
pub(crate) const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// How long a failed call stands for the deliveries behind it, once a run has given up.
const VERDICT_LASTS: Duration = Duration::from_secs(1);
/// Timers fire late, so a rate limit lets calls catch up by this much.
const TIMER_SLACK: Duration = Duration::from_millis(2);

#[derive(Debug, Default)]
pub(crate) struct Health {
    /// Of any kind, and kept after a success.
    pub(crate) last_failure: Option<Failure>,
    streak: Option<Streak>,
    next_probe: Option<Instant>,
    next_call: Option<Instant>,
}

/// Batches in a row that met transient failures and delivered nothing.
#[derive(Debug)]
struct Streak {
    since: Timestamp,
    latest: Timestamp,
    batches: u32,
}

impl Health {
    pub(crate) fn note_success(&mut self) {
        self.streak = None;
    }

    pub(crate) fn note_transient_failure(&mut self, now: Timestamp) {
        let streak = self.streak.get_or_insert(Streak { since: now, latest: now, batches: 0 });
        streak.latest = now;
        streak.batches = streak.batches.saturating_add(1);
    }

    pub(crate) fn failing_since(&self) -> Option<Timestamp> {
        self.streak.as_ref().map(|streak| streak.since)
    }

    /// Whether it has been failing for `patience`, is down, and has just been seen to be.
    pub(crate) fn is_hopeless(&self, patience: Duration, now: Timestamp) -> bool {
        self.streak.as_ref().is_some_and(|streak| {
            streak.batches >= DOWN_AFTER
                && now >= later(streak.since, patience)
                && now < later(streak.latest, VERDICT_LASTS)
        })
    }

    /// Whether a call may be made now: always, unless the destination is down.
    pub(crate) fn may_probe(&mut self) -> bool {
        if self.streak.as_ref().is_none_or(|streak| streak.batches < DOWN_AFTER) {
            return true;
        }
        let now = Instant::now();
        let is_time = self.next_probe.is_none_or(|next| now >= next);
        if is_time {
            self.next_probe = Some(now + PROBE_INTERVAL);
        }
        is_time
    }

    /// Books `messages` against a rate limit, and returns when they may be sent.
    pub(crate) fn book(&mut self, messages: usize, rate: NonZeroU32) -> Instant {
        let now = Instant::now();
        let earliest = now.checked_sub(TIMER_SLACK).unwrap_or(now);
        let start = self.next_call.map_or(now, |next| next.max(earliest));
        self.next_call = Some(start + Duration::from_secs(messages as u64) / rate.get());
        start
    }
}
