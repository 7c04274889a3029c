//! The cases of `../shared/conformance/schedules.jsonl`.

use std::fs;

use serde_json::{Value, json};
use shiwake_scheduler::{Expression, Syntax, time_zone};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/conformance");

/// The next five fires, or null for a refusal.
fn outcome(case: &Value, syntax: Syntax) -> Value {
    let text = |key: &str| case[key].as_str().unwrap();
    let (Ok(expression), Ok(zone)) =
        (Expression::parse(text("expression"), syntax), time_zone(text("timezone")))
    else {
        return Value::Null;
    };
    let after = text("after").parse().unwrap();
    expression.times(zone, after).after(after).take(5).map(|time| json!(time.to_string())).collect()
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn every_case_in_each_of_its_dialects() {
    let cases = fs::read_to_string(format!("{CASES}/schedules.jsonl")).unwrap();
    assert!(cases.lines().count() >= 300);
    for line in cases.lines() {
        let case: Value = line.parse().unwrap();
        for (syntax, other) in [(Syntax::Rule, "scheduler"), (Syntax::Scheduler, "rule")] {
            if case["dialect"] != other {
                assert_eq!(outcome(&case, syntax), case["expect"], "{syntax:?}: {line}");
            }
        }
    }
}
