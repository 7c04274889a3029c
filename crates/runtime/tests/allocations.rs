//! A warm matcher never allocates. This is a program of its own, since it replaces the allocator.

use allocation_counter::measure;
use shiwake_reference::Json;
use shiwake_reference::generate::{Family, Scenario};
use shiwake_runtime::{LiveRuleSet, Matcher, RuleSet};

fn compile(patterns: &[impl AsRef<str>]) -> RuleSet {
    RuleSet::compile(patterns.iter().enumerate().map(|(n, text)| (n.to_string(), text))).unwrap()
}

/// Asks in every way, and returns the number of matches.
fn ask(matcher: &mut Matcher, event: &str) -> usize {
    let event = event.as_bytes();
    matcher.matches_any(event).unwrap();
    matcher.first_match(event).unwrap();
    let view = matcher.evaluate(event).unwrap();
    let count = view.names().count();
    assert_eq!(matcher.matches(event).unwrap().len(), count);
    count
}

/// The first pass grows the buffers, and the second joins the arena's chunks into one.
#[track_caller]
fn assert_third_pass_does_not_allocate(subject: &str, mut pass: impl FnMut() -> usize) {
    let mut matches = 0;
    let [cold, _, warm] = [(); 3].map(|()| measure(|| matches = pass()).count_total);
    assert!(matches > 0 && cold > 0, "{subject} shows nothing");
    assert_eq!(warm, 0, "allocations in {subject}");
}

#[track_caller]
fn check(subject: &str, patterns: &[impl AsRef<str>], events: &[String]) {
    let rules = compile(patterns);
    let mut matcher = rules.matcher();
    assert_third_pass_does_not_allocate(subject, || {
        events.iter().map(|e| ask(&mut matcher, e)).sum()
    });

    let is_trustworthy = |event: &&String| {
        !Json::parse_object(event.as_bytes()).unwrap().has_repeated_or_dotted_key()
    };
    let (events, mut matcher) =
        (Vec::from_iter(events.iter().filter(is_trustworthy)), rules.trusting_matcher());
    if events.len() > 2 {
        assert_third_pass_does_not_allocate(subject, || {
            events.iter().map(|e| ask(&mut matcher, e)).sum()
        });
    }
}

#[test]
fn every_kind_of_rule_and_event() {
    for family in Family::all() {
        for rules in [12, 300] {
            let Scenario { patterns, events } = Scenario::generate(family, 1, rules, 10);
            check(&format!("{family:?}"), &patterns, &events);
        }
    }
}

#[test]
fn large_events_between_small_ones() {
    let patterns = [
        r#"{"r":{"id":[19999],"note":[{"wildcard":"*\n*"}]}}"#,
        r#"{"r":{"id":[7],"gone":[{"exists":false}]}}"#,
        r#"{"text":[{"suffix":{"equals-ignore-case":"É"}}]}"#,
    ];
    let elements = (0..20_000).map(|n| format!(r#"{{"id":{n},"n\u006fte":"a\nb{n}"}}"#));
    let events = [
        format!(r#"{{"r":[{}]}}"#, Vec::from_iter(elements).join(",")),
        "{}".to_owned(),
        format!(r#"{{"text":"{}"}}"#, r"\u00e9".repeat(100_000)),
        r#"{"text":"é"}"#.to_owned(),
    ];
    check("large events", &patterns, &events);
}

#[test]
fn a_live_set_with_changes() {
    let Scenario { patterns, events } = Scenario::generate(Family::Mixed, 1, 210, 10);
    let live = LiveRuleSet::new(compile(&patterns[..200]));
    let mut reader = live.matcher();
    // Too few changes to start a merge, which would bring a new version at any moment.
    for (n, pattern) in patterns[200..].iter().enumerate() {
        live.put(&format!("new{n}"), pattern, ()).unwrap();
        live.remove(&n.to_string());
    }
    let pass = || events.iter().map(|event| ask(reader.current(), event)).sum();
    assert_third_pass_does_not_allocate("a live set", pass);
}

#[test]
fn reading_a_field() {
    let mut matcher = compile(&[r#"{"source":["shop"]}"#]).matcher();
    assert_third_pass_does_not_allocate("reading a field", || {
        let view = matcher.evaluate(br#"{"source":"shop","detail":{"tenant":"t1"}}"#).unwrap();
        assert_eq!(view.field("detail.tenant").unwrap().as_str().unwrap(), "t1");
        view.rules().len()
    });
}

#[test]
fn memory_usage_is_what_the_allocator_gave() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for family in Family::all() {
        let Scenario { patterns, .. } = Scenario::generate(family, 1, 300, 1);
        let mut rules = None;
        // Allocations are counted for one thread, so all the work must stay on it.
        let held = pool.install(|| measure(|| rules = Some(compile(&patterns))).bytes_current);
        let reported = rules.unwrap().memory_usage();
        assert!(
            reported.abs_diff(held as usize) < reported / 20,
            "{family:?}: {reported} for {held}"
        );
    }
}
