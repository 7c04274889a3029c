//! How a pipe batches, and when it gives up.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use shiwake_config::SourceSettings;
use shiwake_fanout::{ErrorCode, Failure, backoff};

use crate::SettingsError;
use crate::source::Kind;

pub(crate) const MAX_BATCH: usize = 10_000;
/// The waits between attempts stop doubling here, at about a minute.
const LONGEST_BACKOFF_STEP: u32 = 7;

pub(crate) struct Policy {
    pub(crate) batch_size: usize,
    pub(crate) window: Duration,
    pub(crate) parallelism: usize,
    pub(crate) max_retries: Option<u32>,
    pub(crate) max_age: Option<Duration>,
    pub(crate) bisect: bool,
    buries_hopeless: bool,
}

impl Policy {
    /// `largest` is the largest batch that the enrichment and the target take.
    pub(crate) fn new(
        settings: &SourceSettings,
        kind: Kind,
        largest: usize,
    ) -> Result<Self, SettingsError> {
        let SourceSettings { start, parallelism, max_retries, max_age_seconds, .. } = settings;
        let (is_queue, is_stream) = (matches!(kind, Kind::Queue { .. }), kind.is_stream());
        let misplaced = [
            ("start", start.is_some() && is_queue),
            ("parallelism", parallelism.is_some() && !is_stream),
            ("max_retries", max_retries.is_some() && is_queue),
            ("max_age_seconds", max_age_seconds.is_some() && (is_queue || kind == Kind::File)),
            ("bisect", settings.bisect && is_queue),
            ("dead_letter_queue", settings.dead_letter_queue.is_some() && !is_stream),
            ("kafka", settings.kafka.is_some() && kind != Kind::Kafka),
        ];
        if let Some((key, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Err(refuse(key, "this kind of source has no such setting"));
        }

        let most = if kind == (Kind::Queue { is_fifo: true }) { 10 } else { MAX_BATCH };
        let size =
            within("batch_size", settings.batch_size.map(|size| size.get().into()), 1..=most)?;
        if size.is_some_and(|size| size > largest) {
            let cause = format_args!("the enrichment or target takes batches of {largest} at most");
            return Err(refuse("batch_size", cause));
        }
        let window = within("batch_window_seconds", settings.batch_window_seconds, 0..=300)?;
        let max_age = within("max_age_seconds", *max_age_seconds, 0..=604_800)?;
        Ok(Self {
            batch_size: size.unwrap_or(kind.default_batch_size().min(largest)),
            window: Duration::from_secs(window.unwrap_or(0).into()),
            parallelism: within("parallelism", parallelism.map(u8::from), 1..=10)?
                .map_or(1, Into::into),
            max_retries: within("max_retries", *max_retries, 0..=10_000)?.map(Into::into),
            max_age: max_age.map(|seconds| Duration::from_secs(seconds.into())),
            bisect: settings.bisect,
            buries_hopeless: matches!(kind, Kind::Kafka | Kind::File),
        })
    }

    /// Whether this failure makes a dead letter at once. A missing target or permission does not:
    /// an operator can mend that, and meanwhile the whole source would drain into dead letters.
    pub(crate) fn is_hopeless(&self, failure: &Failure) -> bool {
        self.buries_hopeless && !failure.is_transient && !is_about_target(failure)
    }
}

/// Whether the records did not get as far as the target. That uses up no retry.
pub(crate) fn is_own_fault(failure: &Failure) -> bool {
    failure.is_transient
        && matches!(failure.code, ErrorCode::SdkClientError | ErrorCode::InternalError)
}

/// Whether any other record would have failed too.
pub(crate) fn is_about_target(failure: &Failure) -> bool {
    use ErrorCode::{NoPermissions, NoResource, Throttling};
    is_own_fault(failure) || matches!(failure.code, NoPermissions | NoResource | Throttling)
}

/// The wait after `count` failures in a row, of which this is the last.
pub(crate) fn pause_after(count: u32, failure: &Failure) -> Duration {
    let pause = backoff(count.min(LONGEST_BACKOFF_STEP) as u16, fastrand::f64());
    pause.max(failure.retry_after.unwrap_or_default())
}

fn refuse(key: &str, cause: impl Display) -> SettingsError {
    SettingsError::new(format_args!("source.{key}"), cause)
}

fn within<T: PartialOrd + Display>(
    key: &str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<Option<T>, SettingsError> {
    match value {
        Some(value) if !range.contains(&value) => {
            Err(refuse(key, format_args!("expected {} to {}", range.start(), range.end())))
        }
        value => Ok(value),
    }
}
