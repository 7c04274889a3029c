//! The flags of `schedule` and `clock`.

use clap::{Subcommand, ValueEnum};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use shiwake_fanout::Clock;
use shiwake_scheduler::instant;

#[derive(Subcommand)]
pub(crate) enum ScheduleCommand {
    /// Print the next fire times of an expression, in UTC
    Next(NextArgs),
}

#[derive(clap::Args)]
pub(crate) struct NextArgs {
    /// Such as 'cron(15 10 ? * MON-FRI *)', 'rate(5 minutes)' or 'at(2030-01-01T09:00:00)'
    pub(crate) expression: String,

    /// The IANA zone of its wall times
    #[arg(long, value_name = "ZONE", default_value = "UTC")]
    #[arg(value_parser = shiwake_scheduler::time_zone)]
    pub(crate) timezone: TimeZone,

    /// Start after this instant, or this date or wall time in the zone [default: now]
    #[arg(long, value_name = "TIME")]
    pub(crate) after: Option<String>,

    /// How many to print
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub(crate) count: usize,

    /// Whose spelling the expression must follow
    #[arg(long, value_enum, default_value_t)]
    pub(crate) syntax: Syntax,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Syntax {
    /// A scheduled rule's: stricter, always in UTC, and with no at(…)
    Rule,
    /// EventBridge Scheduler's
    #[default]
    Scheduler,
}

#[derive(clap::Args)]
pub(crate) struct ClockArgs {
    /// The server's URL. If it has access keys, SHIWAKE_TOKEN is sent
    #[arg(long, global = true, value_name = "URL", default_value = "http://127.0.0.1:4010")]
    pub(crate) endpoint: String,

    #[command(subcommand)]
    pub(crate) command: Option<ClockCommand>,
}

#[derive(Subcommand)]
pub(crate) enum ClockCommand {
    /// Print its time
    Now,
    /// Move it forward, and run each fire and retry on the way, in order
    Advance {
        /// How far, such as 90s, 15m, 30d or 1mo
        #[arg(required_unless_present = "to")]
        by: Option<String>,

        /// Up to this time, such as 2027-03-01 or 2027-03-01T09:00:00Z
        #[arg(long, value_name = "TIME", conflicts_with = "by")]
        to: Option<String>,
    },
}

/// Reads `serve --clock`.
pub(crate) fn clock(text: &str) -> Result<Clock, String> {
    let start = match text.split_once('=') {
        None if text == "system" => return Ok(Clock::default()),
        None if text == "virtual" => Timestamp::from_second(Timestamp::now().as_second()).ok(),
        Some(("virtual", time)) => {
            Some(instant(time, &TimeZone::UTC).map_err(|error| error.to_string())?)
        }
        _ => None,
    };
    let start = start.ok_or("expected system, virtual or virtual=TIME")?;
    (start >= Timestamp::UNIX_EPOCH)
        .then(|| Clock::manual(start))
        .ok_or("expected 1970 or later".into())
}
