//! At each limit the engine works; past it, it refuses; and no input overflows a small stack.

use std::thread;

use shiwake_reference::cases::Outcome;
use shiwake_runtime::{EventErrorKind, RuleSet};

use crate::{joined, outcome};

/// Runs on the stack that Rust gives a thread by default.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

fn nested(opener: &str, inside: &str, closer: &str, depth: usize) -> String {
    opener.repeat(depth) + inside + &closer.repeat(depth)
}

fn refusal(pattern: &str) -> Option<String> {
    RuleSet::compile([("rule", pattern)]).err().map(|error| error.to_string())
}

#[test]
fn pattern_length_counts_characters_but_not_whitespace_between_tokens() {
    let padding = " \n".repeat(5000);
    for filler in ["x", " ", "😀"] {
        let of_length = |n: usize| format!(r#"{{"a":{padding}["{}"]}}"#, filler.repeat(n - 10));
        assert_eq!(refusal(&of_length(4096)), None);
        assert!(refusal(&of_length(4097)).unwrap().contains("longer than 4096 characters"));
    }
}

#[test]
fn a_pattern_has_at_most_1000_alternatives() {
    let product = |lengths: &[usize]| {
        let or = |or| {
            format!(r#""$or":[{}]"#, joined(0..lengths[or], |n| format!(r#"{{"k{or}":[{n}]}}"#)))
        };
        format!("{{{}}}", joined(0..lengths.len(), or))
    };
    assert_eq!(outcome::of(&product(&[10, 10, 10]), r#"{"k0":9,"k1":0,"k2":9}"#), Outcome::Match);
    for lengths in [&[7, 11, 13][..], &[2; 100]] {
        assert!(refusal(&product(lengths)).unwrap().contains("more than 1000 combinations"));
    }
}

#[test]
fn wildcard_complexity_is_at_most_10() {
    let list = |count| joined(0..count, |n| format!(r#"{{"wildcard":"*.{n}"}}"#));
    let lists = [
        (r#"{"wildcard":"*a*a*a*a*"}"#.to_owned(), true),
        (r#"{"wildcard":"*a*a*a*a*a"}"#.to_owned(), true),
        (r#"{"wildcard":"*a*a*a*a*a*"}"#.to_owned(), false),
        (r#"{"anything-but":{"wildcard":["*a*a*a*a*","*b*b*b*b*"]}}"#.to_owned(), true),
        (r#"{"anything-but":{"wildcard":"*a*a*a*a*a*"}}"#.to_owned(), false),
        // The string "." fits two leading parts of each.
        (list(5), true),
        (list(6), false),
    ];
    for (list, is_valid) in lists {
        let refusal = refusal(&format!(r#"{{"a":[{list}]}}"#));
        assert_eq!(refusal.is_none(), is_valid, "{list}");
        assert!(refusal.is_none_or(|message| message.contains("complexity is above 10")));
    }
}

#[test]
fn event_size_is_limited() {
    let rules = [("rule", r#"{"a":[1]}"#)];
    assert_eq!(RuleSet::compile(rules).unwrap().limits().max_bytes, 64 << 20);
    let rules = RuleSet::builder().max_event_bytes(1000).compile(rules).unwrap();
    let event = |len: usize| format!("{:len$}", r#"{"a":1}"#).into_bytes();
    let too_large = EventErrorKind::TooLarge { limit: 1000 };
    for mut matcher in [rules.matcher(), rules.trusting_matcher()] {
        assert_eq!(matcher.matches(&event(1000)).unwrap().len(), 1);
        assert_eq!(matcher.matches(&event(1001)).unwrap_err().kind(), &too_large);
    }
    assert_eq!(rules.match_batch(&[event(1001)])[0].as_ref().unwrap_err().kind(), &too_large);
}

#[test]
fn event_depth_is_limited() {
    on_a_small_stack(|| {
        let rules = RuleSet::compile([("rule", r#"{"a":[1]}"#)]).unwrap();
        for (opener, closer, matches) in [("[", "]", 1), (r#"{"a":"#, "}", 0)] {
            let event =
                |depth: usize| format!(r#"{{"a":{}}}"#, nested(opener, "1", closer, depth - 1));
            for mut matcher in [rules.matcher(), rules.trusting_matcher()] {
                assert_eq!(matcher.matches(event(1000).as_bytes()).unwrap().len(), matches);
                for depth in [1001, 1_000_000] {
                    let error = matcher.matches(event(depth).as_bytes()).unwrap_err();
                    assert_eq!(error.kind(), &EventErrorKind::TooDeep { limit: 1000 });
                    assert_eq!(error.offset(), 5 + 999 * opener.len());
                }
            }
        }
    });
}

#[test]
fn a_raised_depth_limit_needs_no_more_stack() {
    on_a_small_stack(|| {
        const DEPTH: usize = 100_000;
        let rules = RuleSet::builder().max_depth(usize::MAX).compile([
            ("together", r#"{"r":{"x":[1],"y":[2]}}"#),
            ("without", r#"{"r":{"x":[1],"z":[{"exists":false}]}}"#),
            ("apart", r#"{"r":{"x":[1],"z":[3]}}"#),
        ]);
        let rules = rules.unwrap();
        let arrays = nested(r#"[{"y":2,"z":3},"#, r#"{"x":1,"y":2}"#, "]", DEPTH);
        let event = format!(r#"{{"s":{},"r":{arrays}}}"#, nested(r#"{"s":"#, "1", "}", DEPTH));
        for mut matcher in [rules.matcher(), rules.trusting_matcher()] {
            let view = matcher.evaluate(event.as_bytes()).unwrap();
            assert_eq!(Vec::from_iter(view.names()), ["together", "without"]);
            assert_eq!(view.field("r").unwrap().raw(), arrays.as_bytes());
        }
        let broken = event.replace(r#""x":1"#, r#""x":?"#);
        let error = rules.matcher().matches(broken.as_bytes()).unwrap_err();
        assert_eq!(Some(error.offset()), broken.find('?'));
    });
}

#[test]
fn the_deepest_patterns_fit_a_small_stack() {
    on_a_small_stack(|| {
        let patterns = [
            ("objects", nested(r#"{"":"#, "[1]", "}", 818)),
            ("dots", format!(r#"{{"{}":[2]}}"#, ".".repeat(4080))),
            ("ors", nested(r#"{"$or":[{"":[0]},"#, r#"{"":[3]}"#, "]}", 215)),
        ];
        let events = [
            nested(r#"{"":"#, "1", "}", 818),
            nested(r#"{"":["#, "2", "]}", 4081),
            r#"{"":3}"#.to_owned(),
        ];
        let rules = RuleSet::builder().max_depth(10_000).compile(patterns.clone()).unwrap();
        for ((name, _), event) in patterns.iter().zip(events) {
            assert!(rules.matcher().evaluate(event.as_bytes()).unwrap().names().eq([*name]));
            assert!(rules.automaton().to_string().contains(name));
        }
        assert!(refusal(&nested(r#"{"":"#, "1", "}", 818)).unwrap().contains("needs [ ]"));
        for depth in [2000, 1_000_000] {
            assert!(refusal(&format!(r#"{{"a":{}}}"#, nested("[", "", "]", depth))).is_some());
        }
    });
}

#[test]
fn numbers_of_any_length_compare() {
    let rules = RuleSet::compile([
        ("one", r#"{"n":[1]}"#),
        ("above one", r#"{"n":[{"numeric":[">",1]}]}"#),
    ]);
    let mut matcher = rules.unwrap().matcher();
    let zeros = "0".repeat(100_000);
    let mut names = |number: String| {
        let event = format!(r#"{{"n":{number}}}"#);
        matcher.evaluate(event.as_bytes()).unwrap().names().collect::<String>()
    };
    assert_eq!(names(format!("1{zeros}e-100000")), "one");
    assert_eq!(names(format!("0.{zeros}1e{zeros}100001")), "one");
    assert_eq!(names(format!("1.{zeros}1")), "above one");
    assert_eq!(names(format!("1e1{zeros}")), "above one");
    assert_eq!(names(format!("1e-1{zeros}")), "");
}
