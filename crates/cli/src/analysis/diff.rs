//! `shiwake diff`.

use std::slice;

use anyhow::{Result, ensure};
use serde::Serialize;
use shiwake_analysis::{Change, Edit, Relation, Replay, Shift, diff};

use super::page::{BAD, BOLD, DOUBTFUL, FAINT, GOOD, NEUTRAL, PLAIN, Page};
use crate::args::DiffArgs;
use crate::console::Console;
use crate::events::{Entrance, Events};
use crate::report::describe_invalid;
use crate::route::counted;

/// The events that one rule gains, or loses.
#[derive(Clone, Default, Serialize)]
struct Tally {
    count: u64,
    /// The numbers of the first few.
    first: Vec<u64>,
}

#[derive(Clone, Default, Serialize)]
struct Tallies {
    gained: Tally,
    lost: Tally,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    change: &'a Change<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    events: Option<&'a Tallies>,
}

pub(super) fn run(args: &DiffArgs, console: &Console) -> Result<()> {
    let configs = [&args.old, &args.new].map(|rules| args.reading.read(slice::from_ref(rules)));
    let newest = &configs[usize::from(!configs[1].rules().is_empty())];
    let bus = args.bus.as_deref().unwrap_or(newest.main_bus()).to_owned();
    let entrance = Entrance::chosen(&args.reading.deployment, args.bus.is_some(), newest, &bus);
    let [old, new] = configs.each_ref().map(|config| config.rules().to_vec());
    configs.into_iter().try_for_each(|config| args.reading.check(config, console))?;
    let changes = diff(&old, &new, args.reading.dialect.into())?;

    let mut summary = format!("{} changed", counted(changes.len() as u64, "rule"));
    let mut tallies = Vec::new();
    if !args.events.events.is_empty() {
        let has_rule = old.iter().chain(&new).any(|rule| rule.bus() == bus);
        ensure!(has_rule, "no rule is on bus {bus:?}; give --bus");
        let builder = args.events.builder().dialect(args.reading.dialect.into());
        let replay = Replay::new(&changes, &bus, &builder)?;
        tallies.resize(changes.len(), Tallies::default());
        let events = Events::open(&args.events, entrance, console)?;
        let count = counted(tally(&replay, events, &mut tallies, console)?, "event");
        let gained: u64 = tallies.iter().map(|tallies| tallies.gained.count).sum();
        let lost: u64 = tallies.iter().map(|tallies| tallies.lost.count).sum();
        summary += &format!("; matches in {count}: {gained} gained, {lost} lost");
    }

    let mut page = Page::default();
    let has_buses = old.iter().chain(&new).any(|rule| rule.bus() != bus);
    for (position, change) in changes.iter().enumerate() {
        let line = Line { change, events: tallies.get(position).filter(|_| change.bus == bus) };
        if args.json { page.json(&line) } else { write_change(&mut page, &line, has_buses) }
    }
    page.print(console);
    console.note(summary);
    Ok(())
}

/// Returns the number of events.
fn tally(
    replay: &Replay,
    mut events: Events<'_>,
    tallies: &mut [Tallies],
    console: &Console,
) -> Result<u64> {
    const MOST_NUMBERS: usize = 5;
    Ok(events.run(
        replay.rules(),
        |event, file, (shifts, messages): &mut (Vec<_>, Vec<_>)| {
            let number = event.number();
            match event.matches() {
                Ok(hits) => shifts.extend(replay.shifts(hits).map(|shift| (number, shift))),
                Err(invalid) => messages.push(describe_invalid(number, &invalid, file)),
            }
        },
        |(shifts, messages)| {
            for (number, Shift { change, is_gained }) in shifts.drain(..) {
                let Tallies { gained, lost } = &mut tallies[change];
                let tally = if is_gained { gained } else { lost };
                tally.count += 1;
                tally.first.extend((tally.first.len() < MOST_NUMBERS).then_some(number));
            }
            if !messages.is_empty() {
                console.fail(messages.drain(..));
            }
            Ok(())
        },
    )?)
}

fn write_change(page: &mut Page, Line { change, events }: &Line<'_>, shows_bus: bool) {
    let Change { bus, rule, edit, targets_differ, comparison, .. } = change;
    let style = match comparison.relation {
        Relation::Same => NEUTRAL,
        Relation::Wider => GOOD,
        Relation::Narrower => BAD,
        Relation::Different | Relation::Unknown => DOUBTFUL,
    };
    let word =
        if *edit == Edit::Changed { comparison.relation.to_string() } else { edit.to_string() };
    page.put(style.bold(), format_args!("{word:9} ")).put(BOLD, rule);
    if shows_bus {
        page.put(FAINT, format_args!(" on {bus}"));
    }
    page.line(DOUBTFUL, if *targets_differ { ", with other targets" } else { "" });
    let sides = [
        (GOOD, "gains", &comparison.gains, events.map(|events| &events.gained)),
        (BAD, "loses", &comparison.loses, events.map(|events| &events.lost)),
    ];
    for (style, verb, example, tally) in sides {
        if let Some(example) = example {
            page.put(style, format_args!("  {verb} ")).line(PLAIN, example);
        }
        if let Some(Tally { count: count @ 1.., first }) = tally {
            let numbers = Vec::from_iter(first.iter().map(u64::to_string)).join(", ");
            let more = if *count > first.len() as u64 { ", …" } else { "" };
            page.put(style, format_args!("  {verb} "));
            page.line(PLAIN, format_args!("{count} of the events: {numbers}{more}"));
        }
    }
}
