//! `shiwake match`.

use anyhow::Result;

use crate::args::MatchArgs;
use crate::console::Console;
use crate::events::{Entrance, Events};
use crate::report::{Batch, Report, Totals};
use crate::rules;

pub(crate) fn run(args: &MatchArgs, console: &Console) -> Result<()> {
    let (config, bus) = rules::load(&args.rules);
    let entrance = Entrance::new(&args.rules, &config, &bus);
    let builder = rules::with_dialect(&args.rules, args.events.builder());
    let rules = rules::compile_bus(config, &bus, &builder, console)?;
    let mut events = Events::open(&args.events, entrance, console)?;
    let report = match args.print {
        Some(selection) => Report::Events(selection),
        None if args.count => Report::Totals,
        None => Report::results(&rules),
    };
    let mut totals = Totals::new(&rules);
    let count = events.run(
        &rules,
        |event, file, batch| report.record(event, file, batch),
        |batch: &mut Batch| {
            batch.deliver(console, &mut totals);
            Ok(())
        },
    )?;
    if args.count {
        console.print(&totals.to_json(count, &rules));
    }
    Ok(())
}
