//! The cost of writing the same events in other ways.

mod respell;

use anyhow::Result;
use shiwake_benches::{Contestant, Events, Rules, race_all};

use self::respell::{Respeller, Spelling};
use super::agreed_count;
use crate::options::{Options, Selected};
use crate::table::{Table, at_most, count, figure};

/// How much of each workload is respelt. All the spellings are in memory at once.
const SAMPLE_BYTES: f64 = 4e6;

const SPELLINGS: [(&str, Spelling); 9] = [
    ("Plain", Spelling::Plain),
    ("Shuffled", Spelling::ShuffledKeys),
    ("Spaces", Spelling::Spaces),
    ("`\\u` in values", Spelling::EscapeInValues),
    ("`\\u` in keys", Spelling::EscapeInKeys),
    ("All `\\u`", Spelling::AllEscaped),
    ("Escaped JSON", Spelling::EscapedJson),
    ("Japanese", Spelling::Japanese),
    ("Japanese `\\u`", Spelling::JapaneseEscaped),
];

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Spellings",
        "Plain events in nanoseconds per byte, and each other spelling's cost per byte against \
         that. The target is at most 1.5x.",
        ["Workload", "Matches", "in Japanese"].into_iter().chain(SPELLINGS.map(|(title, _)| title)),
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        let sample =
            workload.events.head((SAMPLE_BYTES / workload.events.mean_bytes()).ceil() as usize);
        let mut respelt = Vec::new();
        for (_, spelling) in SPELLINGS {
            let mut respeller = Respeller::new(spelling, options.seed);
            respelt.push(
                sample.iter().map(|event| respeller.respell(event)).collect::<Result<Events>>()?,
            );
        }
        let rules = workload.rules.compile()?;
        let japanese_rules = in_japanese(&workload.rules)?.compile()?;

        let mut contestants = Vec::new();
        for ((_, spelling), events) in SPELLINGS.iter().zip(&respelt) {
            let rules = if spelling.is_japanese() { &japanese_rules } else { &rules };
            contestants.push(Contestant::matching(events, rules.matcher()));
        }
        let passes = race_all(options.budget, &mut contestants)?;

        let (latin, japanese) =
            passes.split_at(SPELLINGS.partition_point(|(_, spelling)| !spelling.is_japanese()));
        let costs: Vec<_> = passes
            .iter()
            .zip(&respelt)
            .map(|(pass, events)| pass.nanos() / events.mean_bytes())
            .collect();
        let cells = [
            count(agreed_count(&name, latin)?),
            count(agreed_count(&name, japanese)?),
            figure(costs[0]),
        ];
        let ratios = costs[1..].iter().map(|cost| at_most(cost / costs[0], 1.5));
        table.row(&name, cells.into_iter().chain(ratios));
    }
    Ok(table)
}

fn in_japanese(rules: &Rules) -> Result<Rules> {
    let mut respeller = Respeller::new(Spelling::Japanese, 0);
    let patterns = rules.iter().map(|(_, pattern)| respeller.respell(pattern.as_bytes()));
    Ok(Rules::numbered(patterns.collect::<Result<Vec<_>>>()?))
}
