//! Rules that change while they are in use.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use shiwake_reference::generate::{Family, Operator, Scenario, seeds};
use shiwake_runtime::{Change, EventErrorKind, LiveRuleSet, Matcher, RuleSet};

/// A name, a pattern and a value.
type Rule<'a> = (String, &'a str, usize);

fn listed(rules: &RuleSet<usize>) -> Vec<Rule<'_>> {
    rules.ids().map(|id| (rules.name(id).to_owned(), rules.pattern(id), *rules.value(id))).collect()
}

/// All that a matcher says of an event, in terms that do not depend on ids.
fn answers(matcher: &mut Matcher<usize>, event: &str) -> (Vec<usize>, Option<usize>, bool) {
    let event = event.as_bytes();
    let all = matcher.evaluate(event).unwrap().values().copied().collect();
    let first = matcher.first_match(event).unwrap().map(|id| *matcher.rules().value(id));
    (all, first, matcher.matches_any(event).unwrap())
}

/// Draws changes, and keeps the plain list of rules that they should leave.
struct Model<'a> {
    rng: Rng,
    patterns: &'a [String],
    names: usize,
    rules: Vec<Rule<'a>>,
    /// Each put has a value of its own.
    puts: usize,
}

impl Model<'_> {
    fn change(&mut self, removal_percent: u32) -> Change<usize> {
        let name = format!("r{}", self.rng.usize(..self.names));
        let place = self.rules.iter().position(|rule| rule.0 == name);
        if self.rng.u32(..100) < removal_percent {
            place.map(|place| self.rules.remove(place));
            return Change::remove(&name);
        }
        self.puts += 1;
        let pattern = self.rng.choice(self.patterns).unwrap();
        let rule = (name.clone(), pattern.as_str(), self.puts);
        match place {
            Some(place) => self.rules[place] = rule,
            None => self.rules.push(rule),
        }
        Change::put(&name, pattern, self.puts)
    }

    fn compile(&self) -> RuleSet<usize> {
        RuleSet::builder().compile_with_values(self.rules.clone()).unwrap()
    }
}

/// Makes `steps` random changes among `names` rules. With fewer patterns than names, many rules
/// are twins. Returns the number of matches.
fn check_changes(family: Family, seed: u64, names: usize, steps: usize) -> usize {
    let Scenario { patterns, events } = Scenario::generate(family, seed, 40, 3);
    let rng = Rng::with_seed(seed);
    let mut model = Model { rng, patterns: &patterns, names, rules: Vec::new(), puts: 0 };
    (0..names * 2).for_each(|_| drop(model.change(0)));
    let live = LiveRuleSet::new(model.compile());
    let (mut reader, mut matches) = (live.matcher(), 0);
    for step in 0..steps {
        let (before, rules_before) = (live.snapshot(), model.rules.clone());
        // The set grows and shrinks in turns.
        let removal_percent = [10, 80, 30][step * 3 / steps];
        let count = model.rng.choice([1, 1, 1, 1, 1, 2, 5, 40]).unwrap();
        live.apply((0..count).map(|_| model.change(removal_percent))).unwrap();
        if model.rng.u32(..40) == 0 {
            live.compact();
        }

        let (matcher, mut fresh) = (reader.current(), model.compile().matcher());
        let rules = matcher.rules();
        assert_eq!(listed(rules), model.rules, "seed {seed}, step {step}");
        assert_eq!(rules.len(), model.rules.len());
        assert!(rules.ids().all(|id| rules.id(rules.name(id)) == Some(id)));
        assert_eq!(listed(&before), rules_before, "a snapshot changed");
        for event in &events {
            let expected = answers(&mut fresh, event);
            assert_eq!(answers(matcher, event), expected, "seed {seed}, step {step}: {event}");
            matches += expected.0.len();
        }
    }
    matches
}

#[test]
fn each_change_agrees_with_a_fresh_compile() {
    let families = [Family::Pile(Operator::Wildcard), Family::Mixed, Family::Ambiguous];
    for seed in seeds(6) {
        let (family, names) = (families[seed as usize % 3], [8, 120][seed as usize % 2]);
        assert!(check_changes(family, seed, names, 60) > 0 || seed >= 6);
    }
}

/// Only here do changes pile up in several layers before all are merged.
#[test]
fn each_change_to_a_large_set_agrees_with_a_fresh_compile() {
    for seed in seeds(1) {
        assert!(check_changes(Family::Pile(Operator::Prefix), seed, 4000, 36) > 0);
    }
}

