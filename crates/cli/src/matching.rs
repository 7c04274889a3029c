//! `shiwake match`.

use anyhow::Result;
use shiwake_runtime::RuleSet;
use shiwake_runtime::stream::{Format, Stream};

use crate::args::{self, MatchArgs};
use crate::console::Console;
use crate::input::Input;
use crate::report::{Batch, Report, Totals};
use crate::rules;

pub(crate) fn run(args: &MatchArgs, console: &Console) -> Result<()> {
    let builder = RuleSet::builder()
        .max_event_bytes(args.max_event_bytes.as_u64().try_into()?)
        .max_depth(args.max_depth);
    let rules = rules::compile(&args.rules, builder, console)?;
    let inputs = Input::check_all(&args.events)?;
    console.progress().expect(&inputs);

    let mut stream = Stream::new(&rules);
    stream.trust_input(args.trust_input);
    if let Some(threads) = args.threads {
        stream.threads(threads.into());
    }
    let report = match args.print {
        Some(selection) => Report::Events(selection),
        None if args.count => Report::Totals,
        None => Report::results(&rules),
    };
    let mut totals = Totals::new(&rules);

    for input in &inputs {
        stream.format(match args.format {
            args::Format::Auto => Format::of_path(input.path()),
            args::Format::Lines => Format::Lines,
            args::Format::Json => Format::Json,
        });
        let name = input.name();
        let mut match_input = || -> Result<()> {
            let text = shiwake_config::decode(console.progress().watch(input.open()?));
            Ok(stream.run(
                text,
                |event, batch| report.record(event, &name, batch),
                |batch: &mut Batch| {
                    batch.deliver(console, &mut totals);
                    Ok(())
                },
            )?)
        };
        if let Err(error) = match_input() {
            console.fail([format!("{name}: {error:#}")]);
        }
    }
    if args.count {
        console.print(totals.to_json(stream.events(), &rules).as_bytes());
    }
    Ok(())
}
