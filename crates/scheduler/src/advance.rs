//! Moving a virtual clock: from each thing that is due to the next, never past one.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use shiwake_bus::{Error, Result};

use crate::Scheduler;

impl Scheduler {
    /// Moves the router's manual clock forward. It stops at each fire and each retry on the way, and
    /// waits there until every attempt has ended. Returns the number of fires.
    ///
    /// # Errors
    ///
    /// If the router takes no more events. The clock then stays where it has got to, as it does if
    /// this future is dropped.
    ///
    /// # Panics
    ///
    /// If the router has the system's clock.
    pub async fn advance(&self, by: Duration) -> Result<u64> {
        self.run_until(|now| now.checked_add(by).unwrap_or(Timestamp::MAX)).await
    }

    /// As [`advance`](Self::advance), up to a time. One in the past does not move the clock.
    ///
    /// # Errors
    ///
    /// As for `advance`.
    pub async fn advance_to(&self, time: Timestamp) -> Result<u64> {
        self.run_until(|now| now.max(time)).await
    }

    async fn run_until(&self, end: impl FnOnce(Timestamp) -> Timestamp) -> Result<u64> {
        let (inner, fanout) = (&self.0, self.0.router.fanout());
        let mut turn = inner.take_turn().await;
        let (end, mut fires) = (end(fanout.clock().now()), 0);
        loop {
            fires += inner.fire_due(&mut turn).await?;
            let retry = inner.stopping.run_until_cancelled(fanout.settle()).await;
            let next = retry.ok_or(Error::Closed)?.into_iter().chain(inner.next_call()).min();
            let Some(next) = next.filter(|&next| next <= end) else { break };
            fanout.clock().set(next.max(fanout.clock().now()));
            // With nothing to deliver, nothing above gives up the thread.
            tokio::task::coop::consume_budget().await;
        }
        fanout.clock().set(end);
        // Once, as a sync for each step would take most of the time.
        inner.save(turn).await.map(|()| fires)
    }
}

/// Text that is not a time to advance by.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time to go forward by, such as 90s, 15m, 30d or 1mo, found {0:?}")]
pub struct NotADuration(String);

/// Reads a span such as `30d` or `1h 30m`. Months and years are those after `start`, in UTC.
///
/// # Errors
///
/// If it is not a span, is negative, or leads past the year 9999.
pub fn duration(text: &str, start: Timestamp) -> Result<Duration, NotADuration> {
    let add = |span: Span| start.to_zoned_datetime(TimeZone::UTC).checked_add(span);
    let end = text.parse().and_then(add).ok();
    let by = end.and_then(|end| end.timestamp().duration_since(start).try_into().ok());
    by.ok_or_else(|| NotADuration(text.into()))
}
