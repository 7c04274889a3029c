//! Each pipe's counts and lag, read at a scrape.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Weak;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use shiwake_fanout::Clock;
use shiwake_pipes::Counts;

use super::registry::{Entries, Entry};
use crate::metrics::Table;

#[derive(Debug)]
pub(super) struct Scrape {
    pub(super) entries: Weak<Mutex<Entries>>,
    pub(super) clock: Clock,
}

struct Row {
    counts: Counts,
    lag_seconds: f64,
    is_failing: bool,
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Some(entries) = self.entries.upgrade() else { return Ok(()) };
        let row = |(name, entry): (&String, &Entry)| {
            let meter = entry.compiled.as_ref().ok().map(|compiled| compiled.pipe.meter());
            let row = Row {
                counts: meter.map(|meter| meter.counts()).unwrap_or_default(),
                lag_seconds: meter.map_or(0.0, |meter| meter.lag(self.clock.now()).as_secs_f64()),
                is_failing: entry.reason().is_some(),
            };
            (name.clone(), row)
        };
        let rows = BTreeMap::from_iter(entries.lock().iter().map(row));
        let mut table = Table { encoder: &mut encoder, label: "pipe", rows: &rows };
        let counters: [(_, _, fn(&Row) -> _); 7] = [
            ("pipe_received", "Records read", |it| ConstCounter::new(it.counts.received)),
            ("pipe_filtered", "Records that passed no filter", |it| {
                ConstCounter::new(it.counts.filtered)
            }),
            ("pipe_misfits", "Those whose data had the wrong shape", |it| {
                ConstCounter::new(it.counts.misfits)
            }),
            ("pipe_delivered", "Records done with", |it| ConstCounter::new(it.counts.delivered)),
            ("pipe_failed", "Records in attempts that failed", |it| {
                ConstCounter::new(it.counts.failed)
            }),
            ("pipe_dead_letters", "Records given up on", |it| {
                ConstCounter::new(it.counts.dead_lettered)
            }),
            ("pipe_gaps", "Times that the source dropped unread records", |it| {
                ConstCounter::new(it.counts.gaps)
            }),
        ];
        counters.into_iter().try_for_each(|(name, help, read)| table.column(name, help, read))?;
        table.column("pipe_lag_seconds", "The age of the oldest record in hand", |it| {
            ConstGauge::new(it.lag_seconds)
        })?;
        table.column("pipe_failing", "1 while there is a StateReason", |it| {
            ConstGauge::new(i64::from(it.is_failing))
        })
    }
}
