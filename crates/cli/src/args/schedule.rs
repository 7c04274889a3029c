//! The flags of `schedule` and `clock`.

use clap::{Subcommand, ValueEnum};
use jiff::tz::TimeZone;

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
