//! Tries to refute each claim about all events, with random events and the reference matcher.
//!
//! Unrelated patterns prove nothing about each other. So most come from tiny vocabularies, in which
//! many pairs nest or nearly do, and in which the events reach every corner.

use std::collections::HashMap;
use std::iter::repeat_with;

use fastrand::Rng;
use shiwake_analysis::{
    Check, Dialect, Envelope, LintOptions, Relation, Severity, compare, lint_rules,
};
use shiwake_config::Rule;
use shiwake_reference::generate::{Family, Scenario, seeds};
use shiwake_reference::{Event, Pattern};

/// How often each claim was made.
type Counts = HashMap<String, usize>;

fn reference(pattern: &str) -> Pattern {
    Pattern::parse_in(shiwake_reference::Dialect::Extended, pattern).expect(pattern)
}

fn parsed(event: &str) -> Event {
    Event::parse(event.as_bytes()).expect(event)
}

/// Holds all that `lint` and `compare` say of the patterns against the events.
fn challenge(Scenario { patterns, events }: &Scenario, envelope: Envelope, counts: &mut Counts) {
    let references: Vec<_> = patterns.iter().map(|pattern| reference(pattern)).collect();
    let parsed_events: Vec<_> = events.iter().map(|event| parsed(event)).collect();
    let row = |pattern: &Pattern| Vec::from_iter(parsed_events.iter().map(|e| pattern.matches(e)));
    let matches: Vec<_> = references.iter().map(row).collect();
    let assert_covers = |outer: usize, inner: usize| {
        if let Some(at) = (0..events.len()).find(|&at| matches[inner][at] && !matches[outer][at]) {
            panic!("{}\ndoes not cover\n{}\nsee {}", patterns[outer], patterns[inner], events[at]);
        }
    };

    let rule = |(at, pattern): (usize, &String)| Rule::new(&at.to_string(), pattern).to("stdout:");
    let rules: Vec<_> = patterns.iter().enumerate().map(rule).collect();
    let options = LintOptions { dialect: Dialect::Extended, envelope, ..LintOptions::default() };
    for finding in lint_rules(&rules, &options) {
        let position = |name: &Option<String>| name.as_ref().unwrap().parse::<usize>().unwrap();
        let (rule, other) = (position(&finding.rule), || position(&finding.other));
        match finding.check {
            Check::Covered => assert_covers(other(), rule),
            Check::Duplicate => drop((assert_covers(other(), rule), assert_covers(rule, other()))),
            _ if finding.severity == Severity::Error => {
                assert!(!matches[rule].contains(&true), "{finding:?}: {}", patterns[rule]);
            }
            _ => continue,
        }
        *counts.entry(finding.check.to_string()).or_default() += 1;
    }

    for (old, new) in (0..patterns.len()).flat_map(|new| (0..new).map(move |old| (old, new))) {
        let comparison = compare(&patterns[old], &patterns[new], Dialect::Extended).unwrap();
        if matches!(comparison.relation, Relation::Same | Relation::Wider) {
            assert_covers(new, old);
        }
        if matches!(comparison.relation, Relation::Same | Relation::Narrower) {
            assert_covers(old, new);
        }
        for (example, with, without) in [(comparison.gains, new, old), (comparison.loses, old, new)]
        {
            let Some(event) = example.map(|example| parsed(example.get())) else { continue };
            assert!(references[with].matches(&event) && !references[without].matches(&event));
        }
        *counts.entry(comparison.relation.to_string()).or_default() += 1;
    }
}

/// Runs `seed_count` scenarios, in which each of `claims` must have been made.
fn run(
    seed_count: u64,
    envelope: Envelope,
    claims: &str,
    scenario: impl Fn(&mut Rng) -> Scenario,
) -> Counts {
    let mut counts = Counts::new();
    for seed in seeds(seed_count) {
        challenge(&scenario(&mut Rng::with_seed(seed)), envelope, &mut counts);
    }
    println!("{counts:?}");
    assert!(claims.split(' ').all(|claim| counts.contains_key(claim)), "{counts:?}");
    counts
}

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(words.split_whitespace())).unwrap()
}

fn several(
    rng: &mut Rng,
    least: usize,
    most: usize,
    mut draw: impl FnMut(&mut Rng) -> String,
) -> String {
    Vec::from_iter((0..rng.usize(least..=most)).map(|_| draw(rng))).join(",")
}

fn matcher(rng: &mut Rng, forms: &str) -> String {
    let mut text = String::new();
    for character in pick(rng, forms).chars() {
        match character {
            '@' => text += pick(rng, "a a b A ab ba - ß"),
            '#' => text += pick(rng, "0 1 2"),
            '%' => text += &matcher(rng, forms),
            _ => text.push(character),
        }
    }
    text
}

