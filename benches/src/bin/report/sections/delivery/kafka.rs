//! `shiwake route --from kafka://…`, in processor time, on librdkafka's mock cluster.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};
use shiwake_benches::{Contestant, Pass, race};

use super::running::Running;
use super::{Stage, first_workload, run_to_end};
use crate::options::Options;
use crate::table::{Table, at_most, count, figure};

const TOPIC: &str = "events";
const COPIES: usize = 3;
/// The mock cluster keeps only its last few megabytes, so the producer waits after each of these.
const ROUND_BYTES: f64 = 2e6;
/// The mock cluster answers an empty fetch only when this has run out.
const FETCH_WAIT: [&str; 2] = ["fetch.wait.max.ms", "20"];
const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Routing from Kafka",
        "Nanoseconds of processor time for each record, in all threads of the consumer. All rules \
         write to one file. The floor is a bare rdkafka consumer that writes as many bytes and never \
         syncs, plus `shiwake match --count`. `route` should cost at most 1.4x that.",
        ["Workload", "Records", "Consume and write", "Match", "Route", "Cost"],
    );
    let selected = first_workload(options)?;
    let (rules, events) = (&selected.workload.rules, &selected.workload.events);
    let stage = Stage::new(options, events, COPIES)?;
    stage.write_rules(rules, |_| stage.file_target(0), None)?;
    let mut matcher = rules.compile()?.matcher();
    let mut records = Vec::new();
    for event in events.iter() {
        records.push((u32::try_from(matcher.matches(event)?.len())?, event));
    }
    let records = records.repeat(COPIES);
    let rounds = Vec::from_iter(records.chunks((ROUND_BYTES / events.mean_bytes()) as usize + 1));

    let floor = |brokers: &str| {
        let mut command = Command::new(env::current_exe()?);
        command.args(["consume", brokers]).arg(stage.output(0));
        Ok(command)
    };
    let route = |brokers: &str| {
        let mut command = Command::new(&stage.binary);
        command.args(["route", "-r", "rules.jsonl", "--data", "data", "--group", "g", "--from"]);
        command.arg(format!("kafka://{brokers}/{TOPIC}")).args(["-X", &FETCH_WAIT.join("=")]);
        command.stderr(Stdio::null());
        Ok(command)
    };
    let matching = || run_to_end(stage.command("match").args(["--count", "--threads", "1"]));
    let [floor, matching, routing] = race(
        options.budget,
        [
            Contestant::new(|| feed(&stage, &rounds, floor)),
            Contestant::new(|| Pass::time(records.len(), || matching().map(|()| 0))),
            Contestant::new(|| feed(&stage, &rounds, route)),
        ],
    )?;
    let cost = at_most(routing.nanos() / (floor.nanos() + matching.nanos()), 1.4);
    let times = [floor, matching, routing].map(|pass| figure(pass.nanos()));
    table.row(&selected.name, [count(routing.items)].into_iter().chain(times).chain([cost]));
    Ok(table)
}

/// Produces each round, and waits until the consumer has written it. A record's key is the number
/// of rules that it matches. The first round, in which the consumer starts, does not count.
fn feed(
    stage: &Stage,
    rounds: &[&[(u32, &[u8])]],
    consumer: impl Fn(&str) -> Result<Command>,
) -> Result<Pass> {
    stage.clear()?;
    let cluster = MockCluster::new(1)?;
    cluster.create_topic(TOPIC, 1, 1)?;
    let brokers = cluster.bootstrap_servers();
    let producer: BaseProducer = ClientConfig::new().set("bootstrap.servers", &brokers).create()?;
    let consumer = Running(consumer(&brokers)?.current_dir(stage.path("")).spawn()?);
    let (mut due, mut start) = (0, None);
    for round in rounds {
        for &(matches, event) in *round {
            let key = matches.to_le_bytes();
            let sent = producer.send(BaseRecord::to(TOPIC).key(&key).payload(event));
            sent.map_err(|(error, _)| error)?;
            due += matches as usize * (event.len() + 1);
        }
        producer.flush(PATIENCE)?;
        let sent = Instant::now();
        while stage.output_bytes() < due {
            ensure!(sent.elapsed() < PATIENCE, "the consumer has stalled");
            thread::sleep(Duration::from_millis(1));
        }
        start.get_or_insert(consumer.busy_time()?);
    }
    ensure!(stage.output_bytes() == due, "some records were written twice");
    let time = consumer.busy_time()? - start.unwrap_or_default();
    Ok(Pass { time, items: rounds[1..].iter().map(|round| round.len()).sum(), count: due })
}

#[derive(clap::Args)]
pub(crate) struct Floor {
    brokers: String,
    output: PathBuf,
}

/// The bare consumer, in a copy of the report.
pub(crate) fn consume(Floor { brokers, output }: &Floor) -> Result<()> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers).set("group.id", "g");
    config.set("auto.offset.reset", "earliest").set("fetch.queue.backoff.ms", "10");
    let consumer: BaseConsumer = config.set(FETCH_WAIT[0], FETCH_WAIT[1]).create()?;
    consumer.subscribe(&[TOPIC])?;
    fs::create_dir_all(output.parent().context("no folder")?)?;
    let mut file = BufWriter::with_capacity(256 << 10, File::create(output)?);
    loop {
        let Some(record) = consumer.poll(Duration::from_millis(5)).transpose()? else {
            file.flush()?;
            continue;
        };
        for _ in 0..u32::from_le_bytes(record.key().unwrap_or_default().try_into()?) {
            file.write_all(record.payload().unwrap_or_default())?;
            file.write_all(b"\n")?;
        }
    }
}
