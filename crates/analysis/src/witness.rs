//! Makes up events that patterns match.
//!
//! The values come from the edges of the patterns' own conditions. The search may miss an event that
//! exists, and the engine must confirm each that it finds.

use shiwake_compiler::{Condition, Example, Patterns};

use crate::draft::Draft;
use crate::shape::{Alternative, Shape};

/// An event that is likely to match.
pub(crate) fn example(patterns: &Patterns, shape: &Shape<'_>) -> Option<String> {
    shape.0.iter().find_map(|one| draft_of_both(patterns, one, one)).map(Draft::finish)
}

/// An event that is likely to match two alternatives.
pub(crate) fn draft_of_both<'p>(
    patterns: &'p Patterns,
    a: &Alternative<'_>,
    b: &Alternative<'_>,
) -> Option<Draft<'p>> {
    let in_a = a.0.iter().map(|&condition| [condition, b.on(condition.path).unwrap_or(condition)]);
    let only_in_b = b.0.iter().filter(|condition| a.on(condition.path).is_none());
    let mut draft = Draft::new(patterns);
    for both in in_a.chain(only_in_b.map(|&condition| [condition; 2])) {
        if !both.iter().all(|condition| condition.allows_absence) {
            let suits = |value: &Example| both.iter().all(|one| one.accepts(&value.leaf()));
            let plain = both.iter().flat_map(|condition| condition.examples()).find(suits);
            draft.set(both[0].path, &plain.or_else(|| spliced(&both).into_iter().find(suits))?);
        }
    }
    Some(draft)
}

/// Strings that start as one condition likes and end as another does.
pub(crate) fn spliced(conditions: &[&Condition]) -> Vec<Example> {
    const MOST_STRINGS: usize = 12;
    let strings = conditions.iter().flat_map(|condition| condition.examples().take(3));
    let strings = strings.filter_map(|example| match example {
        Example::String(text) => Some(text),
        Example::Bare(_) => None,
    });
    let strings: Vec<_> = strings.take(MOST_STRINGS).collect();
    let pairs = strings.iter().flat_map(|start| strings.iter().map(move |end| [&**start, end]));
    pairs.map(|pair| Example::String(pair.concat())).collect()
}
