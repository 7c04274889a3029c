//! Durable publishing through the library.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use shiwake_benches::{Contestant, Events, Pass, race};
use shiwake_bus::config::{ALL_EVENTS, Rule};
use shiwake_bus::{Entry, Router};
use shiwake_runtime::{RuleSet, Scanner};
use tokio::runtime::Runtime;

use super::{Counter, first_workload, scratch, with_app_targets};
use crate::options::Options;
use crate::table::{Table, at_least, count, figure};

/// Each call syncs, so small calls get fewer events.
const MOST_CALLS: usize = 1000;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Durable publishing",
        "Nanoseconds per event. One publisher wraps entries in envelopes, and each call returns once \
         they are synced. One more rule takes every event, so all are journalled. The floor appends \
         as many bytes to a file and syncs once a call, plus the time to match. It should reach 0.5x \
         the floor's speed.",
        [
            "Workload",
            "Entries a call",
            "Write and sync",
            "Match",
            "Publish",
            "Events a second",
            "Speed",
        ],
    );
    let selected = first_workload(options)?;
    let (runtime, folder, counter) = (Runtime::new()?, scratch()?, Counter::default());
    let everything = Counter::default();
    let mut config = with_app_targets(&selected.workload.rules, 1);
    config.push(Rule::new("all events", ALL_EVENTS).to("app:all"));
    let builder = Router::on_disk(folder.path().join("data")).allow_aws_sources(true);
    let builder = builder.target("0", counter).target("all", everything.clone());
    let router = runtime.block_on(async { builder.open(config) })?;
    let mut publisher = router.publisher("default")?;
    let rules =
        RuleSet::compile(selected.workload.rules.iter().chain([("all events", ALL_EVENTS)]))?;

    for size in [10, 100, 1000] {
        let events = selected.workload.events.head(size * MOST_CALLS);
        let entries = entries(&events)?;
        let mut publish = || {
            runtime.block_on(async {
                for call in entries.chunks(size) {
                    ensure!(
                        publisher.publish(call).await?.iter().all(Result::is_ok),
                        "an entry was refused"
                    );
                }
                router.drain().await;
                Ok(everything.take())
            })
        };
        let [_, bytes] = publish()?;
        let call = vec![b'x'; bytes / entries.len().div_ceil(size)];
        let write_and_sync = || {
            let mut file = File::create_new(folder.path().join("floor"))?;
            for _ in entries.chunks(size) {
                file.write_all(&call)?;
                file.sync_data()?;
            }
            std::fs::remove_file(folder.path().join("floor"))?;
            Ok(0)
        };
        let [syncing, matching, publishing] = race(
            options.budget,
            [
                Contestant::new(|| Pass::time(entries.len(), write_and_sync)),
                Contestant::matching(&events, rules.matcher()),
                Contestant::new(|| Pass::time(entries.len(), || Ok(publish()?[0]))),
            ],
        )?;
        ensure!(publishing.count == entries.len(), "not every event was delivered");
        let speed = (syncing.nanos() + matching.nanos()) / publishing.nanos();
        let times = [syncing, matching, publishing].map(|pass| figure(pass.nanos()));
        let rest = [figure(1e9 / publishing.nanos()), at_least(speed, 0.5)];
        table.row(&selected.name, [count(size)].into_iter().chain(times).chain(rest));
    }
    runtime.block_on(router.close())?;
    Ok(table)
}

/// The entries that would give these events. One with no envelope is the detail.
pub(super) fn entries(events: &Events) -> Result<Vec<Entry<'_>>> {
    let mut scanner = Scanner::new();
    let entry = |event| {
        let document = scanner.scan(event)?;
        let root = document.root();
        let text = |key| {
            root.get(key).and_then(|value| value.as_str()).map_or("none".into(), String::from)
        };
        let detail =
            root.get("detail").filter(|detail| detail.raw().starts_with(b"{")).unwrap_or(root);
        let detail = event
            .get(detail.offset()..detail.offset() + detail.raw().len())
            .context("no detail")?;
        Ok(Entry::new(text("source"), text("detail-type"), str::from_utf8(detail)?))
    };
    events.iter().map(entry).collect()
}
