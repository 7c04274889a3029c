//! The time that ages and retries are measured in.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

/// A sleep does not follow a step of the system's clock, so it looks at that this often.
const RECHECK: Duration = Duration::from_secs(10);

/// The system's clock, which is the default, or one that stands still until it is moved.
///
/// ```
/// # use std::time::Duration;
/// let clock = shiwake_fanout::Clock::manual("2026-03-09T08:15:00Z".parse()?);
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(clock.now().to_string(), "2026-03-09T08:16:00Z");
/// # Ok::<(), jiff::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual: Option<watch::Sender<Timestamp>>,
}

impl Clock {
    /// A clock that only [`advance`](Self::advance) and [`set`](Self::set) move. Its clones move with it.
    pub fn manual(start: Timestamp) -> Self {
        Self { manual: Some(watch::Sender::new(start)) }
    }

    /// The time.
    pub fn now(&self) -> Timestamp {
        self.manual.as_ref().map_or_else(Timestamp::now, |time| *time.borrow())
    }

    /// Moves a manual clock forward, and wakes what falls due.
    ///
    /// # Panics
    ///
    /// On the system's clock.
    pub fn advance(&self, by: Duration) {
        self.set(later(self.now(), by));
    }

    /// Puts a manual clock at `time`, which may lie behind it, as after a step of the system's clock.
    ///
    /// # Panics
    ///
    /// On the system's clock.
    pub fn set(&self, time: Timestamp) {
        self.manual.as_ref().expect("only a manual clock can be moved").send_replace(time);
    }

    /// Whether it stands still until it is moved.
    pub fn is_manual(&self) -> bool {
        self.manual.is_some()
    }

    /// Waits until the clock shows `deadline`.
    pub async fn sleep_until(&self, deadline: Timestamp) {
        if let Some(time) = &self.manual {
            // `self` holds the sender, so the channel stays open.
            drop(time.subscribe().wait_for(|now| *now >= deadline).await);
            return;
        }
        while let Ok(left) = Duration::try_from(deadline.duration_since(Timestamp::now())) {
            tokio::time::sleep(left.min(RECHECK)).await;
        }
    }
}

pub(crate) fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// The time from `start` to `end`, or zero if `end` comes first.
pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}
