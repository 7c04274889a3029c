//! Whether the cost stays linear in the length of an array.

use std::iter;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use shiwake_benches::{Contestant, Events, Rules, race};

use crate::options::Options;
use crate::table::{Table, at_most, count, figure};

const LENGTHS: [usize; 5] = [10, 100, 1_000, 10_000, 100_000];
/// Every pass covers this many elements, so all lengths meet the same caches.
const ELEMENTS_IN_A_PASS: usize = 100_000;
const SKUS: usize = 2_000;

/// Rules of which exactly one matches, and only once the last element has been read.
struct Case {
    name: &'static str,
    patterns: Vec<Value>,
    event: fn(usize) -> String,
}

pub(super) fn run(options: &Options) -> Result<Table> {
    let mut table = Table::new(
        "Arrays",
        "Nanoseconds per element, by the array's length. A step to ten times the length should \
         cost at most 12x.",
        ["Case", "Rules"]
            .map(String::from)
            .into_iter()
            .chain(LENGTHS.map(count))
            .chain(["Worst step".into()]),
    );
    for case in cases().into_iter().filter(|case| options.wants(case.name)) {
        let rules = Rules::numbered(&case.patterns).compile()?;
        let events: [Events; _] = LENGTHS.map(|length| {
            iter::repeat_n((case.event)(length), ELEMENTS_IN_A_PASS / length).collect()
        });
        let contestants =
            events.each_ref().map(|events| Contestant::matching(events, rules.matcher()));
        let passes = race(options.budget, contestants)?;
        for pass in passes {
            ensure!(
                pass.count == pass.items,
                "{}: {} events should match once each, but have {} matches",
                case.name,
                pass.items,
                pass.count
            );
        }
        let steps = passes.array_windows().map(|[short, long]| long.nanos() / short.nanos());
        let costs =
            passes.iter().zip(LENGTHS).map(|(pass, length)| figure(pass.nanos() / length as f64));
        let worst = at_most(steps.fold(0.0, f64::max), 12.0);
        table.row(case.name, iter::once(count(rules.len())).chain(costs).chain([worst]));
    }
    Ok(table)
}

fn cases() -> Vec<Case> {
    let at_least = |quantity: usize| json!([{"numeric": [">=", quantity]}]);
    let red_and_large = json!({"colour": ["red"], "size": ["L"]});
    let in_bulk = |sku: usize| {
        let quantity = at_least(2 + sku % 7);
        json!({"items": {"sku": [format!("S{sku}")], "quantity": quantity}})
    };
    let on_orders = |name, patterns| Case { name, patterns, event: order };
    vec![
        on_orders("no-condition", vec![json!({"state": ["placed"]})]),
        on_orders("one-condition", vec![json!({"items": {"quantity": at_least(9)}})]),
        Case {
            name: "numbers",
            patterns: vec![json!({"readings": at_least(1_000)})],
            event: readings,
        },
        on_orders(
            "same-element-few",
            vec![
                json!({"items": red_and_large}),
                json!({"items": {"colour": ["blue"], "size": ["S"]}}),
                json!({"items": {"colour": ["blue"], "quantity": at_least(2)}}),
            ],
        ),
        on_orders("same-element-thousands", (0..SKUS).map(in_bulk).collect()),
        on_orders(
            "exists-false",
            vec![
                json!({"items": {"colour": ["red"], "recalled": [{"exists": false}]}}),
                json!({"items": {"colour": ["blue"], "recalled": [{"exists": false}]}}),
            ],
        ),
        Case {
            name: "two-arrays",
            patterns: vec![json!({"items": red_and_large, "returns": red_and_large})],
            event: |length| format!(r#"{{"items":{0},"returns":{0}}}"#, items(length / 2)),
        },
    ]
}

fn order(length: usize) -> String {
    format!(r#"{{"items":{},"state":"placed"}}"#, items(length))
}

/// Small red and large blue items. Only the last is large and red, bought in bulk, or not recalled.
fn items(length: usize) -> String {
    let item = |index: usize| {
        let (colour, size) = [("red", "S"), ("blue", "L")][index % 2];
        format!(
            r#"{{"sku":"S{}","colour":"{colour}","size":"{size}","quantity":1,"recalled":true}},"#,
            index % SKUS
        )
    };
    let others: String = (1..length).map(item).collect();
    format!(r#"[{others}{{"sku":"S0","colour":"red","size":"L","quantity":9}}]"#)
}

fn readings(length: usize) -> String {
    let others: String = (1..length).map(|index| format!("{}.25,", 100 + index % 10)).collect();
    format!(r#"{{"readings":[{others}1000]}}"#)
}
