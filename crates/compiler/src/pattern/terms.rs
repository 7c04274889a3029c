//! The distinct paths and conditions of many patterns.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use shiwake_scanner::Value;

use super::{Dialect, PatternError, matchers};
use crate::{Condition, ConditionId, Path, PathId};

#[derive(Debug)]
pub(crate) struct Terms {
    /// A parent comes before its children.
    pub(crate) paths: Vec<Path>,
    pub(crate) conditions: Vec<Condition>,
    children: HashMap<(PathId, Box<[u8]>), PathId>,
    /// Spares the walk down the trie for a path that has been seen.
    dotted_paths: HashMap<String, PathId>,
    /// Each condition's hash and id.
    condition_ids: HashTable<(u64, ConditionId)>,
    /// Spares reading a list that has been seen. Most rules of a large set repeat the others' lists.
    lists: HashTable<List>,
    list_texts: Vec<u8>,
    hasher: DefaultHashBuilder,
}

#[derive(Debug)]
struct List {
    hash: u64,
    path: PathId,
    text: Range<usize>,
    condition: ConditionId,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            paths: vec![Path::new(PathId::ROOT, b"")],
            conditions: Vec::new(),
            children: HashMap::new(),
            dotted_paths: HashMap::new(),
            condition_ids: HashTable::new(),
            lists: HashTable::new(),
            list_texts: Vec::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl Terms {
    /// The path with these keys, joined by dots.
    pub(super) fn path(&mut self, dotted: &str) -> PathId {
        if let Some(&id) = self.dotted_paths.get(dotted) {
            return id;
        }
        let id =
            dotted.split('.').fold(PathId::ROOT, |parent, key| self.child(parent, key.as_bytes()));
        self.dotted_paths.insert(dotted.into(), id);
        id
    }

    /// The condition that a list of matchers puts on a path.
    pub(super) fn list(
        &mut self,
        path: PathId,
        list: Value<'_>,
        dialect: Dialect,
    ) -> Result<ConditionId, PatternError> {
        let text = list.raw();
        let hash = self.hasher.hash_one((path, text));
        let is_same =
            |other: &List| other.path == path && self.list_texts[other.text.clone()] == *text;
        if let Some(known) = self.lists.find(hash, is_same) {
            return Ok(known.condition);
        }
        let (test, allows_absence) = matchers::read(list, dialect)?;
        let condition = self.condition(Condition { test, path, allows_absence });
        let start = self.list_texts.len();
        self.list_texts.extend_from_slice(text);
        let text = start..self.list_texts.len();
        self.lists.insert_unique(hash, List { hash, path, text, condition }, |list| list.hash);
        Ok(condition)
    }

    /// Takes in the terms of other patterns, and returns the new id of each of their conditions.
    pub(super) fn absorb(&mut self, other: Self) -> Vec<ConditionId> {
        let mut paths = vec![PathId::ROOT];
        for path in &other.paths[1..] {
            paths.push(self.child(paths[path.parent.index()], &path.key));
        }
        let moved =
            |condition: Condition| Condition { path: paths[condition.path.index()], ..condition };
        other.conditions.into_iter().map(|condition| self.condition(moved(condition))).collect()
    }

    fn child(&mut self, parent: PathId, key: &[u8]) -> PathId {
        *self.children.entry((parent, key.into())).or_insert_with(|| {
            self.paths.push(Path::new(parent, key));
            PathId::new(self.paths.len() - 1)
        })
    }

    fn condition(&mut self, condition: Condition) -> ConditionId {
        let hash = self.hasher.hash_one(&condition);
        let is_same = |&(other, id): &(u64, ConditionId)| {
            other == hash && self.conditions[id.index()] == condition
        };
        if let Some(&(_, id)) = self.condition_ids.find(hash, is_same) {
            return id;
        }
        let id = ConditionId::new(self.conditions.len());
        self.conditions.push(condition);
        self.condition_ids.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }
}
