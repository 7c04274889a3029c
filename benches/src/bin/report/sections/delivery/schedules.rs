//! Schedules in `shiwake serve`: a million of them at rest, and a month on the virtual clock.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use shiwake_benches::Events;

use super::client::Client;
use super::running::Served;
use super::{Stage, run_to_end};
use crate::options::Options;
use crate::table::{Table, count, figure, judged, megabytes, millis};

pub(super) const STORED: usize = 1_000_000;
const CONNECTIONS: usize = 32;
const IDLE: Duration = Duration::from_secs(5);

/// About 100 bytes.
pub(super) fn input(number: usize) -> String {
    format!(
        r#"{{"task":"send-reminder","customer":"c-{number:010}","due":"<aws.scheduler.scheduled-time>"}}"#
    )
}

pub(super) fn daily(minute_of_day: usize) -> String {
    format!("cron({} {} * * ? *)", minute_of_day % 60, minute_of_day / 60 % 24)
}

pub(crate) fn run(options: &Options) -> Result<Vec<Table>> {
    let stage = Stage::new(options, &Events::default(), 0)?;
    Ok(vec![month(options, &stage)?, at_rest(options, &stage)?])
}

fn month(options: &Options, stage: &Stage) -> Result<Table> {
    let mut table = Table::new(
        "A month on the virtual clock",
        "`shiwake clock advance 30d`, for one schedule with a file as its target, on a server with a \
         data folder. The clock stops at each fire until its line is written.",
        ["Schedule", "Fires", "Milliseconds"],
    );
    for (rate, fires) in [("rate(1 hour)", 721), ("rate(1 minute)", 43_201)] {
        if !options.wants(rate) {
            continue;
        }
        stage.clear()?;
        let target = stage.file_target(0)[0].take();
        let document = json!({"schedules": [{"name": "s", "expression": rate, "target": target}]});
        fs::write(stage.path("schedules.json"), document.to_string())?;
        let served = Served::with_flags(
            stage,
            &["-r", "schedules.json", "--data", "data", "--clock", "virtual"],
        )?;
        let start = Instant::now();
        run_to_end(Command::new(&stage.binary).args([
            "clock",
            "advance",
            "30d",
            "--endpoint",
            &served.url,
        ]))?;
        let time = start.elapsed();
        ensure!(fs::read_to_string(stage.output(0))?.lines().count() == fires, "fires are missing");
        table.row(rate, [count(fires), millis(time)]);
    }
    Ok(table)
}

fn at_rest(options: &Options, stage: &Stage) -> Result<Table> {
    let mut table = Table::new(
        "Stored schedules",
        format!(
            "{CONNECTIONS} connections call `CreateSchedule` on a durable server. Half are `at` and half \
             `cron`, in a time zone, with a 100-byte input for SQS, and none is due. The server is then \
             killed and started again. Its peak memory should be under 500 MB. Idle is its processor \
             time over {IDLE:?}, in percent of one core.",
        ),
        ["Server", "Schedules", "Seconds", "Peak MB", "Idle %"],
    );
    if !options.wants("stored") {
        return Ok(table);
    }
    stage.clear()?;
    let mut row = |name, schedules, served: &Served, time: Duration| {
        let peak = served.process.peak_bytes()?;
        let before = served.process.busy_time()?;
        thread::sleep(IDLE);
        let idle =
            served.process.busy_time()?.saturating_sub(before).div_duration_f64(IDLE) * 100.0;
        let peak = judged(megabytes(peak), peak < 500_000_000);
        table.row(name, [count(schedules), figure(time.as_secs_f64()), peak, figure(idle)]);
        anyhow::Ok(())
    };
    let serve = || Served::with_flags(stage, &["--data", "data", "--capture"]);
    let (start, served, stored) = (Instant::now(), serve()?, options.scaled(STORED));
    row("empty", 0, &served, start.elapsed())?;

    let start = Instant::now();
    thread::scope(|scope| {
        let share = |first| (first..stored).step_by(CONNECTIONS);
        let url = &served.url;
        let clients = Vec::from_iter(
            (0..CONNECTIONS).map(|first| scope.spawn(move || create(url, share(first)))),
        );
        clients
            .into_iter()
            .try_for_each(|client| client.join().ok().context("a client panicked")?)
    })?;
    row("filled", stored, &served, start.elapsed())?;
    drop(served);

    let (start, served) = (Instant::now(), serve()?);
    row("restarted", stored, &served, start.elapsed())?;
    let found = Client::connect(&served.url)?.metric("shiwake_schedules ")?;
    ensure!(found == stored as f64, "{found} schedules are left");
    Ok(table)
}

fn create(url: &str, mut numbers: impl Iterator<Item = usize>) -> Result<()> {
    let mut client = Client::connect(url)?;
    let start = Timestamp::now().as_second() + 86_400;
    numbers.try_for_each(|number| {
        let once = Timestamp::from_second(start + number as i64)?.strftime("at(%FT%T)").to_string();
        let request = json!({
            "ScheduleExpression": if number % 2 == 0 { once } else { daily(number / 2) },
            "ScheduleExpressionTimezone": "Europe/Berlin",
            "StartDate": start,
            "FlexibleTimeWindow": {"Mode": "OFF"},
            "Target": {
                "Arn": "arn:aws:sqs:us-east-1:000000000000:reminders",
                "RoleArn": "arn:aws:iam::000000000000:role/scheduler",
                "Input": input(number),
            },
        });
        client
            .request(
                &format!("POST /schedules/reminder-{number:010} HTTP/1.1"),
                &request.to_string(),
            )
            .map(drop)
    })
}
