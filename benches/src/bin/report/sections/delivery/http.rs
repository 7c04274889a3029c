//! `shiwake route` to an HTTP server, beside wrk.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use shiwake_benches::Rules;

use super::server::Server;
use super::{Stage, first_workload, run_to_end};
use crate::options::Options;
use crate::table::{Table, at_least, count, figure};

const EVENTS: usize = 200_000;
const ROUNDS: usize = 3;

pub(crate) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Routing to HTTP",
        "Requests a second to one loopback server, over 64 connections, best of three. wrk posts one \
         body of the events' mean size. `shiwake route` reads, matches and posts each event, and \
         should reach 0.5x wrk's rate.",
        ["Workload", "Events", "wrk", "Route", "Speed"],
    );
    let selected = first_workload(options)?;
    let events = selected.workload.events.head(options.scaled(EVENTS));
    let copies = options.scaled(EVENTS).div_ceil(events.count());
    let stage = Stage::new(options, &events, copies)?;
    let mut server = Server::down()?;
    server.listen()?;
    stage.write_rules(&Rules::default(), |_| json!([]), Some(json!({"to": server.url()})))?;
    let script =
        format!("wrk.method = 'POST'\nwrk.body = string.rep('x', {:.0})\n", events.mean_bytes());
    fs::write(stage.path("post.lua"), script)?;

    let rate = |command: &mut Command| -> Result<(f64, usize)> {
        let start = Instant::now();
        run_to_end(command)?;
        let (time, requests) = (start.elapsed(), server.take_count());
        Ok((requests as f64 / time.as_secs_f64(), requests))
    };
    let (mut by_wrk, mut by_route) = (0f64, 0f64);
    for _ in 0..ROUNDS {
        let (routed, requests) = rate(&mut stage.route())?;
        ensure!(requests >= events.count() * copies, "only {requests} events arrived");
        by_route = by_route.max(routed);
        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", "-c64", "-d2s", "-s"]).arg(stage.path("post.lua")).arg(server.url());
        by_wrk = by_wrk.max(rate(&mut wrk).context("this section needs wrk")?.0);
        stage.clear()?;
    }
    let cells = [
        count(events.count() * copies),
        figure(by_wrk),
        figure(by_route),
        at_least(by_route / by_wrk, 0.5),
    ];
    table.row(&selected.name, cells);
    Ok(table)
}
