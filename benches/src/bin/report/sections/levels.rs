//! Whole matching, with each vector level forced in turn.

use anyhow::Result;
use shiwake_benches::{Contestant, race_all};
use shiwake_runtime::{Isa, RuleSet};

use super::agreed_count;
use crate::options::{Options, Selected};
use crate::table::{Table, count, figure, judged};

pub(super) fn run(options: &Options) -> Result<Table> {
    let levels = Isa::available();
    let mut table = Table::new(
        "Vector levels",
        "Nanoseconds per event, and the share of the best level's speed. Where AVX-512 is the \
         best, AVX2 should keep 60%.",
        ["Workload", "Matches"].into_iter().chain(levels.iter().map(|isa| isa.name())),
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let mut contestants = Vec::new();
        for &isa in &levels {
            let rules = RuleSet::builder().isa(isa).compile(workload.rules.iter())?;
            contestants.push(Contestant::matching(&workload.events, rules.matcher()));
        }
        let passes = race_all(options.budget, &mut contestants)?;
        let mut cells = vec![count(agreed_count(&name, &passes)?), figure(passes[0].nanos())];
        for (isa, pass) in levels.iter().zip(&passes).skip(1) {
            let share = 100.0 * pass.speed_over(&passes[0]);
            let cell = format!("{} ({share:.0}%)", figure(pass.nanos()));
            cells.push(if isa.name() == "avx2" { judged(cell, share >= 60.0) } else { cell });
        }
        table.row(&name, cells);
    }
    Ok(table)
}
