//! Seeded generators of events, patterns and damaged JSON.
//!
//! Patterns drawn blindly would almost never match. So the events come first, and each pattern
//! is drawn from the leaves of one of them: it matches that event, or misses it narrowly.

mod events;
mod expressions;
mod family;
mod matchers;
mod mutate;
mod patterns;
mod text;
mod values;

use std::{env, iter::repeat_with, ops::Range};

use fastrand::Rng;

pub use family::Family;
pub use matchers::Operator;
pub use mutate::{mutate_bytes, mutate_pattern};
pub use text::Style;

use crate::{Json, Pattern};

/// Valid patterns, and valid events that many of them match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    /// The patterns' texts. Some come twice.
    pub patterns: Vec<String>,
    /// The events' texts.
    pub events: Vec<String>,
}

impl Scenario {
    /// Draws so many patterns and events of one family.
    pub fn generate(family: Family, seed: u64, patterns: usize, events: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let shape = family.shape();
        // Large rule sets need more distinct operands than a few events hold.
        let models = repeat_with(|| events::event(rng, &shape));
        let models: Vec<Json> = models.take(events.max(patterns / 8) + 1).collect();
        let source = patterns::Source::new(&models, &shape);

        let mut texts: Vec<String> = Vec::new();
        while texts.len() < patterns {
            let text = if !texts.is_empty() && one_in(rng, 30) {
                pick(rng, &texts).clone()
            } else {
                let pattern = source.pattern(rng);
                Style::random(rng).write(rng, &pattern)
            };
            // A draw can pass the limit on length or on wildcard complexity.
            if Pattern::parse_in(family.dialect(), &text).is_ok() {
                texts.push(text);
            }
        }
        let events = models[..events].iter();
        Self {
            patterns: texts,
            events: events.map(|event| Style::random(rng).write(rng, event)).collect(),
        }
    }
}

/// Draws one event of a family, for callers that write it in a [`Style`] of their choice.
pub fn event(rng: &mut Rng, family: Family) -> Json {
    events::event(rng, &family.shape())
}

/// The seeds for a test that tries `count` of them. `SHIWAKE_SOAK=100` makes it a hundred times
/// as many.
pub fn seeds(count: u64) -> Range<u64> {
    let factor = env::var("SHIWAKE_SOAK").map_or(Ok(1), |factor| factor.parse());
    0..count * factor.expect("SHIWAKE_SOAK is a whole number")
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

fn pick<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

/// Picks from a list of words with one space between them.
fn pick_word<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    let words: Vec<&str> = words.split(' ').collect();
    words[rng.usize(..words.len())]
}

/// Between `least` and `most` draws.
fn several<T, C: FromIterator<T>>(
    rng: &mut Rng,
    (least, most): (usize, usize),
    mut draw: impl FnMut(&mut Rng) -> T,
) -> C {
    (0..rng.usize(least..=most)).map(|_| draw(rng)).collect()
}

fn object(key: &str, value: Json) -> Json {
    Json::Object(vec![(key.to_owned(), value)])
}
