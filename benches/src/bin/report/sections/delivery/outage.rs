//! One target is down for a million events, while the others go on.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use super::running::Running;
use super::server::Server;
use super::{Stage, bytes_per_file, first_workload};
use crate::options::Options;
use crate::peak_memory;
use crate::table::{Table, at_least, count, judged, megabytes, millis, times};

const EVENTS: usize = 1_000_000;
const ROUNDS: usize = 3;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "An outage",
        "Milliseconds until the workload's rules have written all their files, best of three, while \
         one more rule sends every event to an HTTP target. With that target down, the others should \
         keep 0.8x the speed that they have with it up. It then returns and must get every event, \
         with the process's peak memory under 200 MB throughout.",
        [
            "Workload",
            "Events",
            "No such target",
            "Up",
            "Down",
            "Against up",
            "Against none",
            "Peak MB",
            "Arrived",
        ],
    );
    let selected = first_workload(options)?;
    let workload = &selected.workload;
    let copies = options.scaled(EVENTS).div_ceil(workload.events.count());
    let (events, stage) =
        (workload.events.count() * copies, Stage::new(options, &workload.events, copies)?);
    let bytes = bytes_per_file(workload)?.iter().sum::<usize>() * copies;
    let (mut up, mut down) = (Server::down()?, Server::down()?);
    up.listen()?;

    let prepare = |server: Option<&Server>| {
        let target =
            server.map(|server| json!({"to": server.url(), "retry": {"max_retries": 185}}));
        stage.clear().and_then(|()| {
            stage.write_rules(&workload.rules, |rule| stage.file_target(rule), target)
        })
    };
    let until_written = || {
        let start = Instant::now();
        while stage.output_bytes() < bytes {
            ensure!(
                start.elapsed() < Duration::from_mins(5),
                "the files never got all their events"
            );
            thread::sleep(Duration::from_millis(5));
        }
        Ok(start.elapsed())
    };
    let mut best = [Duration::MAX; 3];
    for _ in 0..ROUNDS {
        for (best, server) in best.iter_mut().zip([None, Some(&up), Some(&down)]) {
            prepare(server)?;
            let _routing = Running(stage.route().stderr(Stdio::null()).spawn()?);
            *best = until_written()?.min(*best);
        }
    }

    prepare(Some(&down))?;
    let usage = thread::scope(|scope| {
        let routing = scope.spawn(|| peak_memory::measure(&stage.route(), &stage.path("stdout")));
        let written = until_written();
        down.listen().and(written)?;
        routing.join().map_err(|_| anyhow!("the measurement panicked"))?
    })?;
    let arrived = down.take_count();
    ensure!(arrived >= events, "only {arrived} of {events} events arrived");

    let [against_none, against_up, _] = best.map(|time| time.div_duration_f64(best[2]));
    let peak = judged(megabytes(usage.peak_bytes), usage.peak_bytes < 200_000_000);
    let rest = [at_least(against_up, 0.8), times(against_none), peak, count(arrived)];
    table.row(&selected.name, [count(events)].into_iter().chain(best.map(millis)).chain(rest));
    Ok(table)
}
