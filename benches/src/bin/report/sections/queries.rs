//! Narrower questions than the full list of matches.

use std::hint::black_box;

use anyhow::Result;
use shiwake_benches::{Contestant, Standard, race};

use super::agreed_count;
use crate::options::{Options, Selected};
use crate::table::{Table, at_most, count, figure};

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Queries",
        "The full match in nanoseconds per event, and other costs against it. `matches_any` and \
         `first_match` should cost at most 1x. Reading a field after `evaluate` should add at \
         most 0.1x; that figure is a difference of two timings, so noise can make it negative.",
        [
            "Workload",
            "Events matched",
            "`matches`",
            "`matches_any`",
            "`first_match`",
            "Field",
            "Found in",
            "Reading it",
        ],
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let (rules, events) = (workload.rules.compile()?, &workload.events);
        let default_field = Standard::named(&name).map_or("id", |standard| standard.key_field);
        let field = options.field.as_deref().unwrap_or(default_field);

        let [mut full, mut any, mut first, mut viewing, mut reading] =
            std::array::from_fn(|_| rules.matcher());
        let [full, any, first, viewing, reading] = race(
            options.budget,
            [
                Contestant::each(events, |event| Ok(usize::from(!full.matches(event)?.is_empty()))),
                Contestant::each(events, |event| Ok(any.matches_any(event)?.into())),
                Contestant::each(events, |event| Ok(first.first_match(event)?.is_some().into())),
                Contestant::each(events, |event| {
                    Ok(usize::from(!viewing.evaluate(event)?.rules().is_empty()))
                }),
                Contestant::each(events, |event| {
                    let view = reading.evaluate(event)?;
                    black_box(view.rules());
                    Ok(black_box(view.field(field).map(|value| value.raw())).is_some().into())
                }),
            ],
        )?;
        table.row(
            &name,
            [
                count(agreed_count(&name, &[full, any, first, viewing])?),
                figure(full.nanos()),
                at_most(any.nanos() / full.nanos(), 1.0),
                at_most(first.nanos() / full.nanos(), 1.0),
                format!("`{}`", field.escape_debug()),
                count(reading.count),
                at_most((reading.nanos() - viewing.nanos()) / full.nanos(), 0.1),
            ],
        );
    }
    Ok(table)
}
