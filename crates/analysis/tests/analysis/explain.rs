//! Explanations agree with the matcher, and name the right cause.

use serde_json::json;
use shiwake_analysis::{Cause, Dialect, ExplainError, Explainer, Explanation, explain};
use shiwake_reference::cases::{self, Outcome};
use shiwake_reference::generate::{Family, Scenario, seeds};
use shiwake_reference::{Event, Pattern};
use shiwake_runtime::RuleSet;

/// The verdict that the conditions add up to. `matched` is the engine's own, and must agree.
fn verdict(explanation: &Explanation) -> bool {
    let all_hold = explanation.conditions.iter().all(|condition| condition.holds);
    assert_eq!(explanation.matched, all_hold, "{explanation:?}");
    all_hold
}

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn the_conditions_give_the_verdict_of_every_conformance_case() {
    cases::check(&cases::conformance(), |pattern, event| {
        match explain(pattern, event.as_bytes(), Dialect::Aws) {
            Ok(explanation) if verdict(&explanation) => Outcome::Match,
            Ok(_) => Outcome::NoMatch,
            Err(ExplainError::Pattern(_)) => Outcome::InvalidPattern,
            Err(ExplainError::Event(_)) => Outcome::InvalidEvent,
        }
    });
}

#[test]
fn the_conditions_give_the_verdict_of_the_reference_on_random_input() {
    for family in Family::all().into_iter().chain(Family::extended()) {
        for seed in seeds(1) {
            let Scenario { patterns, events } = Scenario::generate(family, seed, 16, 4);
            let named = patterns.iter().enumerate().map(|(at, pattern)| (at.to_string(), pattern));
            let rules = RuleSet::builder().dialect(Dialect::Extended).compile(named).unwrap();
            let (explainer, mut matcher) = (Explainer::new(&rules), rules.matcher());
            for event in &events {
                let report = explainer.explain(&matcher.evaluate(event.as_bytes()).unwrap(), 16);
                assert_eq!(report.rules.len(), 16);
                let parsed = Event::parse(event.as_bytes()).unwrap();
                for rule in report.rules {
                    let text = &patterns[rule.rule.parse::<usize>().unwrap()];
                    let expected =
                        Pattern::parse_in(family.dialect(), text).unwrap().matches(&parsed);
                    assert_eq!(verdict(&rule.explanation), expected, "{text}\n{event}");
                }
            }
        }
    }
}

