//! Rule sets that are hard to index, each at N rules and at ten times as many.

mod catalog;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Map, Value, json};
use shiwake_benches::{Contestant, Events, Rules, race};

use self::catalog::{SHAPES, Shape};
use super::agreed_count;
use crate::options::Options;
use crate::parsers;
use crate::table::{Table, at_most, count, figure};

const EVENTS: usize = 2_000;
const REAL_PATTERNS: &str = "real-patterns";

/// Two rule sets that find the same matches in `events`.
struct Case {
    few: Rules,
    many: Rules,
    events: Events,
}

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Rule shapes",
        "Nanoseconds per event. The added rules are of the same shape and match nothing. They \
         should at most double the cost.",
        ["Shape", "N", "Matches an event", "`Value`", "N rules", "10N rules", "Growth"],
    );
    let mut add_row = |name: &str, Case { few, many, events }| -> Result<()> {
        let [few_pass, many_pass, value] = race(
            options.budget,
            [
                Contestant::matching(&events, few.compile()?.matcher()),
                Contestant::matching(&events, many.compile()?.matcher()),
                parsers::serde_value(&events),
            ],
        )?;
        let matches = agreed_count(name, &[few_pass, many_pass])?;
        ensure!(matches > 0, "no event matches");
        table.row(
            name,
            [
                count(few.count()),
                figure(matches as f64 / events.count() as f64),
                figure(value.nanos()),
                figure(few_pass.nanos()),
                figure(many_pass.nanos()),
                at_most(many_pass.nanos() / few_pass.nanos(), 2.0),
            ],
        );
        Ok(())
    };
    for shape in SHAPES.iter().filter(|shape| options.wants(shape.name)) {
        add_row(shape.name, generated(shape, options)).context(shape.name)?;
    }
    if options.wants(REAL_PATTERNS)
        && let Some(case) = real_patterns(options)?
    {
        add_row(REAL_PATTERNS, case).context(REAL_PATTERNS)?;
    }
    Ok(table)
}

fn generated(shape: &Shape, options: &Options) -> Case {
    let n = options.scaled(shape.rules).max(catalog::BROAD_RULES);
    let rules = |count| {
        Rules::numbered(
            (0..count)
                .map(|index| json!({"source": ["shapes"], "detail": (shape.pattern)(index, n)})),
        )
    };
    let mut rng = Rng::with_seed(options.seed);
    let event =
        |_| json!({"source": "shapes", "detail": (shape.event)(rng.usize(..n), n)}).to_string();
    Case { few: rules(n), many: rules(10 * n), events: (0..EVENTS).map(event).collect() }
}

/// Patterns from the samples folder on the `aws` events, then with copies for nine other accounts.
fn real_patterns(options: &Options) -> Result<Option<Case>> {
    let path = options.samples.as_ref().map(|folder| folder.join(format!("{REAL_PATTERNS}.jsonl")));
    let Some(path) = path.filter(|path| path.exists()) else {
        return Ok(None);
    };
    let few = Rules::read(&path)?;
    let mut many = few.clone();
    for (name, pattern) in few.iter() {
        let mut pattern: Map<String, Value> = serde_json::from_str(pattern)?;
        for account in 1..10 {
            pattern.insert("account".into(), json!([format!("{account:012}")]));
            many.0.push((format!("{name}/{account}"), serde_json::to_string(&pattern)?));
        }
    }
    let events = options.generator().workload("aws", options.scale)?.events.head(EVENTS);
    Ok(Some(Case { few, many, events }))
}
