//! `shiwake serve` under wrk, beside a bare handler and an emulator.

use std::io::BufRead;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use serde_json::{Value, json};
use shiwake_benches::{Events, Rules, Workload};
use tokio::runtime::Runtime;

use super::client::{Client, Load};
use super::publish::entries;
use super::running::Served;
use super::{Stage, first_workload};
use crate::options::Options;
use crate::sections::percentile;
use crate::table::{Table, at_least, at_most, count, figure, millis, times};

const CONNECTIONS: usize = 64;
const SECONDS: u64 = 2;
const ROUNDS: usize = 2;
const BODIES: usize = 200;
const ENTRY_BYTES: usize = 1000;
const BULK_EVENTS: usize = 1000;
const PROBES: u32 = 1000;
const PROBE_INTERVAL: Duration = Duration::from_millis(3);
const PUT_RULES: usize = 10_000;

pub(crate) fn run(options: &Options) -> Result<Vec<Table>> {
    let selected = first_workload(options)?;
    let (rules, events) = (&selected.workload.rules, &selected.workload.events);
    let stage = Stage::new(options, events, 0)?;
    let calls = put_events(&stage, events)?;
    let lines = Vec::from_iter(events.iter());
    let bulk = lines.as_chunks::<BULK_EVENTS>().0.iter().take(10).map(|chunk| chunk.join(&b'\n'));
    let bulk = Load::new(stage.path("bulk"), bulk)?;

    let mut speed = Table::new(
        "The server",
        format!(
            "wrk makes `PutEvents` calls of ten 1 kB entries over {CONNECTIONS} connections, on the \
             same cores, against {} rules; best of {ROUNDS}. With a target, one more rule sends \
             every event to a file, so each is also journalled and delivered. The floor is an axum \
             handler that only reads the body, and `--memory` should reach 0.4x. The emulator has \
             the same rules and no target, and a durable server should reach 100x.",
            count(rules.count())
        ),
        ["Server", "Requests a second", "Events a second", "Of the floor", "Of ministack"],
    );
    let floor = best(|| bare_handler(&calls))?;
    speed.row("floor", [figure(floor)]);
    let emulated = match env::var("SHIWAKE_TEST_AWS") {
        Ok(url) => Some(emulator(&url, &stage, &selected.workload, &mut speed)?),
        Err(_) => {
            speed.note("To measure ministack too, first run `source .ci/services`.".into());
            None
        }
    };

    let mut latency = Table::new(
        "From put to delivery",
        "Milliseconds from the start of a `PutEvents` call until its event is read from a `stdout:` \
         target, while wrk keeps up half the highest rate, with every event going to a file.",
        ["Server", "Load", "Median", "p99"],
    );
    let fresh = |is_durable| stage.clear().and_then(|()| Served::start(&stage, is_durable));
    for (name, is_durable) in [("--memory", false), ("durable", true)] {
        for has_target in [false, true] {
            let target = has_target.then(|| stage.file_target(0)[0].take());
            stage.write_rules(rules, |_| json!([]), target)?;
            let rate = best(|| checked_rate(&fresh(is_durable)?, has_target, &calls, "", 10))?;
            let of_floor =
                if is_durable { times(rate / floor) } else { at_least(rate / floor, 0.4) };
            let of_emulator = emulated.map(|emulated| match is_durable {
                true => at_least(rate / emulated, 100.0),
                false => times(rate / emulated),
            });
            let cells =
                [figure(rate), figure(rate * 10.0), of_floor].into_iter().chain(of_emulator);
            speed.row(&format!("{name}, {} target", if has_target { "a" } else { "no" }), cells);
            if has_target {
                latency.row(name, half_load(&stage, is_durable, &calls, rate)?);
            }
        }
    }
    let path = "/buses/default/events";
    let rate = best(|| checked_rate(&fresh(true)?, true, &bulk, path, BULK_EVENTS))?;
    speed.row("durable, a target, bulk ingest", [figure(rate), figure(rate * BULK_EVENTS as f64)]);
    Ok(vec![speed, latency, put_rules(&stage, rules)?])
}

