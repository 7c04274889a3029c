//! `match_batch` on one thread and on two.

use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use shiwake_benches::{Contestant, Events, Pass, race};
use shiwake_runtime::RuleSet;

use super::agreed_count;
use crate::options::{Options, Selected};
use crate::table::{Table, at_least, count, figure};

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Threads",
        "Nanoseconds per event, for a plain loop over one matcher and for `match_batch`. Two \
         threads should give 1.8x the speed of one.",
        ["Workload", "Matches", "Loop", "1 thread", "2 threads", "Speed"],
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let (rules, events) = (workload.rules.compile()?, &workload.events);
        let passes @ [plain, one, two] = race(
            options.budget,
            [
                Contestant::matching(events, rules.matcher()),
                batching(events, &rules, 1)?,
                batching(events, &rules, 2)?,
            ],
        )?;
        table.row(
            &name,
            [
                count(agreed_count(&name, &passes)?),
                figure(plain.nanos()),
                figure(one.nanos()),
                figure(two.nanos()),
                at_least(two.speed_over(&one), 1.8),
            ],
        );
    }
    Ok(table)
}

/// Matches all of `events` as one batch. The results are counted after the clock stops.
pub(super) fn batching<'a>(
    events: &'a Events,
    rules: &'a RuleSet,
    threads: usize,
) -> Result<Contestant<'a>> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
    let batch: Vec<_> = events.iter().collect();
    Ok(Contestant::new(move || {
        let start = Instant::now();
        let results = pool.install(|| rules.match_batch(&batch));
        let time = start.elapsed();
        let count = results.into_iter().map(|hits| Ok(hits?.len())).sum::<Result<_>>()?;
        Ok(Pass { time, items: batch.len(), count })
    }))
}
