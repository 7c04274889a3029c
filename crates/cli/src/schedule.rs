//! `shiwake schedule`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use shiwake_scheduler::{Expression, Syntax, instant};

use crate::args::{self, NextArgs, ScheduleCommand};
use crate::console::Console;

pub(crate) fn run(ScheduleCommand::Next(args): &ScheduleCommand, console: &Console) -> Result<()> {
    let NextArgs { expression: text, timezone, after, count, syntax } = args;
    let syntax = match syntax {
        args::Syntax::Rule => Syntax::Rule,
        args::Syntax::Scheduler => Syntax::Scheduler,
    };
    let expression = Expression::parse(text, syntax)?;
    ensure!(
        syntax == Syntax::Scheduler || is_utc(timezone),
        "a scheduled rule is always in UTC; leave out --timezone or --syntax rule"
    );
    let after = after.as_ref().map(|text| instant(text, timezone)).transpose();
    let after = after.context("--after")?.unwrap_or_else(Timestamp::now);

    let times = expression.times(timezone.clone(), after);
    if times.after(after).next().is_none() {
        console.note(format_args!("{text} never fires after {after:.0}"));
    }
    let zones = if io::stdout().is_terminal() { local_zones(timezone) } else { Vec::new() };
    for time in times.after(after).take(*count) {
        let wall_time = |zone: &TimeZone| {
            time.to_zoned_datetime(zone.clone()).strftime("   %a %F %T %Z").to_string()
        };
        let wall_times: String = zones.iter().map(wall_time).collect();
        console.print(format!("{time}{wall_times}\n").as_bytes());
    }
    Ok(())
}

fn is_utc(zone: &TimeZone) -> bool {
    matches!(zone.iana_name(), Some("UTC" | "Etc/UTC"))
}

/// The schedule's zone and this machine's. UTC is shown anyway, so it comes only to name the weekday.
fn local_zones(of_schedule: &TimeZone) -> Vec<TimeZone> {
    let mut zones = Vec::from_iter([of_schedule.clone()].into_iter().chain(TimeZone::try_system()));
    zones.retain(|zone| !is_utc(zone));
    zones.dedup_by(|a, b| a.iana_name() == b.iana_name());
    if zones.is_empty() { vec![TimeZone::UTC] } else { zones }
}