fn best(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..ROUNDS).try_fold(0f64, |best, _| Ok(best.max(measure()?)))
}

pub(super) fn put_events(stage: &Stage, events: &Events) -> Result<Load> {
    Load::new(stage.path("calls"), bodies(events)?.iter())
}

/// Calls of ten entries, made from the events whose size is nearest to 1 kB.
fn bodies(events: &Events) -> Result<Vec<String>> {
    let mut entries = entries(events)?;
    entries.sort_by_key(|entry| {
        (entry.source.len() + entry.detail_type.len() + entry.detail.len()).abs_diff(ENTRY_BYTES)
            / 100
    });
    let entries = Vec::from_iter(entries.iter().take(10 * BODIES).map(|entry| {
        json!({"Source": entry.source, "DetailType": entry.detail_type, "Detail": entry.detail})
    }));
    let bodies =
        entries.as_chunks::<10>().0.iter().map(|entries| json!({"Entries": entries}).to_string());
    Ok(bodies.collect())
}

fn bare_handler(calls: &Load) -> Result<f64> {
    let runtime = Runtime::new()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let url = format!("http://{}", listener.local_addr()?);
    let routes = axum::Router::new().route("/", axum::routing::post(async |_: Bytes| "{}"));
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok(calls.run(&url, CONNECTIONS, SECONDS, 0.0)?.per_second)
}

