//! The flags of the commands that look at rules and deliver nothing.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

use super::{DeploymentArgs, Dialect, EventArgs, RuleArgs};

#[derive(Subcommand)]
pub(crate) enum AnalysisCommand {
    /// Say why each rule matches or misses each event, nearest misses first
    #[command(mut_arg("threads", |threads| threads.hide(true)))]
    Explain(ExplainArgs),
    /// Find rules that cannot match, overlap, loop, or that AWS would refuse
    Lint(LintArgs),
    /// Say whether each changed rule matches more events, or fewer
    #[command(mut_arg("events", |events| events.help(
        "Events whose matches to compare: files, folders or globs; - is standard input"
    )))]
    Diff(DiffArgs),
    /// Run unit tests for rules
    Test(TestArgs),
    /// Draw sources, pipes, schedules, buses, rules and targets
    Graph(GraphArgs),
}

#[derive(clap::Args)]
pub(crate) struct ExplainArgs {
    /// Explain only this rule; may be repeated
    #[arg(long = "rule", value_name = "NAME")]
    pub(crate) names: Vec<String>,

    /// Show this many misses for each event
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub(crate) nearest: usize,

    /// Show every miss
    #[arg(long, conflicts_with = "nearest")]
    pub(crate) all: bool,

    /// Print a line of JSON for each event
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) rules: RuleArgs,

    #[command(flatten)]
    pub(crate) events: EventArgs,
}

/// How to read rules that other arguments name.
#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
#[group(skip)]
pub(crate) struct ReadingArgs {
    /// The pattern language
    #[arg(long, value_enum, default_value_t)]
    pub(crate) dialect: Dialect,

    #[command(flatten)]
    pub(crate) deployment: DeploymentArgs,
}

#[derive(clap::Args)]
pub(crate) struct LintArgs {
    /// Rules files, folders or globs, or patterns themselves
    #[arg(required = true)]
    pub(crate) rules: Vec<PathBuf>,

    /// Whether events come in EventBridge's envelope
    #[arg(long, value_enum, value_name = "WHEN", default_value_t)]
    pub(crate) envelope: Envelope,

    /// Fail on warnings too
    #[arg(long)]
    pub(crate) strict: bool,

    /// Print a line of JSON for each finding
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) reading: ReadingArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Envelope {
    /// Judge each pattern by its keys
    #[default]
    Auto,
    /// They all do
    Always,
    /// They may be any JSON
    Never,
}

#[derive(clap::Args)]
pub(crate) struct DiffArgs {
    /// The rules before: a file, folder or glob, or a pattern itself
    pub(crate) old: PathBuf,

    /// The rules after
    pub(crate) new: PathBuf,

    /// The bus that events enter [default: the files' only bus, else "default"]
    #[arg(long, value_name = "NAME")]
    pub(crate) bus: Option<String>,

    /// Print a line of JSON for each changed rule
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) reading: ReadingArgs,

    #[command(flatten)]
    pub(crate) events: EventArgs,
}

#[derive(clap::Args)]
pub(crate) struct TestArgs {
    /// Files, folders or globs of cases: YAML, JSON or JSON Lines
    #[arg(required = true)]
    pub(crate) cases: Vec<PathBuf>,

    /// The rules to test, in place of those that the files name; may be repeated
    #[arg(short = 'r', long = "rules", value_name = "FILE")]
    pub(crate) rules: Vec<PathBuf>,

    /// The bus for cases that name none [default: the rules' only bus, else "default"]
    #[arg(long, value_name = "NAME")]
    pub(crate) bus: Option<String>,

    /// Print a line of JSON for each case
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) reading: ReadingArgs,
}

#[derive(clap::Args)]
pub(crate) struct GraphArgs {
    /// Rules files, folders or globs
    #[arg(required = true)]
    pub(crate) rules: Vec<PathBuf>,

    /// The language to draw in
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: Drawing,

    /// Print the nodes and edges as one JSON object
    #[arg(long, conflicts_with = "format")]
    pub(crate) json: bool,

    #[command(flatten)]
    pub(crate) reading: ReadingArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Drawing {
    /// A Mermaid flowchart
    #[default]
    Mermaid,
    /// Graphviz's language
    Dot,
}
