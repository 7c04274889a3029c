//! The object and array elements of arrays, which are what the same-element rule is about.

use std::ops::Range;

use shiwake_scanner::Item;

use super::Reader;

/// Narrowing is only a shortcut, so it may leave out the outer levels of a deep nest.
const NARROWED_LEVELS: u32 = 8;

/// Names a [`Scope`] of the current event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScopeId(u32);

impl ScopeId {
    /// The event itself.
    pub(crate) const ROOT: Self = Self(0);

    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An object or array that is an element of an array.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    /// It and its descendants.
    pub(crate) element: Range<Item>,
    /// Its array and that array's descendants.
    pub(crate) array: Range<Item>,
    /// The scope in which its array lies.
    pub(crate) parent: ScopeId,
}

impl Scope {
    pub(super) const ROOT: Self = Self {
        element: Item::ROOT..Item(u32::MAX),
        array: Item::ROOT..Item::ROOT,
        parent: ScopeId::ROOT,
    };
}

impl<S> Reader<'_, S> {
    #[inline(always)]
    pub(crate) fn scope(&self, id: ScopeId) -> &Scope {
        &self.tables.scopes[id.index()]
    }

    /// How many scopes the fields read so far have, the root included.
    #[inline(always)]
    pub(crate) fn scope_count(&self) -> usize {
        self.tables.scopes.len()
    }

    /// The innermost scope around a leaf.
    #[inline(always)]
    pub(crate) fn scope_of(&self, leaf: u32) -> ScopeId {
        self.tables.places[leaf as usize].scope
    }

    /// The inner one of `scope` and a leaf's scope, unless neither lies in the other.
    #[inline(always)]
    pub(crate) fn innermost(&self, scope: ScopeId, leaf: u32) -> Option<ScopeId> {
        let other = self.scope_of(leaf);
        let [old, new] = [scope, other].map(|id| &self.scope(id).element);
        if old.contains(&new.start) {
            Some(other)
        } else {
            new.contains(&old.start).then_some(scope)
        }
    }

    /// A part of a field's `leaves` that has all those that can be picked along with `pick`.
    #[inline]
    pub(crate) fn beside(&self, pick: u32, leaves: Range<u32>) -> Range<u32> {
        self.narrow(self.scope_of(pick), leaves, NARROWED_LEVELS)
    }

    fn narrow(&self, id: ScopeId, mut leaves: Range<u32>, levels: u32) -> Range<u32> {
        let Scope { element, array, parent } = self.scope(id);
        if *parent != ScopeId::ROOT && levels > 1 {
            leaves = self.narrow(*parent, leaves, levels - 1);
        }
        let places = &self.tables.places[leaves.start as usize..leaves.end as usize];
        match (places.first(), places.last()) {
            (Some(first), Some(last))
                if array.start < first.element && last.element < array.end =>
            {
                let before = places.partition_point(|place| place.element < element.start);
                let rest = &places[before..];
                // Most elements have one leaf on a path.
                let inside = match rest {
                    [first, second, ..] if second.element >= element.end => {
                        usize::from(first.element < element.end)
                    }
                    _ => rest.partition_point(|place| place.element < element.end),
                };
                let start = leaves.start + before as u32;
                start..start + inside as u32
            }
            _ => leaves,
        }
    }
}
