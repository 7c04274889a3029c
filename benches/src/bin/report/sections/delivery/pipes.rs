//! A pipe from a file, beside `shiwake route` on the same file.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use shiwake_benches::{Contestant, Pass, Rules, race};

use super::client::Client;
use super::running::Served;
use super::{Stage, first_workload, run_to_end};
use crate::options::Options;
use crate::table::{Table, figure, times};

const COPIES: usize = 4;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Pipes",
        "One pipe of a durable server reads a file, and writes each record to another. The time \
         includes the server's start. `route` does the same with no order and no checkpoints.",
        ["Pipe", "Records a second", "Of `route`"],
    );
    let events = first_workload(options)?.workload.events;
    let (stage, items) = (&Stage::new(options, &events, COPIES)?, COPIES * events.count());
    let to = stage.file_target(0)[0]["to"].take();
    stage.write_rules(&Rules::default(), |_| json!([]), Some(json!({"to": to})))?;

    let route = Contestant::new(|| {
        stage.clear()?;
        Pass::time(items, || run_to_end(&mut stage.route()).map(|()| items))
    });
    let pipe = |filters: Value, target: Value| {
        let pipe =
            json!({"name": "p", "from": "file:events.jsonl", "filters": filters, "target": target});
        Contestant::new(move || {
            stage.clear()?;
            fs::write(stage.path("pipes.json"), json!({"pipes": [pipe]}).to_string())?;
            Pass::time(items, || run_pipe(stage, items))
        })
    };
    let all = json!([{"no such key": [{"exists": false}]}]);
    let [route, plain, shaped] = race(
        options.budget,
        [
            route,
            pipe(json!([]), json!({"to": to})),
            pipe(all, json!({"to": to, "template": r#"{"from": <$.source>, "id": <$.id>}"#})),
        ],
    )?;
    for (name, pass) in [("plain", plain), ("a filter and a template", shaped)] {
        table.row(name, [figure(1e9 / pass.nanos()), times(pass.speed_over(&route))]);
    }
    Ok(table)
}

fn run_pipe(stage: &Stage, records: usize) -> Result<usize> {
    let served = Served::with_flags(stage, &["-r", "pipes.json", "--data", "data"])?;
    let mut client = Client::connect(&served.url)?;
    while client.metric("shiwake_pipe_delivered_total")? < records as f64 {
        ensure!(client.metric("shiwake_pipe_failed_total")? == 0.0, "the pipe is failing");
        thread::sleep(Duration::from_millis(5));
    }
    Ok(records)
}
