//! Changing the rules of `tenants` while they are in use.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use shiwake_benches::{Pass, Rules, Workload, race};
use shiwake_runtime::{Change, LiveRuleSet};

use super::percentile;
use super::scale::compiling;
use crate::heap::Meter;
use crate::options::Options;
use crate::table::{Table, at_least, count, figure, judged, megabytes, millis, times};

const CHANGES_OF_EACH_KIND: usize = 1_000;
const CHANGE_INTERVAL: Duration = Duration::from_millis(1);

pub(super) fn run(options: &Options) -> Result<Vec<Table>> {
    if !options.wants("tenants") {
        return Ok(Vec::new());
    }
    let workload = options.generator().workload("tenants", options.scale)?;
    let [compile] = race(options.budget, [compiling(&workload.rules)])?;
    Ok(vec![
        latency(&workload.rules, compile.time)?,
        reader_speed(&workload, options)?,
        memory(&workload.rules, compile.time)?,
    ])
}

fn latency(rules: &Rules, compile: Duration) -> Result<Table> {
    let mut table = Table::new(
        "Live changes",
        format!(
            "Microseconds from the start of a change until a reader has matched an event by it, \
             over {} changes of each kind. A full compile of the {} rules takes {} ms, and a \
             change should take under 1% of that.",
            count(CHANGES_OF_EACH_KIND),
            count(rules.count()),
            millis(compile),
        ),
        ["Change", "Median", "Share", "99th percentile", "Share", "Worst", "Share"],
    );
    let live = LiveRuleSet::new(rules.compile()?);
    let mut reader = live.matcher();
    // Each rule is added for one tenant, moved to a second and then removed.
    for (kind, tenant, expected) in
        [("add", "first", 1), ("replace", "second", 1), ("remove", "second", 0)]
    {
        let mut delays = Vec::new();
        for index in 0..CHANGES_OF_EACH_KIND {
            let name = format!("live-{index}");
            let pattern = format!(
                r#"{{"source":["shop.orders"],"detail":{{"tenant":["{tenant}-{index}"]}}}}"#
            );
            let probe =
                format!(r#"{{"source":"shop.orders","detail":{{"tenant":"{tenant}-{index}"}}}}"#);
            let pass = Pass::time(1, || {
                live.apply([if expected == 0 {
                    Change::remove(&name)
                } else {
                    Change::put(&name, &pattern, ())
                }])?;
                Ok(reader.current().matches(probe.as_bytes())?.len())
            })?;
            ensure!(pass.count == expected, "the reader did not see the change: {kind} {name}");
            delays.push(pass.time);
        }
        let cells = [50, 99, 100].into_iter().flat_map(|percent| {
            let delay = percentile(&mut delays, percent);
            let share = 100.0 * delay.div_duration_f64(compile);
            [figure(delay.as_secs_f64() * 1e6), judged(format!("{}%", figure(share)), share < 1.0)]
        });
        table.row(kind, cells);
    }
    Ok(table)
}

fn reader_speed(workload: &Workload, options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "A reader under changes",
        "Nanoseconds per event while another thread replaces 1,000 rules a second. These are \
         means, as a best pass would hide the rebuilds. The reader should keep 0.8x its speed.",
        ["Workload", "Changes a second", "Undisturbed", "Under changes", "Speed"],
    );
    let Workload { rules, events } = workload;
    let compiled = rules.compile()?;
    let matches = events.matches(&mut compiled.matcher())?;
    let live = LiveRuleSet::new(compiled);
    let mut reader = live.matcher();
    let mut read_until = |done: &dyn Fn() -> bool| -> Result<Pass> {
        let start = Instant::now();
        let mut items = 0;
        while items == 0 || !done() {
            let found = events.tally(|event| Ok(reader.current().matches(event)?.len()))?;
            ensure!(found == matches, "the reader found {found} matches, not {matches}");
            items += events.count();
        }
        Ok(Pass { time: start.elapsed(), items, count: matches })
    };

    let start = Instant::now();
    let calm = read_until(&|| start.elapsed() >= options.budget)?;
    let (disturbed, writes) = thread::scope(|scope| {
        let writer = scope.spawn(|| rewrite(&live, rules, 5 * options.budget, options.seed));
        (read_until(&|| writer.is_finished()), writer.join().expect("the writer does not panic"))
    });
    let disturbed = disturbed?;
    table.row(
        "tenants",
        [
            figure(1e9 / writes?.nanos()),
            figure(calm.nanos()),
            figure(disturbed.nanos()),
            at_least(disturbed.speed_over(&calm), 0.8),
        ],
    );
    Ok(table)
}

/// Replaces random rules at a steady rate. Each keeps its meaning, so the matches can be checked,
/// but its text gains a space, so the change is a real one.
fn rewrite(live: &LiveRuleSet<()>, rules: &Rules, span: Duration, seed: u64) -> Result<Pass> {
    let changes = span.div_duration_f64(CHANGE_INTERVAL) as u32 + 1;
    let mut rng = Rng::with_seed(seed);
    let start = Instant::now();
    for index in 1..=changes {
        let (name, pattern) = &rules.0[rng.usize(..rules.count())];
        live.put(name, &format!("{{ {}", &pattern[1..]), ())?;
        thread::sleep((CHANGE_INTERVAL * index).saturating_sub(start.elapsed()));
    }
    Ok(Pass { time: start.elapsed(), items: changes as usize, count: 0 })
}

fn memory(rules: &Rules, compile: Duration) -> Result<Table> {
    let mut table = Table::new(
        "Memory after removals",
        "Megabytes of heap, before and after nine rules in ten are removed, a hundred at a time.",
        [
            "Workload",
            "Before",
            "After",
            "After `compact`",
            "Fresh compile of the rest",
            "After, against fresh",
        ],
    );
    let (kept, removed) = rules.0.split_at(rules.count().div_ceil(10));
    let kept = Rules(kept.to_vec());
    let meter = Meter::start();
    let fresh = kept.compile().map(|_held| meter.bytes())?;

    let live = LiveRuleSet::new(rules.compile()?);
    let before = meter.bytes();
    for batch in removed.chunks(100) {
        live.apply(batch.iter().map(|(name, _)| Change::remove(name)))?;
    }
    // Time for a rebuild that is under way, and for the one that follows it.
    thread::sleep(5 * compile);
    let after = meter.bytes();
    live.compact();
    let compacted = meter.bytes();
    ensure!(live.snapshot().len() == kept.count(), "the removals left the wrong number of rules");

    let sizes = [before, after, compacted, fresh].map(megabytes);
    table.row("tenants", sizes.into_iter().chain([times(after as f64 / fresh as f64)]));
    Ok(table)
}
