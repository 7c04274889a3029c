//! A live rule set answers as a fresh compile of its rules does.
//!
//! The input is lines. A valid pattern is put under a name that its length picks. Then each other
//! line is matched, and removes the rule that its length names, or merges the layers.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shiwake_runtime::{Dialect, EventError, LiveRuleSet, Matcher, RuleSet};

const NAMES: usize = 48;

fuzz_target!(|input: &str| {
    let mut rules: Vec<(String, &str)> = Vec::new();
    let compile = |rules| RuleSet::builder().dialect(Dialect::Extended).compile(rules).unwrap();
    let live = LiveRuleSet::new(compile(rules.clone()));
    let mut reader = live.matcher();
    for line in input.lines() {
        let name = (line.len() % NAMES).to_string();
        let place = rules.iter().position(|rule| rule.0 == name);
        if live.put(&name, line, ()).is_ok() {
            match place {
                Some(place) => rules[place].1 = line,
                None => rules.push((name, line)),
            }
            continue;
        }
        let mut fresh = compile(rules.clone()).matcher();
        assert_eq!(names(reader.current(), line), names(&mut fresh, line));
        assert_eq!(live.remove(&name), place.map(|place| rules.remove(place)).is_some());
        if line.is_empty() {
            live.compact();
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shiwake_fuzz::mutate_lines((data, size, max_size, seed))
});

fn names(matcher: &mut Matcher, event: &str) -> Result<Vec<String>, EventError> {
    Ok(matcher.evaluate(event.as_bytes())?.names().map(String::from).collect())
}