#[test]
fn each_cause_is_found() {
    use Cause::*;
    let misspelt = |found: &str| MisspeltKey { found: found.into() };
    let misplaced = |found: &str| MisplacedKey { found: found.into() };
    let apart = DifferentElements { others: vec!["r.x".into()] };
    for (pattern, event, cause) in [
        (r#"{"a":["running"]}"#, r#"{"a":"stopped"}"#, OtherValue),
        (r#"{"a":["tenant-1"]}"#, r#"{"a":"tenant-2"}"#, OtherValue),
        (r#"{"a":[{"anything-but":"x"}]}"#, r#"{"a":"x"}"#, OtherValue),
        (r#"{"a":[{"anything-but":5}]}"#, r#"{"a":5}"#, OtherValue),
        (r#"{"a":["x"]}"#, r#"{"b":{"a":"y"}}"#, Missing),
        (r#"{"a":[{"exists":false}]}"#, r#"{"a":null}"#, Present),
        (r#"{"a":["Straße"]}"#, r#"{"a":["x","STRASSE"]}"#, LetterCase),
        (r#"{"a":[{"suffix":".png"}]}"#, r#"{"a":"b.PNG"}"#, LetterCase),
        (r#"{"a":[{"wildcard":"A*b*"}]}"#, r#"{"a":"axB"}"#, LetterCase),
        (r#"{"a":["x"]}"#, r#"{"a":"x\n"}"#, Whitespace),
        (r#"{"a":[{"numeric":[">",4]}]}"#, r#"{"a":"5"}"#, Quoted),
        (r#"{"a":[true]}"#, r#"{"a":"true"}"#, Quoted),
        (r#"{"a":["5"]}"#, r#"{"a":5}"#, NotQuoted),
        (r#"{"a":["logs/*"]}"#, r#"{"a":"logs/1"}"#, PlainStar),
        (r#"{"a":["Object Create"]}"#, r#"{"a":"Object Created"}"#, MisspeltValue),
        (r#"{"detail_type":["x"]}"#, r#"{"detail-type":"y"}"#, misspelt("detail-type")),
        (r#"{"detial":{"a":[1]}}"#, r#"{"detail":{"a":1}}"#, misspelt("detail.a")),
        (r#"{"state":["on"]}"#, r#"{"detail":{"state":"on"}}"#, misplaced("detail.state")),
        (r#"{"state":["on"]}"#, r#"{"state":{"value":"on"}}"#, misplaced("state.value")),
        (r#"{"state":{"value":["on"]}}"#, r#"{"state":"on"}"#, misplaced("state")),
        (r#"{"body":{"a":[1]}}"#, r#"{"body":"{\"a\":1}"}"#, JsonInString { at: "body".into() }),
        (r#"{"a":[{"exists":true}]}"#, r#"{"a":{"b":1}}"#, Object),
        (r#"{"a":[{"anything-but":1}]}"#, r#"{"a":[]}"#, EmptyArray),
        (r#"{"r":{"x":[1],"y":[2]}}"#, r#"{"r":[{"x":1},{"y":2}]}"#, apart),
        (r#"{"r":{"y":[{"exists":false}],"x":[1]}}"#, r#"{"r":[{"x":1,"y":2},{}]}"#, Present),
    ] {
        let explanation = explain(pattern, event.as_bytes(), Dialect::Aws).unwrap();
        let causes = explanation.conditions.into_iter().filter_map(|condition| condition.cause);
        assert_eq!(Vec::from_iter(causes), [cause], "{pattern} {event}");
    }
}

#[test]
fn an_explanation_shows_the_nearest_branch_as_json() {
    let pattern = r#"{"a":[ 1 ],"$or":[{"b":[9]},{"c":["x"]}]}"#;
    let explanation = explain(pattern, br#"{"a":[0,1],"b":1,"c":"X"}"#, Dialect::Aws).unwrap();
    let expected = json!({
        "matched": false, "alternative": 2, "alternatives": 2,
        "conditions": [
            {"path": "a", "wanted": [1], "values": [1, 0], "more_values": 0, "holds": true},
            {"path": "c", "wanted": ["x"], "values": ["X"], "more_values": 0, "holds": false,
             "cause": {"kind": "letter-case"}, "message": "the letter case differs"},
        ],
    });
    assert_eq!(serde_json::to_value(explanation).unwrap(), expected);
}

#[test]
fn nearest_misses_come_first() {
    let rules = RuleSet::compile([
        ("hit", r#"{"a":[1]}"#),
        ("far", r#"{"z":[1]}"#),
        ("half", r#"{"a":[1],"b":["y"]}"#),
        ("near", r#"{"a":[1],"b":["X"]}"#),
    ]);
    let rules = rules.unwrap();
    let mut matcher = rules.matcher();
    let report =
        Explainer::new(&rules).explain(&matcher.evaluate(br#"{"a":1,"b":"x"}"#).unwrap(), 2);
    assert_eq!(Vec::from_iter(report.rules.iter().map(|rule| &rule.rule)), ["near", "half", "hit"]);
    assert_eq!(report.omitted, 1);
}

#[test]
fn large_events_give_short_explanations() {
    let deep = format!("{}1{}", "[".repeat(998), "]".repeat(998));
    let event = format!(r#"{{"a":["{}",{}{deep}]}}"#, "é".repeat(50_000), "0,".repeat(50_000));
    let explanation = explain(r#"{"a":[1]}"#, event.as_bytes(), Dialect::Aws).unwrap();
    assert!(verdict(&explanation));
    assert_eq!(explanation.conditions[0].more_values, 50_002 - 8);
    assert!(serde_json::to_string(&explanation).unwrap().len() < 500);
}
