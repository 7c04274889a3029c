//! A pattern reduced to what it asks.

use std::hash::{Hash, Hasher};

use shiwake_compiler::{Condition, Outline, PathId, Patterns};

/// Conditions that must hold together, sorted by path. Equal conditions have one address.
pub(crate) struct Alternative<'a>(pub(crate) Vec<&'a Condition>);

impl<'a> Alternative<'a> {
    pub(crate) fn on(&self, path: PathId) -> Option<&'a Condition> {
        self.0.binary_search_by_key(&path, |condition| condition.path).ok().map(|at| self.0[at])
    }

    fn addresses(&self) -> impl Iterator<Item = *const Condition> {
        self.0.iter().copied().map(std::ptr::from_ref)
    }
}

/// The alternatives of one pattern, less those that are proved to match nothing.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Shape<'a>(pub(crate) Vec<Alternative<'a>>);

impl<'a> Shape<'a> {
    pub(crate) fn new(patterns: &'a Patterns, outline: &Outline) -> Self {
        let alternatives = outline.alternatives.iter().filter_map(|lists| {
            let lists = lists.iter().map(|&list| &outline.lists[list as usize]);
            let mut conditions: Vec<_> =
                lists.map(|list| patterns.condition(list.condition)).collect();
            conditions.sort_unstable_by_key(|condition| condition.path);
            (!conditions.iter().any(|one| never_holds(one))).then_some(Alternative(conditions))
        });
        // Branches that are written in another order, or twice, give an equal shape.
        let mut alternatives: Vec<_> = alternatives.collect();
        alternatives.sort_unstable_by(|a, b| a.addresses().cmp(b.addresses()));
        alternatives.dedup();
        Self(alternatives)
    }
}

impl PartialEq for Alternative<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.addresses().eq(other.addresses())
    }
}

impl Eq for Alternative<'_> {}

impl Hash for Alternative<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.addresses().for_each(|address| address.hash(state));
    }
}

/// Whether it is proved that no event meets a condition.
pub(crate) fn never_holds(condition: &Condition) -> bool {
    !condition.allows_absence && condition.parts().next().is_none()
}

/// The path of a path's first key.
pub(crate) fn top(patterns: &Patterns, mut path: PathId) -> PathId {
    while let parent = patterns.paths()[path.index()].parent
        && parent != PathId::ROOT
    {
        path = parent;
    }
    path
}
