//! The current route of every rule, by name.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Route, SlotName};

/// Makes routes on demand, for an owner that has too many to keep each in the table.
pub trait Directory: Send + Sync + 'static {
    /// A route that has this slot, if it is the owner's. It may block, but must not add or remove
    /// a route of the table.
    fn route(&self, slot: SlotName<'_>) -> Option<Arc<Route>>;
}

#[derive(Default)]
pub(crate) struct Routes {
    pub(crate) directory: Option<Arc<dyn Directory>>,
    table: HashTable<Arc<Route>>,
    hasher: RandomState,
}

fn key(route: &Route) -> (&str, &str) {
    (&route.bus, &route.rule)
}

impl Routes {
    pub(crate) fn insert(&mut self, route: Arc<Route>) {
        self.remove(&route.bus, &route.rule);
        let hash = |route: &Arc<Route>| self.hasher.hash_one(key(route));
        self.table.insert_unique(hash(&route), route, hash);
    }

    pub(crate) fn remove(&mut self, bus: &str, rule: &str) -> Option<Arc<Route>> {
        let hash = self.hasher.hash_one((bus, rule));
        Some(self.table.find_entry(hash, |route| key(route) == (bus, rule)).ok()?.remove().0)
    }

    pub(crate) fn find(&self, bus: &str, rule: &str) -> Option<&Arc<Route>> {
        self.table.find(self.hasher.hash_one((bus, rule)), |route| key(route) == (bus, rule))
    }

    pub(crate) fn find_slot(&self, name: SlotName<'_>) -> Option<(Cow<'_, Arc<Route>>, usize)> {
        let route = match self.find(name.bus, name.rule) {
            Some(route) => Cow::Borrowed(route),
            None => Cow::Owned(self.directory.as_ref()?.route(name)?),
        };
        let slot = route.slots.iter().position(|slot| *slot.id == *name.target)?;
        Some((route, slot))
    }
}
