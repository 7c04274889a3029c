//! Turns patterns into an automaton: interns their paths and conditions, then grows the tree.

mod keys;
mod route;
mod sieve;
mod sparse;
mod tree;

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::automaton::{Alternatives, Automaton, ConditionId, Path, PathId};
use crate::{Condition, Pattern};

/// Collects the patterns of an [`Automaton`].
#[derive(Debug)]
pub struct AutomatonBuilder {
    paths: Vec<Path>,
    children: HashMap<(PathId, Box<str>), PathId>,
    /// Spares the walk down the trie for a path that has been seen.
    dotted_paths: HashMap<String, PathId>,
    conditions: Vec<Condition>,
    /// Each condition's hash and id.
    condition_ids: HashTable<(u64, ConditionId)>,
    hasher: DefaultHashBuilder,
    alternatives: Alternatives,
    /// The rule of each alternative.
    rules: Vec<u32>,
}

impl Default for AutomatonBuilder {
    fn default() -> Self {
        Self {
            paths: vec![Path::new(PathId::ROOT, "")],
            children: HashMap::new(),
            dotted_paths: HashMap::new(),
            conditions: Vec::new(),
            condition_ids: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            alternatives: Alternatives::default(),
            rules: Vec::new(),
        }
    }
}

impl AutomatonBuilder {
    /// Adds the pattern of the next rule.
    pub fn add(&mut self, pattern: &Pattern) {
        let rule = self.rules.last().map_or(0, |last| last + 1);
        let ids: smallvec::SmallVec<ConditionId, 8> = (pattern.lists.iter())
            .map(|list| {
                let path = self.path(&pattern.paths[list.path]);
                self.condition(path, list)
            })
            .collect();
        for alternative in &pattern.alternatives {
            let Alternatives { starts, conditions } = &mut self.alternatives;
            conditions.extend(alternative.iter().map(|&list| ids[list as usize]));
            starts.push(
                u32::try_from(conditions.len()).expect("an automaton has fewer than 2^32 parts"),
            );
            self.rules.push(rule);
        }
    }

    /// Builds the automaton.
    pub fn build(self) -> Automaton {
        let Self { paths, conditions, mut alternatives, rules, .. } = self;
        alternatives.starts.shrink_to_fit();
        alternatives.conditions.shrink_to_fit();
        let (root, nodes) = tree::grow(&paths, &conditions, &alternatives, &rules);
        let (words, probes) = (nodes.words.into(), nodes.probes.into());
        Automaton {
            paths: paths.into(),
            conditions: conditions.into(),
            alternatives,
            probes,
            words,
            root,
        }
    }

    fn path(&mut self, dotted: &str) -> PathId {
        *self.dotted_paths.entry_ref(dotted).or_insert_with(|| {
            dotted.split('.').fold(PathId::ROOT, |parent, key| {
                *self.children.entry((parent, key.into())).or_insert_with(|| {
                    self.paths.push(Path::new(parent, key));
                    PathId::new(self.paths.len() - 1)
                })
            })
        })
    }

    fn condition(&mut self, path: PathId, list: &crate::pattern::List) -> ConditionId {
        let wanted = (path, list.allows_absence, &list.test);
        let hash = self.hasher.hash_one(wanted);
        let is_wanted = |&(other_hash, id): &(u64, ConditionId)| {
            let other = &self.conditions[id.index()];
            other_hash == hash && (other.path, other.allows_absence, &other.test) == wanted
        };
        if let Some(&(_, id)) = self.condition_ids.find(hash, is_wanted) {
            return id;
        }
        let id = ConditionId::new(self.conditions.len());
        self.conditions.push(Condition {
            path,
            allows_absence: list.allows_absence,
            test: list.test.clone(),
        });
        self.condition_ids.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }
}
