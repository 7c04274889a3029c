//! Turns patterns into an automaton.

mod keys;
mod route;
mod sieve;
mod sparse;
mod tree;

use crate::pattern::Terms;
use crate::{Automaton, Patterns};

impl From<Patterns> for Automaton {
    fn from(patterns: Patterns) -> Self {
        let Patterns { terms: Terms { paths, conditions, .. }, mut alternatives, rules, .. } =
            { patterns };
        alternatives.starts.shrink_to_fit();
        alternatives.conditions.shrink_to_fit();
        let (root, nodes) = tree::grow(&paths, &conditions, &alternatives, &rules);
        let (words, probes) = (nodes.words.into(), nodes.probes.into());
        Self {
            paths: paths.into(),
            conditions: conditions.into(),
            alternatives,
            probes,
            words,
            root,
        }
    }
}
