//! What a pipe has done, how far behind it is, and what is wrong.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

/// A pipe's counts and health. Its clones are the same meter.
#[derive(Clone)]
pub struct Meter(Arc<Shared>);

struct Shared {
    pipe: Box<str>,
    counts: Mutex<Counts>,
    lanes: Mutex<BTreeMap<Box<str>, Lane>>,
}

/// Numbers of records, since the pipe was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Read from the source.
    pub received: u64,
    /// Consumed without passing a filter.
    pub filtered: u64,
    /// Those of `filtered` whose data was not of the shape that a filter asks for.
    pub misfits: u64,
    /// Taken by the target, or dropped by the enrichment.
    pub delivered: u64,
    /// In an attempt that failed. A record counts for each such attempt.
    pub failed: u64,
    /// Given up on.
    pub dead_lettered: u64,
    /// Not records, but times that the source had dropped some before they were read.
    pub gaps: u64,
}

#[derive(Default)]
struct Lane {
    troubles: [Option<String>; 2],
    lag: Lag,
}

/// Either can be in trouble while the other works.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Source,
    Target,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Lag {
    #[default]
    None,
    /// A record of this time is not done yet.
    Since(Timestamp),
    /// The last record was this old when it was done, and there may be more.
    Was(Duration),
}

/// The lane that stands for the source as a whole.
pub(crate) const WHOLE: &str = "";

impl Meter {
    pub(crate) fn new(pipe: &str) -> Self {
        let (counts, lanes) = Default::default();
        Self(Arc::new(Shared { pipe: pipe.into(), counts, lanes }))
    }

    /// The counts so far.
    pub fn counts(&self) -> Counts {
        *self.0.counts.lock()
    }

    /// The age of the oldest record that has been read and is not done. Zero once it has caught up.
    pub fn lag(&self, now: Timestamp) -> Duration {
        let of_lane = |lane: &Lane| match lane.lag {
            Lag::None => Duration::ZERO,
            Lag::Since(time) => age(time, now),
            Lag::Was(lag) => lag,
        };
        self.0.lanes.lock().values().map(of_lane).max().unwrap_or_default()
    }

    /// Why the pipe, or a part of it, is making no progress. It goes on trying.
    pub fn trouble(&self) -> Option<String> {
        self.0.lanes.lock().values().flat_map(|lane| &lane.troubles).flatten().next().cloned()
    }

    pub(crate) fn count(&self, change: impl FnOnce(&mut Counts)) {
        change(&mut self.0.counts.lock());
    }

    pub(crate) fn set_lag(&self, lane: &str, lag: Lag) {
        self.with_lane(lane, |lane| lane.lag = lag);
    }

    pub(crate) fn complain(&self, lane: &str, side: Side, cause: impl Display) {
        let what = match side {
            Side::Source => "cannot read",
            Side::Target => "cannot deliver from",
        };
        let trouble =
            format!("{what} {}: {cause}", if lane == WHOLE { "the source" } else { lane });
        let before = self.with_lane(lane, |it| it.troubles[side as usize].replace(trouble.clone()));
        if before.is_none() {
            tracing::warn!(pipe = self.0.pipe, "{trouble}");
        }
    }

    pub(crate) fn recover(&self, lane: &str, side: Side) {
        if self.with_lane(lane, |lane| lane.troubles[side as usize].take()).is_some() {
            tracing::info!(pipe = self.0.pipe, lane, "works again");
        }
    }

    pub(crate) fn note_gap(&self, cause: impl Display) {
        self.count(|counts| counts.gaps += 1);
        tracing::error!(pipe = self.0.pipe, "records may be lost: {cause}");
    }

    pub(crate) fn forget(&self, lane: &str) {
        self.0.lanes.lock().remove(lane);
    }

    fn with_lane<T>(&self, name: &str, change: impl FnOnce(&mut Lane) -> T) -> T {
        let mut lanes = self.0.lanes.lock();
        match lanes.get_mut(name) {
            Some(lane) => change(lane),
            None => change(lanes.entry(name.into()).or_default()),
        }
    }
}

pub(crate) fn age(time: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(time).try_into().unwrap_or_default()
}
