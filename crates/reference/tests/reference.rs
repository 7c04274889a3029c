//! The reference gives the recorded answers, and its generators give cases worth running.

use shiwake_reference::{
    Event, Pattern,
    cases::{self, Outcome},
    generate::{Family, Scenario},
};

#[test]
#[ignore = "needs the conformance suite in ../shared"]
fn passes_the_conformance_suite() {
    cases::check(&cases::conformance(), Outcome::of);
}

#[test]
fn a_seed_always_gives_the_same_scenario() {
    for family in Family::all() {
        let scenario = |seed| Scenario::generate(family, seed, 5, 5);
        assert_eq!(scenario(1), scenario(1));
        assert_ne!(scenario(1), scenario(2));
    }
}

#[test]
fn most_generated_rules_match_some_events_and_miss_others() {
    for family in Family::all() {
        let Scenario { patterns, events } = Scenario::generate(family, 0, 200, 20);
        let events = events.iter().map(|event| Event::parse(event.as_bytes()).unwrap());
        let events: Vec<Event> = events.collect();
        let telling = patterns.iter().filter(|pattern| {
            let pattern = Pattern::parse(pattern).unwrap();
            let matches = events.iter().filter(|event| pattern.matches(event)).count();
            0 < matches && matches < events.len()
        });
        let telling = telling.count();
        assert!(telling > patterns.len() / 3, "{family:?}: only {telling}");
    }
}
