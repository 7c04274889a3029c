//! What an open console costs the server.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use shiwake_benches::{Contestant, Pass, race};

use super::client::Client;
use super::running::Served;
use super::serve::{checked_rate, put_events};
use super::{Stage, first_workload};
use crate::options::Options;
use crate::table::{Table, at_least, figure};

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "The console",
        "`PutEvents` calls a second with `--memory`, as in the `serve` section, with every event \
         going to a file. An open live tail should keep 0.9x. Its filter matches nothing, so it is \
         tried on as many events as the tail allows.",
        ["Console", "Requests a second", "Speed"],
    );
    let workload = first_workload(options)?.workload;
    let stage = Stage::new(options, &workload.events, 0)?;
    let calls = put_events(&stage, &workload.events)?;
    stage.write_rules(&workload.rules, |_| json!([]), Some(stage.file_target(0)[0].take()))?;

    let (stage, calls) = (&stage, &calls);
    let with_tail = |filter: Option<Value>| {
        Contestant::new(move || {
            stage.clear()?;
            let served = Served::start(stage, false)?;
            if let Some(filter) = &filter {
                Client::connect(&served.url)?.follow("/console/api/tail", filter)?;
            }
            let rate = checked_rate(&served, true, calls, "", 10)?;
            Ok(Pass { time: Duration::from_secs_f64(1.0 / rate), items: 1, count: 0 })
        })
    };
    let filter = json!({"pattern": r#"{"detail":{"no such key":[1]}}"#});
    let [closed, open, filtered] =
        race(options.budget, [None, Some(json!({})), Some(filter)].map(with_tail))?;
    table.row("closed", [figure(1e9 / closed.nanos())]);
    for (name, pass) in [("open", open), ("open, with a filter", filtered)] {
        table.row(name, [figure(1e9 / pass.nanos()), at_least(pass.speed_over(&closed), 0.9)]);
    }
    Ok(table)
}
