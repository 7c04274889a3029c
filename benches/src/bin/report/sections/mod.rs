//! The sections of the report. Each measures one claim, and returns its tables.

mod analysis;
mod arrays;
mod command;
pub(crate) mod delivery;
mod extended;
mod forms;
mod levels;
mod live;
mod peers;
mod queries;
mod scale;
mod scanner;
mod shapes;
mod spellings;
mod threads;

use std::time::Duration;

use anyhow::{Result, ensure};
use shiwake_benches::Pass;

use crate::options::Options;
use crate::table::Table;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Section {
    /// Matching, beside quamina, serde_json and simd-json
    Peers,
    /// The scanner alone, beside simd-json and sonic-rs
    Scanner,
    /// Matching on each vector level that this CPU has
    Levels,
    /// The same events, written in other ways
    Spellings,
    /// Awkward rules, and ten times as many
    Shapes,
    /// Arrays of 10 to 100,000 elements
    Arrays,
    /// Matching, compiling and memory, up to a million rules
    Scale,
    /// `match_batch` on one and two threads
    Threads,
    /// `shiwake match` on a large file, beside the library
    Command,
    /// `shiwake match` on each form of event file
    Forms,
    /// Changing rules while they are in use
    Live,
    /// Any match, the first match, and reading a field
    Queries,
    /// `contains` and `regex`, beside wildcards
    Extended,
    /// `lint`, `explain` and `diff`, beside compiling
    Analysis,
    /// `shiwake route` to files, beside plain reads and writes
    Route,
    /// Durable publishing, beside plain writes and syncs
    Publish,
    /// Delivery within a program, beside matching alone
    Embedded,
    /// `shiwake route` to an HTTP server, beside wrk
    Http,
    /// One target down for a million events
    Outage,
    /// Memory for 100,000 rules with five targets each
    Slots,
    /// `shiwake serve` under wrk, beside a bare handler and ministack
    Serve,
    /// The same, with the console open and closed
    Console,
    /// A million stored schedules, and a month on the virtual clock
    Schedules,
    /// What a schedule's fire costs, and how late it comes
    Firing,
    /// A pipe from a file to a file
    Pipes,
    /// `shiwake route` from Kafka, beside a bare consumer
    #[cfg(feature = "kafka")]
    Kafka,
}

impl Section {
    pub(crate) fn run(self, options: &Options) -> Result<Vec<Table>> {
        let table = match self {
            Self::Scale => return scale::run(options),
            Self::Live => return live::run(options),
            Self::Serve => return delivery::serve::run(options),
            Self::Schedules => return delivery::schedules::run(options),
            Self::Firing => return delivery::firing::run(options),
            Self::Console => delivery::console::run(options),
            Self::Pipes => delivery::pipes::run(options),
            #[cfg(feature = "kafka")]
            Self::Kafka => delivery::kafka::run(options),
            Self::Peers => peers::run(options),
            Self::Scanner => scanner::run(options),
            Self::Levels => levels::run(options),
            Self::Spellings => spellings::run(options),
            Self::Shapes => shapes::run(options),
            Self::Arrays => arrays::run(options),
            Self::Threads => threads::run(options),
            Self::Command => command::run(options),
            Self::Forms => forms::run(options),
            Self::Queries => queries::run(options),
            Self::Extended => extended::run(options),
            Self::Analysis => analysis::run(options),
            Self::Route => delivery::files::run(options),
            Self::Publish => delivery::publish::run(options),
            Self::Embedded => delivery::embedded::run(options),
            Self::Http => delivery::http::run(options),
            Self::Outage => delivery::outage::run(options),
            Self::Slots => delivery::slots::run(options),
        };
        Ok(vec![table?])
    }
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() - 1) * percent / 100]
}

/// The count that all of `passes` share. A wrong answer must not be reported as a fast one.
fn agreed_count(name: &str, passes: &[Pass]) -> Result<usize> {
    let counts: Vec<_> = passes.iter().map(|pass| pass.count).collect();
    ensure!(
        counts.iter().all(|&count| count == counts[0]),
        "{name}: the match counts should be equal, but are {counts:?}"
    );
    Ok(counts[0])
}
