//! `match_batch` on one thread and on two.

use std::thread;
use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use shiwake_benches::{Contestant, Events, Pass, race};
use shiwake_runtime::{Matcher, RuleSet};

use super::agreed_count;
use crate::options::{Options, Selected};
use crate::table::{Table, at_least, count, figure};

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Threads",
        "Nanoseconds per event, for a plain loop over one matcher and for `match_batch`. Two \
         threads should give 1.8x the speed of one. Two loops that share nothing show what the \
         machine allows.",
        ["Workload", "Matches", "Loop", "1 thread", "2 threads", "Speed", "Two loops"],
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let (rules, events) = (workload.rules.compile()?, &workload.events);
        let passes @ [plain, one, two, apart] = race(
            options.budget,
            [
                Contestant::matching(events, rules.matcher()),
                batching(events, &rules, 1)?,
                batching(events, &rules, 2)?,
                two_loops(events, [rules.matcher(), workload.rules.compile()?.matcher()]),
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
                format!("{}x", figure(apart.speed_over(&plain))),
            ],
        );
    }
    Ok(table)
}

/// Each matcher takes half of the events, on a thread of its own.
fn two_loops(events: &Events, mut matchers: [Matcher; 2]) -> Contestant<'_> {
    let all: Vec<_> = events.iter().collect();
    Contestant::new(move || {
        Pass::time(all.len(), || {
            thread::scope(|scope| {
                let halves = all.chunks(all.len().div_ceil(2)).zip(&mut matchers);
                let loops = Vec::from_iter(halves.map(|(half, matcher)| {
                    let counts = half.iter().map(|event| Ok(matcher.matches(event)?.len()));
                    scope.spawn(|| counts.sum::<Result<usize>>())
                }));
                loops.into_iter().map(|count| count.join().expect("matching does not panic")).sum()
            })
        })
    })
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