fn numbered<T: Clone>(count: usize, value: T) -> RuleSet<T> {
    let rule = |n| (format!("r{n}"), format!(r#"{{"n":[{n}]}}"#), value.clone());
    RuleSet::builder().compile_with_values((0..count).map(rule)).unwrap()
}

#[test]
fn a_replaced_rule_keeps_its_place_and_a_new_one_goes_last() {
    const ANY: &str = r#"{"n":[{"exists":true}]}"#;
    let live = LiveRuleSet::new(numbered(3, 0));
    live.put("new", ANY, 1).unwrap();
    live.put("r1", ANY, 2).unwrap();
    assert!(live.remove("r0"));
    assert!(!live.remove("r0"));
    assert_eq!(live.snapshot().id("r0"), None);
    live.put("r0", ANY, 3).unwrap();
    for _ in 0..2 {
        for mut reader in [live.matcher(), live.trusting_matcher()] {
            let view = reader.current().evaluate(br#"{"n":2}"#).unwrap();
            assert_eq!(Vec::from_iter(view.names()), ["r1", "r2", "new", "r0"]);
        }
        live.compact();
    }
}

#[test]
fn a_failed_change_leaves_the_set_as_it_was() {
    let before = numbered(3, 0);
    let live = LiveRuleSet::new(before.clone());
    let changes = [
        Change::remove("r0"),
        Change::put("r1", "{}", 1),
        Change::put("new", r#"{"n":[0]}"#, 2),
        Change::put("other", r#"{"n":0}"#, 3),
    ];
    let error = live.apply(changes).unwrap_err();
    let named = Vec::from_iter(error.errors().iter().map(|error| (error.index(), error.name())));
    assert_eq!(named, [(1, "r1"), (3, "other")]);
    assert!(live.put("r2", "{", 4).is_err());
    assert_eq!(listed(&live.snapshot()), listed(&before));
    assert_eq!(answers(live.matcher().current(), r#"{"n":0}"#), (vec![0], Some(0), true));
}

#[test]
fn settings_outlast_changes() {
    let rules = RuleSet::builder().max_depth(1).compile([("one", r#"{"n":[1]}"#)]).unwrap();
    let live = LiveRuleSet::new(rules);
    live.put("two", r#"{"n":[2]}"#, ()).unwrap();
    live.compact();
    let error = live.matcher().current().matches(br#"{"n":[]}"#).unwrap_err();
    assert_eq!(error.kind(), &EventErrorKind::TooDeep { limit: 1 });
}

#[test]
fn readers_see_whole_versions_in_order() {
    const VERSIONS: usize = 300;
    const HIT: &str = r#"{"n":[-1]}"#;
    // A version has two rules that match: one replaced in place, and one under a new name.
    let changes = |version: usize| {
        [
            Change::put("r7", HIT, version),
            Change::remove(&format!("v{}", version.wrapping_sub(1))),
            Change::put(&format!("v{version}"), HIT, version),
        ]
    };
    let live = LiveRuleSet::new(numbered(500, 0));
    live.apply(changes(0)).unwrap();
    let published = AtomicUsize::new(0);
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for version in 1..=VERSIONS {
                live.apply(changes(version)).unwrap();
                published.store(version, Ordering::Release);
            }
        });
        let writer = Arc::new(writer);
        for mut reader in [live.matcher(), live.trusting_matcher()] {
            let (writer, published) = (Arc::clone(&writer), &published);
            scope.spawn(move || {
                let mut newest = 0;
                while !writer.is_finished() {
                    newest = newest.max(published.load(Ordering::Acquire));
                    let (values, ..) = answers(reader.current(), r#"{"n":-1}"#);
                    assert!(values[0] >= newest, "went back from {newest} to {values:?}");
                    newest = values[0];
                    assert_eq!(values, [newest; 2]);
                    assert_eq!(reader.current().rules().len(), 501);
                    thread::yield_now();
                }
            });
        }
        while !writer.is_finished() {
            live.compact();
            thread::yield_now();
        }
    });
    assert_eq!(answers(live.matcher().current(), r#"{"n":-1}"#).0, [VERSIONS; 2]);
}

#[test]
fn writers_lose_none_of_each_others_changes() {
    let live = LiveRuleSet::new(numbered(0, 0));
    thread::scope(|scope| {
        for writer in 0..3 {
            let live = &live;
            scope.spawn(move || {
                for n in 0..200 {
                    live.put(&format!("{writer}-{n}"), &format!(r#"{{"w":[{writer}]}}"#), n)
                        .unwrap();
                    assert!(n % 2 == 0 || live.remove(&format!("{writer}-{}", n - 1)));
                }
            });
        }
    });
    for writer in 0..3 {
        let (values, ..) = answers(live.matcher().current(), &format!(r#"{{"w":{writer}}}"#));
        assert_eq!(values, Vec::from_iter((1..200).step_by(2)));
    }
}

/// Waits for the merge in the background.
#[track_caller]
fn eventually(is_true: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_true() {
        assert!(Instant::now() < deadline, "it never came true");
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn memory_returns_after_removals() {
    // Each stored rule holds a reference to the value.
    let value = Arc::new(());
    let live = LiveRuleSet::new(numbered(3000, Arc::clone(&value)));
    let full = live.snapshot().memory_usage();
    (100..3000).for_each(|n| assert!(live.remove(&format!("r{n}"))));
    eventually(|| live.snapshot().memory_usage() < full / 15 && Arc::strong_count(&value) < 200);

    live.compact();
    assert!(live.snapshot().memory_usage() <= numbered(100, Arc::clone(&value)).memory_usage());
    drop(live);
    eventually(|| Arc::strong_count(&value) == 1);
}

#[test]
fn rules_that_come_and_go_leave_nothing_behind() {
    let live = LiveRuleSet::new(numbered(100, 0));
    let at_rest = live.snapshot().memory_usage();
    for n in 0..2000 {
        live.put(&format!("passing{n}"), r#"{"n":[0]}"#, n).unwrap();
        live.remove(&format!("passing{n}"));
    }
    live.put("last", r#"{"n":[0]}"#, 0).unwrap();
    eventually(|| {
        let rules = live.snapshot();
        rules.memory_usage() < 2 * at_rest && rules.id("last").unwrap().index() < 200
    });
}
