//! Delivery to a target within the program, beside matching alone.

use anyhow::{Result, ensure};
use shiwake_benches::{Contestant, Pass, race};
use shiwake_bus::Router;

use super::{Counter, first_workload, with_app_targets};
use crate::options::Options;
use crate::table::{Table, at_most, count, figure};

const CALL: usize = 1000;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Delivery in the program",
        "Nanoseconds. One thread matches events and delivers them to targets that count them, with \
         no journal. A delivery's cost is the time beyond matching alone, over the deliveries. It \
         should be under 0.2x the time to match one event.",
        [
            "Workload",
            "Targets a rule",
            "Deliveries",
            "Match",
            "Match and deliver",
            "A delivery",
            "Of a match",
        ],
    );
    let selected = first_workload(options)?;
    let (rules, events) = (&selected.workload.rules, &selected.workload.events);
    let list: Vec<_> = events.iter().collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;

    for targets in [1, 5] {
        let counter = Counter::default();
        let builder = (0..targets).fold(Router::in_memory(), |builder, slot| {
            builder.target(&slot.to_string(), counter.clone())
        });
        let router = runtime.block_on(async { builder.open(with_app_targets(rules, targets)) })?;
        let mut publisher = router.publisher("default")?;
        let mut deliver = || {
            runtime.block_on(async {
                for call in list.chunks(CALL) {
                    publisher.ingest(call).await?;
                }
                router.drain().await;
                Ok(counter.take()[0])
            })
        };
        let [matching, both] = race(
            options.budget,
            [
                Contestant::matching(events, rules.compile()?.matcher()),
                Contestant::new(|| Pass::time(events.count(), &mut deliver)),
            ],
        )?;
        ensure!(both.count == matching.count * targets, "not every match was delivered");
        let each = (both.nanos() - matching.nanos()) * events.count() as f64 / both.count as f64;
        let times = [matching.nanos(), both.nanos(), each].map(figure);
        let cells = [count(targets), count(both.count)].into_iter().chain(times);
        table.row(&selected.name, cells.chain([at_most(each / matching.nanos(), 0.2)]));
    }
    Ok(table)
}
