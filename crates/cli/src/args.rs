//! The flags. Their comments are the help text.

mod analysis;
mod delivery;
mod schedule;
mod serve;
mod topic;

use std::num::NonZeroU16;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::NonEmptyStringValueParser;
use clap::{Parser, Subcommand, ValueEnum};
use shiwake_runtime::{Builder, Limits, RuleSet};

pub(crate) use analysis::*;
pub(crate) use delivery::*;
pub(crate) use schedule::*;
pub(crate) use serve::*;
pub(crate) use topic::*;

/// Match and route JSON events as Amazon EventBridge does
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done; 1 done, but something failed; 2 could not start"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Say which rules each event matches
    Match(MatchArgs),
    /// Match events and deliver them to their rules' targets
    Route(RouteArgs),
    /// Run buses, Scheduler and Pipes behind AWS's own protocols
    Serve(Box<ServeArgs>),
    /// List, redrive or purge the events that could not be delivered
    #[command(subcommand)]
    DeadLetters(DeadLetterCommand),
    /// Work out when a cron, rate or one-time expression fires
    #[command(subcommand)]
    Schedule(ScheduleCommand),
    /// Read or move the virtual clock of a running server
    Clock(ClockArgs),
    #[command(flatten)]
    Analysis(AnalysisCommand),
    /// Print the automaton that the rules compile to, and its memory
    Automaton(RuleArgs),
    /// Print a script that completes commands and flags in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// The folder to put them in, such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
#[group(skip)]
pub(crate) struct RuleArgs {
    /// Rules: JSON Lines, a document, a pattern, a template, Terraform's or the AWS CLI's JSON, or a
    /// folder of these; may be repeated
    #[arg(short = 'r', long = "rules", value_name = "FILE", required_unless_present = "patterns")]
    pub(crate) files: Vec<PathBuf>,

    /// An event pattern; may be repeated. These rules are named p1, p2, …
    #[arg(short, long = "pattern", value_name = "PATTERN")]
    pub(crate) patterns: Vec<String>,

    /// The bus that events enter [default: the files' only bus, else "default"]
    #[arg(long, value_name = "NAME")]
    pub(crate) bus: Option<String>,

    /// The pattern language
    #[arg(long, value_enum, default_value_t)]
    pub(crate) dialect: Dialect,

    #[command(flatten)]
    pub(crate) deployment: DeploymentArgs,
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct DeploymentArgs {
    /// A value that a template or plan leaves open, such as Env=prod or Queue.Arn=…; may be repeated
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,

    /// The AWS account that the buses stand in for [default: 000000000000]
    #[arg(long, value_name = "ID")]
    account: Option<String>,

    /// Their region [default: us-east-1]
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
}

impl DeploymentArgs {
    pub(crate) fn account(&self) -> &str {
        self.given(ACCOUNT).unwrap_or("000000000000")
    }

    pub(crate) fn region(&self) -> &str {
        self.given(REGION).unwrap_or("us-east-1")
    }

    /// The defaults are not among them: in a pattern they would be a guess.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let flags = [(ACCOUNT, &self.account), (REGION, &self.region)];
        let flags = flags.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        self.params.iter().map(|(name, value)| (&**name, &**value)).chain(flags)
    }

    fn given(&self, parameter: &str) -> Option<&str> {
        self.parameters().filter(|(name, _)| *name == parameter).last().map(|(_, value)| value)
    }
}

const ACCOUNT: &str = "AWS::AccountId";
const REGION: &str = "AWS::Region";

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

#[derive(clap::Args)]
pub(crate) struct MatchArgs {
    /// Print one object of totals, not a line for each event
    #[arg(long, conflicts_with = "print")]
    pub(crate) count: bool,

    /// Print the events themselves, unchanged
    #[arg(long, value_enum, value_name = "WHICH")]
    pub(crate) print: Option<Selection>,

    #[command(flatten)]
    pub(crate) rules: RuleArgs,

    #[command(flatten)]
    pub(crate) events: EventArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Events")]
#[group(skip)]
pub(crate) struct EventArgs {
    /// Files, folders or globs of events, plain, gzip or zstd; none, or -, is standard input
    pub(crate) events: Vec<PathBuf>,

    /// How the events are laid out
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: Format,

    /// Read the events in this array of each object, such as Records or page.items
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) each: Option<String>,

    /// How many threads read and match [default: all cores]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroU16>,

    /// Skip validation. Only for well-formed JSON with no repeated or dotted keys
    #[arg(long)]
    pub(crate) trust_input: bool,

    /// Refuse an event larger than this, such as 262144 or 256KiB
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().max_bytes as u64))]
    pub(crate) max_event_bytes: ByteSize,

    /// Refuse an event nested deeper than this
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_depth)]
    pub(crate) max_depth: usize,
}

impl EventArgs {
    /// Compiles rules that hold events to these limits.
    pub(crate) fn builder(&self) -> Builder {
        let max_bytes = self.max_event_bytes.as_u64().try_into().unwrap_or(usize::MAX);
        RuleSet::builder().max_event_bytes(max_bytes).max_depth(self.max_depth)
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Dialect {
    /// Exactly what EventBridge accepts
    #[default]
    Aws,
    /// That, with contains, regex, all-of and not, and with wider limits
    Extended,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Format {
    /// Decide for each file, by its extension and first value
    #[default]
    Auto,
    /// One event a line; a broken one spoils no other
    Lines,
    /// Values one after another, pretty-printed or not, or an array of them
    Json,
    /// Entries as `aws events put-events` takes them
    Entries,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Selection {
    /// Those that match at least one rule
    Matched,
    /// Those that are valid and match no rule
    Unmatched,
}
