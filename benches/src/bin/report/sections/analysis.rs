//! `lint`, `explain` and `diff`, beside compiling the same rules.

use anyhow::Result;
use shiwake_analysis::{Check, Dialect, Explainer, LintOptions, diff, lint};
use shiwake_benches::{Contestant, Events, Pass, Rules, race};
use shiwake_config::{Config, Rule};

use crate::options::{Options, Selected};
use crate::table::{Table, at_most, count, figure, millis};

const EXPLAINED_EVENTS: usize = 10;
/// `diff` is timed with one rule in so many edited.
const EDITED: usize = 100;

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Analysis",
        "All rules share one target, so `lint` must compare them all. It should take at most ten \
         times as long as compiling. `explain` ranks every rule for one event, and shows ten misses. \
         For `diff`, one rule in a hundred has gained a condition.",
        [
            "Rules",
            "Count",
            "Compile, ms",
            "`lint`, ms",
            "Against compiling",
            "Overlaps",
            "`explain`, ms",
            "`diff`, ms",
        ],
    );
    for selected in options.selected()? {
        let Selected { name, workload, .. } = selected?;
        measure(
            &mut table,
            &name,
            &workload.rules,
            &workload.events.head(EXPLAINED_EVENTS),
            options,
        )?;
    }
    // In these, most rules match most events, which is the worst for the search for covers.
    for (name, list) in
        [("thresholds", r#"{"numeric":[">",#]}"#), ("exclusions", r#"{"anything-but":#}"#)]
    {
        if options.wants(name) {
            let pattern = |n: usize| format!(r#"{{"n":[{}]}}"#, list.replace('#', &n.to_string()));
            let rules = Rules::numbered((0..options.scaled(100_000)).map(pattern));
            let mut events = Events::default();
            events.push(br#"{"n":"none"}"#);
            measure(&mut table, name, &rules, &events, options)?;
        }
    }
    Ok(table)
}

fn measure(
    table: &mut Table,
    name: &str,
    rules: &Rules,
    events: &Events,
    options: &Options,
) -> Result<()> {
    let old: Vec<_> =
        rules.iter().map(|(name, pattern)| Rule::new(name, pattern).to("stdout:")).collect();
    let mut new = old.clone();
    for rule in new.iter_mut().step_by(EDITED) {
        rule.pattern = rule.pattern.replacen('{', r#"{"region":["eu-west-1"],"#, 1).into();
    }
    let compiled = rules.compile()?;
    let (explainer, mut matcher) = (Explainer::new(&compiled), compiled.matcher());
    let mut is_cut_short = false;
    let linting = Contestant::new(|| {
        let mut config = Config::default();
        old.iter().for_each(|rule| config.push(rule.clone()));
        Pass::time(1, || {
            let findings = lint(config, &LintOptions::default())?;
            is_cut_short = findings.iter().any(|finding| finding.check == Check::Incomplete);
            Ok(findings.iter().filter(|finding| finding.other.is_some()).count())
        })
    });
    let [compiling, linting, explaining, diffing] = race(
        options.budget,
        [
            Contestant::new(|| {
                let mut kept = None;
                Pass::time(1, || Ok(kept.insert(rules.compile()?).len()))
            }),
            linting,
            Contestant::each(events, |event| {
                Ok(explainer.explain(&matcher.evaluate(event)?, 10).omitted)
            }),
            Contestant::new(|| Pass::time(1, || Ok(diff(&old, &new, Dialect::Aws)?.len()))),
        ],
    )?;
    table.row(
        name,
        [
            count(rules.count()),
            millis(compiling.time),
            millis(linting.time),
            at_most(linting.nanos() / compiling.nanos(), 10.0),
            count(linting.count) + if is_cut_short { ", cut short" } else { "" },
            figure(explaining.nanos() / 1e6),
            millis(diffing.time),
        ],
    );
    Ok(())
}