/// Adds its rows, and returns its requests a second with the rules.
fn emulator(url: &str, stage: &Stage, workload: &Workload, table: &mut Table) -> Result<f64> {
    // It refuses a source that starts with `aws.`.
    let renamed = |text: &str| text.replace(r#""aws."#, r#""app."#);
    let bodies = Vec::from_iter(bodies(&workload.events)?.iter().map(|body| renamed(body)));
    let calls = Load::new(stage.path("renamed"), bodies.iter())?;
    let call = |operation, body| Client::connect(url)?.call(operation, &body);
    // It does one call at a time, so more connections would only leave work behind.
    let mut measure = |name| {
        let reply: Value = serde_json::from_str(&call("PutEvents", bodies[0].parse()?)?)?;
        ensure!(reply["FailedEntryCount"] == 0, "ministack refuses the events: {reply}");
        let rate = best(|| Ok(calls.run(url, 4, SECONDS, 0.0)?.per_second))?;
        table.row(name, [figure(rate), figure(rate * 10.0)]);
        anyhow::Ok(rate)
    };
    measure("ministack, no rule")?;
    for (index, (_, pattern)) in workload.rules.iter().enumerate() {
        call("PutRule", json!({"Name": format!("b{index}"), "EventPattern": renamed(pattern)}))?;
    }
    let rate = measure("ministack");
    for index in 0..workload.rules.count() {
        call("DeleteRule", json!({"Name": format!("b{index}")}))?;
    }
    rate
}

/// Requests a second, counted until the last delivery, once each of their events is accounted for.
pub(super) fn checked_rate(
    served: &Served,
    has_target: bool,
    load: &Load,
    path: &str,
    events_each: usize,
) -> Result<f64> {
    let connections = if path.is_empty() { CONNECTIONS } else { 4 };
    let tally = load.run(&format!("{}{path}", served.url), connections, SECONDS, 0.0)?;
    let (end, mut client) = (Instant::now(), Client::connect(&served.url)?);
    let metric = if has_target { "shiwake_deliveries_total" } else { "shiwake_events_total" };
    while client.metric(metric)? < tally.requests * events_each as f64 {
        ensure!(end.elapsed().as_secs() < 30, "some events were refused or lost");
        thread::sleep(Duration::from_millis(5));
    }
    Ok(tally.requests / (tally.requests / tally.per_second + end.elapsed().as_secs_f64()))
}

fn half_load(stage: &Stage, is_durable: bool, calls: &Load, highest: f64) -> Result<[String; 3]> {
    stage.clear()?;
    let rules = std::fs::read_to_string(stage.path("rules.jsonl"))?;
    let probe =
        json!({"name": "probe", "pattern": {"source": ["probe"]}, "targets": [{"to": "stdout:"}]});
    std::fs::write(stage.path("rules.jsonl"), format!("{rules}{probe}\n"))?;
    let mut served = Served::start(stage, is_durable)?;
    std::fs::write(stage.path("rules.jsonl"), rules)?;

    let Served { output, url, .. } = &mut served;
    // A connection's turn is its pause and its call, so the pause is corrected after a first try.
    let turn = |rate: f64| CONNECTIONS as f64 / rate * 1e3;
    let tried = calls.run(url, CONNECTIONS, 1, turn(highest / 2.0))?.per_second;
    let pause = (2.0 * turn(highest / 2.0) - turn(tried)).max(1.0);
    thread::scope(|scope| {
        let seconds = (PROBE_INTERVAL * PROBES).as_secs() + 1;
        let url = &*url;
        let load = scope.spawn(move || calls.run(url, CONNECTIONS, seconds, pause));
        let arrivals = scope
            .spawn(|| Vec::from_iter(output.lines().take(PROBES as usize).map(|_| Instant::now())));
        let entry =
            json!({"Entries": [{"Source": "probe", "DetailType": "Probe", "Detail": "{}"}]});
        let (mut client, first) =
            (Client::connect(url)?, Instant::now() + Duration::from_millis(300));
        let mut starts = Vec::new();
        for due in (0..PROBES).map(|number| first + PROBE_INTERVAL * number) {
            // A probe that a slow reply has held up counts from when it was due.
            let wait = due.checked_duration_since(Instant::now());
            starts.push(wait.map(thread::sleep).map_or(due, |()| Instant::now()));
            client.call("PutEvents", &entry)?;
        }
        let arrivals = arrivals.join().ok().context("the reader panicked")?;
        let load = load.join().ok().context("wrk's thread panicked")??;
        let mut waits =
            Vec::from_iter(arrivals.iter().zip(starts).map(|(end, start)| *end - start));
        let [median, p99] = [50, 99].map(|percent| millis(percentile(&mut waits, percent)));
        Ok([times(load.per_second / highest), median, p99])
    })
}

fn put_rules(stage: &Stage, rules: &Rules) -> Result<Table> {
    let mut table = Table::new(
        "Adding rules",
        "Milliseconds. One client makes durable `PutRule` calls, and each figure is the median of the \
         100 around its place. The later should cost at most twice the earlier. Then the server is \
         killed, and timed until it listens again.",
        ["Rules", "100th", "10,000th", "Ratio", "Empty start", "Restart"],
    );
    stage.clear()?;
    stage.write_rules(&Rules::default(), |_| json!([]), None)?;
    let start = || {
        let start = Instant::now();
        Served::start(stage, true).map(|served| (start.elapsed(), served))
    };
    let (empty_start, served) = start()?;
    let (mut client, mut costs) = (Client::connect(&served.url)?, Vec::new());
    for (index, (_, pattern)) in rules.0.iter().cycle().take(PUT_RULES + 50).enumerate() {
        let (body, start) =
            (json!({"Name": format!("r{index}"), "EventPattern": pattern}), Instant::now());
        client.call("PutRule", &body)?;
        costs.push(start.elapsed());
    }
    drop(served);
    let [early, late] =
        [100, PUT_RULES].map(|place| percentile(&mut costs[place - 50..place + 50], 50));
    let ratio = at_most(late.div_duration_f64(early), 2.0);
    table.row(
        &count(PUT_RULES),
        [millis(early), millis(late), ratio, millis(empty_start), millis(start()?.0)],
    );
    Ok(table)
}
