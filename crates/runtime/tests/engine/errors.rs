//! What errors say: the rule, the place, the cause and the fix.

use shiwake_runtime::{EventErrorKind, RuleErrorKind, RuleSet};

fn message(pattern: &str) -> String {
    RuleSet::compile([("orders", pattern)]).unwrap_err().to_string()
}

/// Each entry of the listing is a pattern, and on the next line its message.
#[test]
fn a_bad_pattern_gets_its_path_cause_and_fix() {
    for entry in include_str!("cases/messages.txt").trim_end().split("\n\n") {
        let (pattern, expected) = entry.split_once('\n').unwrap();
        assert_eq!(message(pattern), format!("rule \"orders\": {expected}"), "{pattern}");
    }
}

#[test]
fn a_pattern_error_points_at_the_faulty_value() {
    let pattern = r#"{"a":[1],"b":{"c":["x",{"prefix":404}]}}"#;
    let error = RuleSet::compile([("rule", pattern)]).unwrap_err();
    let RuleErrorKind::Pattern(error) = error.errors()[0].kind() else { panic!("{error}") };
    assert_eq!((error.path(), error.offset()), ("b.c[1]", pattern.find("404").unwrap()));
}

#[test]
fn every_bad_rule_is_reported_in_order() {
    // Enough rules to be parsed in several batches.
    let mut rules: Vec<_> = (0..5000).map(|n| (format!("r{n}"), r#"{"a":[1]}"#)).collect();
    for index in [0, 2047, 2048, 4999] {
        rules[index].1 = "{}";
    }
    rules[3000].0 = "r7".into();
    let error = RuleSet::compile(rules).unwrap_err();
    let named: Vec<_> = error.errors().iter().map(|error| (error.index(), error.name())).collect();
    assert_eq!(named, [(0, "r0"), (2047, "r2047"), (2048, "r2048"), (3000, "r7"), (4999, "r4999")]);
    assert_eq!(error.errors()[3].kind(), &RuleErrorKind::DuplicateName { first: 7 });
    assert_eq!(error.to_string().lines().count(), 5);
}

#[test]
fn messages_are_short_and_safe_for_a_terminal() {
    let error = RuleSet::compile([("\x1b[2J", r#"{"\u001b[2J\n":"\u009b"}"#)]).unwrap_err();
    assert!(!error.to_string().contains(char::is_control), "{error:?}");

    let long = "x".repeat(3000);
    for pattern in [
        format!(r#"{{"a":"{long}"}}"#),
        format!(r#"{{"a":[{{"{long}":1}}]}}"#),
        format!(r#"{{"a":[{{"cidr":"{long}"}}]}}"#),
        format!(r#"{{"a":[{{"prefix":{{"{long}":1}}}}]}}"#),
        format!(r#"{{"a":[{{"anything-but":{{"{long}":1}}}}]}}"#),
    ] {
        assert!(message(&pattern).len() < 300, "{}", message(&pattern));
    }
}

#[test]
fn a_bad_event_gets_its_cause_and_byte() {
    let mut matcher = RuleSet::compile([("rule", r#"{"a":[1]}"#)]).unwrap().matcher();
    let events: [(&[u8], &str, usize); _] = [
        (b"", "expected a JSON object", 0),
        (b" [1]", "expected a JSON object", 1),
        (br#"{"a":1,"b":01}"#, "invalid JSON: invalid number", 12),
        (br#"{"a":1,"b":"\x"}"#, "invalid JSON: invalid escape", 13),
        (br#"{"a":1"#, "invalid JSON: the text ends while parsing an object", 6),
        (br#"{"a":1} x"#, "invalid JSON: trailing characters", 8),
        (b"{\"a\":1,\"b\":\"\xff\"}", "invalid UTF-8", 12),
    ];
    for (event, cause, offset) in events {
        let error = matcher.matches(event).unwrap_err();
        assert_eq!((&*error.to_string(), error.offset()), (cause, offset));
        assert_eq!(matcher.matches(br#"{"a":1}"#).unwrap().len(), 1, "after {cause}");
    }
    assert_eq!(matcher.matches(b"null").unwrap_err().kind(), &EventErrorKind::NotAnObject);
}