const AWS_FORMS: &str = r#""@" "@@" # null "10.0.0.1" {"prefix":""} {"prefix":"@"} {"prefix":"@@"}
    {"suffix":"@"} {"wildcard":"*@*"} {"wildcard":"@*@"} {"wildcard":"*@*@"}
    {"equals-ignore-case":"@"} {"prefix":{"equals-ignore-case":"@"}}
    {"suffix":{"equals-ignore-case":"@@"}} {"numeric":[">",#]} {"numeric":[">=",#]}
    {"numeric":["<",#]} {"numeric":["<=",#]} {"numeric":["=",#]} {"numeric":[">",0,"<=",2]}
    {"cidr":"10.0.0.0/8"} {"cidr":"10.0.0.0/9"} {"cidr":"10.128.0.0/9"} {"cidr":"::/0"}
    {"anything-but":"@"} {"anything-but":["@","@"]} {"anything-but":#} {"anything-but":{"prefix":"@"}}
    {"anything-but":{"suffix":["@","@"]}} {"anything-but":{"wildcard":"*"}}
    {"anything-but":{"equals-ignore-case":"@"}}"#;

const EXTENDED_FORMS: &str = r#"{"contains":"@"} {"regex":"^@+$"} {"regex":"(?i)@"} {"regex":"@.@|^@"}
    {"not":%} {"not":%} {"not":%} {"all-of":[%,%]} {"all-of":[%,%]} {"all-of":[%,%]} {"all-of":[%,%]}
    {"all-of":[%,%]} {"all-of":[%,{"not":%}]} {"all-of":[%,{"not":%}]}"#;

/// Lists on one path, and events with each of many values there.
fn lists(rng: &mut Rng, forms: &str) -> Scenario {
    let mut pattern = || {
        let exists =
            *rng.choice(&["", "", "", "", r#",{"exists":false}"#, r#",{"exists":true}"#]).unwrap();
        format!(r#"{{"k":[{}{exists}]}}"#, several(rng, 1, 2, |rng| matcher(rng, forms)))
    };
    let patterns = repeat_with(&mut pattern).take(40).collect();
    let others =
        r#"-1 0 0.5 1 1.5 2 3 null true [] "" "10.0.0.1" "10.1.0.0" "10.200.0.0" "11.0.0.0" "::1""#;
    let mut values: Vec<_> = others.split(' ').map(String::from).collect();
    let letter = |rng: &mut Rng| pick(rng, "a a b b A B - x ß SS").to_owned();
    values.extend(
        repeat_with(|| format!("{:?}", several(rng, 1, 4, letter).replace(',', ""))).take(400),
    );
    Scenario {
        patterns,
        events: values.iter().map(|value| format!(r#"{{"k":{value}}}"#)).collect(),
    }
}

#[test]
fn claims_about_aws_matchers_stand_and_few_are_unknown() {
    let claims = "same wider narrower different covered duplicate";
    let counts = run(2, Envelope::Never, claims, |rng| lists(rng, AWS_FORMS));
    assert!(counts.get("unknown").unwrap_or(&0) * 50 < counts.values().sum(), "{counts:?}");
}

#[test]
fn claims_about_extended_matchers_stand() {
    let forms = format!("{AWS_FORMS} {EXTENDED_FORMS} {EXTENDED_FORMS}");
    run(2, Envelope::Never, "same wider narrower covered never-matches", |rng| lists(rng, &forms));
}

fn members(rng: &mut Rng, paths: &str, lists: &str, may_branch: bool) -> String {
    let member = |rng: &mut Rng| match may_branch && rng.u32(..4) == 0 {
        true => {
            format!(r#""$or":[{}]"#, several(rng, 2, 2, |rng| members(rng, paths, lists, false)))
        }
        false => format!(r#""{}":[{}]"#, pick(rng, paths), pick(rng, lists)),
    };
    format!("{{{}}}", several(rng, 1, 2 + usize::from(may_branch), member))
}

fn tree(rng: &mut Rng, keys: &[&str]) -> String {
    match (keys, rng.u32(..8)) {
        ([], _) | (_, 0) => pick(rng, "1 1 2 3 [1,2]").into(),
        (_, 1..4) => format!("[{}]", several(rng, 1, 3, |rng| object(rng, keys))),
        _ => object(rng, keys),
    }
}

/// `keys` has the choice of keys for each level.
fn object(rng: &mut Rng, keys: &[&str]) -> String {
    let member = |rng: &mut Rng| format!(r#""{}":{}"#, pick(rng, keys[0]), tree(rng, &keys[1..]));
    format!("{{{}}}", several(rng, 0, 3, member))
}

#[test]
fn claims_about_absence_branches_and_arrays_stand() {
    let lists = r#"1 2 1,2 {"exists":true} {"exists":false} {"exists":false} 1,{"exists":false}
        {"exists":true},{"exists":false}"#;
    run(3, Envelope::Never, "same wider narrower different covered duplicate", |rng| Scenario {
        patterns: repeat_with(|| members(rng, "r.x r.x r.y r.y r s.x", lists, true))
            .take(36)
            .collect(),
        events: repeat_with(|| object(rng, &["r r r s", "x y"])).take(500).collect(),
    });
}

#[test]
fn claims_about_the_envelope_stand() {
    let paths = "source source.x account resources detail detail.x detail_type replay-name x";
    let lists =
        r#""a" 1 "a",1 {"exists":true} {"exists":false} 1,{"exists":false} {"anything-but":"a"}"#;
    let event = |rng: &mut Rng| {
        let [source, account] = [(); 2].map(|()| pick(rng, "a b"));
        let (resources, detail) =
            (pick(rng, r#"[] ["a"] ["b"]"#), pick(rng, r#"{} {"x":1} {"x":"a"}"#));
        let replay = if rng.bool() { r#","replay-name":"a""# } else { "" };
        format!(
            r#"{{"source":"{source}","account":"{account}","detail-type":"a","resources":{resources},"detail":{detail}{replay}}}"#
        )
    };
    run(3, Envelope::Always, "not-in-envelope misspelt-key", |rng| Scenario {
        patterns: repeat_with(|| members(rng, paths, lists, true)).take(20).collect(),
        events: repeat_with(|| event(rng)).take(200).collect(),
    });
}

#[test]
fn claims_about_the_patterns_of_every_family_stand() {
    let families = [Family::all(), Family::extended()].concat();
    let next = std::cell::Cell::new(0);
    run(families.len() as u64, Envelope::Never, "same wider narrower different", |rng| {
        let family = families[next.replace(next.get() + 1) % families.len()];
        Scenario::generate(family, rng.u64(..), 8, 4)
    });
}
