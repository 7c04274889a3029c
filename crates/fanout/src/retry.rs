//! When to try again, and when to stop.

use std::time::Duration;

use shiwake_config::Retry;

const LONGEST_BACKOFF_SECONDS: u64 = 600;

/// Retries end with the first of two limits. The defaults are EventBridge's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    /// Attempts after the first: 185.
    pub max_retries: u16,
    /// Time since the event's arrival: 24 hours.
    pub max_age: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { max_retries: 185, max_age: Duration::from_hours(24) }
    }
}

impl From<Retry> for RetryPolicy {
    fn from(Retry { max_retries, max_age_seconds }: Retry) -> Self {
        let default = Self::default();
        Self {
            max_retries: max_retries.unwrap_or(default.max_retries),
            max_age: max_age_seconds.map_or(default.max_age, |age| Duration::from_secs(age.into())),
        }
    }
}

/// The limit that ended the retries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    /// [`RetryPolicy::max_retries`].
    Retries,
    /// [`RetryPolicy::max_age`], or [`Builder::give_up_after`](crate::Builder::give_up_after).
    Age,
}

impl Exhausted {
    /// AWS's spelling, a dead letter's `EXHAUSTED_RETRY_CONDITION`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Retries => "MaximumRetryAttempts",
            Self::Age => "MaximumEventAgeInSeconds",
        }
    }
}

/// The wait before retry number `retry`, counted from 1. The ceiling starts at a second and doubles
/// up to ten minutes; `jitter`, from 0 to 1, picks a point in its upper half.
///
/// ```
/// # use std::time::Duration;
/// use shiwake_fanout::backoff;
/// assert_eq!(backoff(1, 0.0), Duration::from_millis(500));
/// assert_eq!(backoff(4, 1.0), Duration::from_secs(8));
/// assert_eq!(backoff(185, 1.0), Duration::from_secs(600));
/// ```
pub fn backoff(retry: u16, jitter: f64) -> Duration {
    let doubled = 2u64.saturating_pow(retry.saturating_sub(1).into());
    let ceiling = Duration::from_secs(doubled.min(LONGEST_BACKOFF_SECONDS));
    ceiling.mul_f64(0.5 + jitter.clamp(0.0, 1.0) / 2.0)
}
