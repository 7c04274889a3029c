//! `contains` and `regex`, beside the wildcards that they are made from.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use shiwake_benches::{Contestant, Pass, Rules, Workload, race};
use shiwake_runtime::{Dialect, RuleSet};

use super::agreed_count;
use crate::options::Options;
use crate::table::{Table, at_most, count, figure, megabytes, millis};

const FIELD: &str = "/detail/object/key/0";

/// Makes a matcher of a wildcard's text.
type Rewrite = fn(&str) -> Value;

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "The extended dialect",
        "The `wildcards` workload with each matcher rewritten, in nanoseconds per event. `contains` \
         takes a matcher's longest literal piece. Each `regex` accepts what its matcher did, and \
         none is so simple that it compiles to a wildcard. All should cost at most 2x the wildcards.",
        ["Operator", "Matches", "Wildcards", "Rewritten", "Cost", "Compile, ms", "Memory, MB"],
    );
    let Workload { rules, events } = options.generator().workload("wildcards", options.scale)?;
    let rewrites: [(&str, bool, Rewrite); 4] = [
        ("wildcard", true, |text| json!({"wildcard": text})),
        (
            "contains",
            false,
            |text| json!({"contains": text.split('*').max_by_key(|piece| piece.len())}),
        ),
        ("regex", true, |text| json!({"regex": expression(text)})),
        (
            "regex, ignoring case",
            true,
            |text| json!({"regex": format!("(?i){}", expression(text))}),
        ),
    ];
    let plain = rules.compile()?;
    for (name, means_the_same, rewrite) in rewrites {
        let patterns = rules.iter().map(|(_, pattern)| rewritten(pattern, rewrite));
        let patterns = Rules::numbered(patterns.collect::<Result<Vec<_>>>()?);
        let mut compiled = plain.clone();
        let compiling = Pass::time(1, || {
            compiled = RuleSet::builder().dialect(Dialect::Extended).compile(patterns.iter())?;
            Ok(compiled.len())
        })?;
        let contestants =
            [&plain, &compiled].map(|rules| Contestant::matching(&events, rules.matcher()));
        let [before, after] = race(options.budget, contestants)?;
        table.row(
            name,
            [
                count(if means_the_same {
                    agreed_count(name, &[before, after])?
                } else {
                    after.count
                }),
                figure(before.nanos()),
                figure(after.nanos()),
                at_most(after.nanos() / before.nanos(), 2.0),
                millis(compiling.time),
                megabytes(compiled.memory_usage()),
            ],
        );
    }
    Ok(table)
}

fn rewritten(pattern: &str, rewrite: Rewrite) -> Result<Value> {
    let mut pattern: Value = serde_json::from_str(pattern)?;
    let matcher = pattern.pointer_mut(FIELD).context("a rule has no object key")?;
    let operand = |operator| matcher[operator].as_str();
    let text = operand("wildcard").map(String::from);
    let text = text.or(operand("prefix").map(|prefix| format!("{prefix}*")));
    let text = text.or(operand("suffix").map(|suffix| format!("*{suffix}")));
    *matcher = rewrite(&text.context("a rule has an unexpected matcher")?);
    Ok(pattern)
}

/// The workload's only special characters are dots and stars.
fn expression(wildcard: &str) -> String {
    format!("^{}$", wildcard.replace('.', r"\.").replace('*', ".*"))
}
