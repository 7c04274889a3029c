//! Rules and events too large or too regular for the generators to draw.

use std::collections::BTreeSet;

use fastrand::Rng;
use shiwake_reference::generate::seeds;
use shiwake_runtime::{EventErrorKind, Isa, RuleSet};

use crate::{agreement, joined};

fn check(patterns: &[String], events: &[String]) -> usize {
    agreement::check(&[Isa::best()], patterns, events)
}

/// A key of one character, so that a pattern has room for hundreds.
fn key(number: usize) -> char {
    char::from_u32(0x4e00 + number as u32).unwrap()
}

#[test]
fn no_rules_and_no_events() {
    assert_eq!(check(&[], &["{}".into(), r#"{"a":[{"b":1}]}"#.into(), "{".into()]), 0);
    assert_eq!(check(&[r#"{"a":[1]}"#.into()], &[]), 0);
}

#[test]
fn rules_with_more_than_64_conditions() {
    for seed in seeds(4) {
        let rng = &mut Rng::with_seed(seed);
        let width = [63, 64, 65, 130][seed as usize % 4];
        // Each rule and each element departs from "all are 0" in one member, or in none.
        let mut object = |usual: &str, unusual: &[&str]| {
            let odd = rng.choice([0, 1, 62, 63, 64, width - 1, width]).unwrap();
            let value = rng.choice(unusual).unwrap();
            let member = |n| format!(r#""{}":{}"#, key(n), if n == odd { value } else { usual });
            format!("{{{}}}", joined(0..width, member))
        };
        let lists = ["[1]", "[0,1]", r#"[{"exists":false}]"#, r#"[0,{"exists":false}]"#];
        let patterns = [(); 12].map(|()| format!(r#"{{"r":{}}}"#, object("[0]", &lists)));
        let events = [1, 1, 2, 3, 3, 5].map(|count| {
            format!(r#"{{"r":[{}]}}"#, joined(0..count, |_| object("0", &["1", "[]", "[1,0]"])))
        });
        let matches = check(&patterns, &events);
        assert!(seed >= 4 || (1..patterns.len() * events.len()).contains(&matches), "{matches}");
    }
}

#[test]
fn the_most_conditions_that_a_pattern_has_room_for() {
    let members = |count, value| joined(0..count, |n| format!(r#""{}":{value}"#, key(n)));
    let rules = RuleSet::compile([("all", format!(r#"{{"r":{{{}}}}}"#, members(511, "[0]")))]);
    let mut matcher = rules.unwrap().matcher();
    for (second, expected) in [(members(511, "0"), true), (format!(r#""{}":0"#, key(510)), false)] {
        let event = format!(r#"{{"r":[{{{}}},{{{second}}}]}}"#, members(510, "0"));
        assert_eq!(matcher.matches_any(event.as_bytes()), Ok(expected));
    }
}

#[test]
fn rules_that_each_add_a_condition_to_the_last() {
    // Three more rules part from the rest at each step, so the automaton is as deep as it can be.
    let chain = |length: usize, last: usize, (open, close): (&str, &str)| {
        let value = |n| if n + 1 == length { last } else { 0 };
        format!(
            "{{{}}}",
            joined(0..length, |n| format!(r#""{}":{open}{}{close}"#, key(n), value(n)))
        )
    };
    let patterns =
        (1..=80).flat_map(|length| (0..3).map(move |last| chain(length, last, ("[", "]"))));
    let events = [1, 31, 32, 33, 64, 65, 80].map(|length| chain(length, 1, ("", "")));
    assert_eq!(check(&Vec::from_iter(patterns), &events), 1 + 31 + 32 + 33 + 64 + 65 + 80);
}

#[test]
fn arrays_of_more_than_65536_elements() {
    const LEN: usize = 70_000;
    // Every element selects rules by either path. Only these few have an `x` and a `y` that differ.
    let unusual = [0, 4095, 4096, 65_535, 65_536, LEN - 1];
    let element = |n: usize| match unusual.iter().position(|&at| at == n) {
        Some(rank) => format!(r#"{{"x":{},"y":"\u0079{}"}}"#, rank % 4, (rank + 1 + rank / 4) % 4),
        None => format!(r#"{{"x":{0},"y":"y{0}","z":0}}"#, n % 4),
    };
    let pattern = |n: usize| {
        let z = if n < 16 { "" } else { r#","z":[{"exists":false}]"# };
        format!(r#"{{"r":{{"x":[{}],"y":["y{}"]{z}}}}}"#, n % 4, n / 4 % 4)
    };
    let event = format!(r#"{{"r":[{}]}}"#, joined(0..LEN, element));
    let rules = RuleSet::compile((0..32).map(|n| (n.to_string(), pattern(n)))).unwrap();
    let mut matcher = rules.matcher();
    let hits = matcher.matches(event.as_bytes()).unwrap().iter().map(|id| id.index());
    // A rule's number is `x + 4 * y`, plus 16 if it forbids `z`.
    let (usual, unusual) = ([0, 5, 10, 15], [4, 9, 14, 3, 8, 13]);
    let expected = BTreeSet::from_iter([&usual[..], &unusual, &unusual.map(|n| n + 16)].concat());
    assert_eq!(Vec::from_iter(hits), Vec::from_iter(expected));
}

#[test]
fn a_long_string_that_holds_each_piece_many_times() {
    let patterns = (0..40).map(|n| format!(r#"{{"s":[{{"wildcard":"*<{n}>*"}}]}}"#));
    let text = joined(0..3000, |n| format!("<{}>", if n == 2999 { 39 } else { n % 20 }));
    assert_eq!(check(&Vec::from_iter(patterns), &[format!(r#"{{"s":"{text}"}}"#)]), 21);
}

#[test]
fn an_object_with_thousands_of_keys() {
    let patterns = (0..6000).step_by(50).map(|n| format!(r#"{{"d":{{"k{n}":[{n}]}}}}"#));
    let members = joined(0..5000, |n| format!(r#""k{n}":{}"#, n + n % 100));
    assert_eq!(check(&Vec::from_iter(patterns), &[format!(r#"{{"d":{{{members}}}}}"#)]), 50);
}

#[test]
fn an_escape_at_each_place_of_keys_of_each_length() {
    for (letter, escape) in
        [("a", r"\u0061"), (r#"\""#, r#"\""#), ("é", r"\u00e9"), ("😀", r"\ud83d\ude00")]
    {
        let (mut patterns, mut events) = (Vec::new(), Vec::new());
        for (before, after) in (0..35).flat_map(|before| [0, 1, 27].map(|after| (before, after))) {
            let key = |middle| format!("{}{middle}{}", "x".repeat(before), "y".repeat(after));
            patterns.push(format!(r#"{{"{}":[1]}}"#, key(letter)));
            events.push(format!(r#"{{"{}":1}}"#, key(escape)));
        }
        assert_eq!(check(&patterns, &events), events.len());
    }
}

#[test]
fn a_near_miss_is_not_an_absence() {
    // Each index leads to the rule by a part of its matcher, which then rejects the leaf.
    let matchers = |n| {
        [
            format!(r#"{{"wildcard":"*<{n}>*x"}}"#),
            format!(r#"{{"equals-ignore-case":"ß{n}"}}"#),
            format!(r#"{{"anything-but":["z","<{n}>","ss{n}"]}}"#),
            format!(r#"{{"numeric":[">",{n},"<",{}]}}"#, n + 30),
        ]
    };
    let events = [r#""<1>""#, r#""ss1""#, "1", "33"];
    let events = events.map(|leaf| format!(r#"{{"r":[{{"s":{leaf}}},{{"s":"z"}}]}}"#));
    for kind in 0..4 {
        let pattern = |n| format!(r#"{{"r":{{"s":[{},{{"exists":false}}]}}}}"#, matchers(n)[kind]);
        check(&Vec::from_iter((0..200).map(pattern)), &events);
    }
}

/// A pattern that wants `count` members under `path`.
fn wants_all(path: &str, count: usize) -> String {
    format!(r#"{{"{path}":{{{}}}}}"#, joined(0..count, |n| format!(r#""k{n}":[1]"#)))
}

#[test]
fn a_search_without_repeated_keys_is_never_too_ambiguous() {
    // Each inner element has a different half of the members, and a later one has them all.
    const COUNT: usize = 14;
    let element = |bits: u32| {
        let present = (0..COUNT).filter(|n| bits >> n & 1 != 0);
        format!("{{{}}}", joined(present, |n| format!(r#""k{n}":1"#)))
    };
    let halves = joined((0..1 << COUNT).filter(|bits: &u32| bits.count_ones() == 7), element);
    let event = format!(r#"{{"r":[{{"s":[{halves}]}},{{"s":[{}]}}]}}"#, element(u32::MAX));
    assert_eq!(check(&[wants_all("r.s", COUNT)], &[event]), 1);
}

#[test]
fn a_search_among_repeated_keys_gives_the_answer_or_gives_up() {
    // Each array can serve any one condition, so there must be as many arrays as conditions.
    let answer = |conditions: usize, arrays: usize| {
        let array = joined(0..conditions, |n| format!(r#"{{"k{n}":1}}"#));
        let event = format!("{{{}}}", joined(0..arrays, |_| format!(r#""r":[{array}]"#)));
        let rules = RuleSet::compile([("all", wants_all("r", conditions))]).unwrap();
        rules.matcher().matches_any(event.as_bytes()).map_err(|error| error.kind().clone())
    };
    assert_eq!(answer(10, 9), Ok(false));
    assert_eq!(answer(10, 10), Ok(true));
    assert_eq!(answer(4, 5000), Ok(true));
    for (arrays, expected) in [(59, false), (60, true)] {
        assert!([Ok(expected), Err(EventErrorKind::TooAmbiguous)].contains(&answer(60, arrays)));
    }
}
