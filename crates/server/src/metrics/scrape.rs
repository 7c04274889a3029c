//! The router's own counts, as they are at one moment.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use shiwake_bus::BusCounts;

use crate::Server;

#[derive(Debug)]
pub(super) struct Scrape {
    buses: BTreeMap<String, BusCounts>,
    /// Those that differ only in their settings or secrets have one label, and are summed.
    destinations: BTreeMap<String, Totals>,
    stored_bytes: u64,
    buried: u64,
    schedules: u64,
}

#[derive(Debug, Default)]
struct Totals {
    delivered: u64,
    retried: u64,
    dead_lettered: u64,
    backlog_bytes: u64,
    oldest_seconds: f64,
}

impl Scrape {
    pub(super) fn of(server: &Server) -> Self {
        let (router, now) = (&server.router, server.now());
        let mut destinations = BTreeMap::<String, Totals>::new();
        for destination in router.fanout().destinations() {
            let status = destination.status();
            let totals = destinations.entry(destination.label().into()).or_default();
            totals.delivered += status.delivered;
            totals.retried += status.retried;
            totals.dead_lettered += status.dead_lettered;
            let age = now.duration_since(status.oldest.unwrap_or(now)).as_secs_f64();
            totals.oldest_seconds = totals.oldest_seconds.max(age);
        }
        for (destination, bytes) in router.backlogs() {
            destinations.entry(destination.label().into()).or_default().backlog_bytes += bytes;
        }
        destinations.remove("");
        let labelled = |(name, counts): (Arc<str>, _)| (name.to_string(), counts);
        Self {
            buses: router.counts().into_iter().map(labelled).collect(),
            destinations,
            stored_bytes: router.stored_bytes(),
            schedules: server.schedules.scheduler.count() as u64,
            buried: router.fanout().buried(),
        }
    }
}

/// Writes metrics that have one series for each row.
pub(crate) struct Table<'a, 'e, T> {
    pub(crate) encoder: &'a mut DescriptorEncoder<'e>,
    pub(crate) label: &'static str,
    pub(crate) rows: &'a BTreeMap<String, T>,
}

impl<T> Table<'_, '_, T> {
    pub(crate) fn column<M: EncodeMetric>(
        &mut self,
        name: &str,
        help: &str,
        read: fn(&T) -> M,
    ) -> fmt::Result {
        let Some(kind) = self.rows.values().next().map(|row| read(row).metric_type()) else {
            return Ok(());
        };
        let mut family = self.encoder.encode_descriptor(name, help, None, kind)?;
        self.rows.iter().try_for_each(|(value, row)| {
            read(row).encode(family.encode_family(&[(self.label, &**value)])?)
        })
    }
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let encoder = &mut encoder;
        let mut buses = Table { encoder, label: "bus", rows: &self.buses };
        buses.column("events", "Valid events", |bus| ConstCounter::new(bus.events))?;
        buses.column("matches", "Pairs of an event and a rule", |bus| {
            ConstCounter::new(bus.matches)
        })?;

        let mut each = Table { encoder, label: "destination", rows: &self.destinations };
        each.column("deliveries", "Messages taken", |to| ConstCounter::new(to.delivered))?;
        each.column("retries", "Attempts planned after a failure", |to| {
            ConstCounter::new(to.retried)
        })?;
        each.column("dead_letters", "Final failures", |to| ConstCounter::new(to.dead_lettered))?;
        each.column("backlog_bytes", "Stored and waiting", |to| ConstGauge::new(to.backlog_bytes))?;
        each.column("backlog_oldest_seconds", "The age of the oldest event that waits", |to| {
            ConstGauge::new(to.oldest_seconds)
        })?;

        let mut single = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        single("schedules", "Schedules and scheduled rules", &ConstGauge::new(self.schedules))?;
        single(
            "stored_bytes",
            "What counts against --max-data",
            &ConstGauge::new(self.stored_bytes),
        )?;
        single(
            "local_dead_letters",
            "Letters put in the local store",
            &ConstCounter::new(self.buried),
        )
    }
}
