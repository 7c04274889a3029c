//! The flags of `route` and `dead-letters`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Subcommand;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use shiwake_bus::Router;

use super::{DeploymentArgs, EventArgs, RuleArgs, TopicArgs};

#[derive(clap::Args)]
pub(crate) struct RouteArgs {
    /// Deliver nothing; print what each target would get
    #[arg(long)]
    pub(crate) dry_run: bool,

    #[command(flatten)]
    pub(crate) data: DataArgs,

    /// Pause reading while the data folder holds this much
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Router::MAX_DATA))]
    pub(crate) max_data: ByteSize,

    #[command(flatten)]
    pub(crate) rules: RuleArgs,

    #[command(flatten)]
    pub(crate) events: EventArgs,

    #[command(flatten)]
    pub(crate) topic: TopicArgs,
}

pub(crate) const DEFAULT_DATA: &str = ".shiwake";

#[derive(Clone, clap::Args)]
#[group(skip)]
pub(crate) struct DataArgs {
    /// The folder for the journal, the backlog and dead letters
    #[arg(long = "data", value_name = "DIR", default_value = DEFAULT_DATA)]
    pub(crate) folder: PathBuf,
}

#[derive(Subcommand)]
pub(crate) enum DeadLetterCommand {
    /// Print each as a line of JSON, oldest first
    List(DeadLetterArgs),
    /// Send them to their targets again
    Redrive(RedriveArgs),
    /// Delete them
    Purge(DeadLetterArgs),
}

#[derive(Clone, clap::Args)]
#[group(skip)]
pub(crate) struct DeadLetterArgs {
    #[command(flatten)]
    pub(crate) data: DataArgs,

    /// Only those of this bus
    #[arg(long, value_name = "NAME")]
    pub(crate) bus: Option<String>,

    /// Only those of this rule
    #[arg(long, value_name = "NAME")]
    pub(crate) rule: Option<String>,

    /// Only those of this target: its id, or its destination as listed
    #[arg(long, value_name = "ID")]
    pub(crate) target: Option<String>,

    /// Only those from this time on, such as 2027-01-05T09:00:00Z, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    pub(crate) since: Option<Timestamp>,

    /// Only those from before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    pub(crate) until: Option<Timestamp>,
}

#[derive(clap::Args)]
pub(crate) struct RedriveArgs {
    /// Deliver now, by these rules, unless a process is running; may be repeated
    #[arg(short = 'r', long = "rules", value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) deployment: DeploymentArgs,

    #[command(flatten)]
    pub(crate) letters: DeadLetterArgs,
}

fn time_or_age(text: &str) -> Result<Timestamp, &'static str> {
    let ago =
        |span: Span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs());
    let time = text.parse().or_else(|_| text.parse().and_then(ago).map(|time| time.timestamp()));
    time.map_err(|_| "expected a time such as 2027-01-05T09:00:00Z, or an age such as 90m or 2d")
}
