//! Every schedule in memory, by name and by the time of its next call.
//!
//! An entry holds only what a fire needs, so a fire reads nothing from the disk.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slab::Slab;

use crate::call::Outlet;
use crate::timetable::{Due, Timetable};

pub(crate) struct Entry {
    /// `GROUP/NAME` for a schedule, and the bare name for a rule.
    pub(crate) name: Box<str>,
    pub(crate) timetable: Timetable,
    /// `None` for a scheduled rule, which has its own route.
    pub(crate) outlet: Option<Arc<Outlet>>,
    pub(crate) members: Box<str>,
    pub(crate) deletes_itself: bool,
    /// Whether its progress is ahead of the store's.
    pub(crate) is_unsaved: bool,
}

impl Entry {
    /// One with no target of its own.
    pub(crate) fn rule(name: &str, timetable: Timetable) -> Self {
        let (name, members) = (name.into(), Box::default());
        Self { name, timetable, outlet: None, members, deletes_itself: false, is_unsaved: false }
    }

    /// Pending deliveries follow it, so they do not go to a later schedule of the same name.
    pub(crate) fn slot_id(&self) -> String {
        format!("{:08x}", self.timetable.progress.salt)
    }

    fn next_call(&self) -> Option<i64> {
        self.timetable.next_call(&self.name)
    }
}

#[derive(Default)]
pub(crate) struct Table {
    entries: Slab<Entry>,
    by_name: HashTable<u32>,
    by_time: BTreeSet<(i64, u32)>,
    /// The places of entries that may be unsaved.
    unsaved: Vec<u32>,
    outlets: HashMap<u128, Weak<Outlet>>,
    hasher: RandomState,
}

impl Table {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        let entry = |place: &u32| &self.entries[*place as usize];
        let hash = self.hasher.hash_one(name);
        self.by_name.find(hash, |place| *entry(place).name == *name).map(entry)
    }

    /// Adds or replaces an entry, and returns whether its call is now the next of all.
    pub(crate) fn put(&mut self, mut entry: Entry) -> bool {
        entry.is_unsaved = self.remove(&entry.name).is_some_and(|old| old.is_unsaved);
        let (due, is_unsaved) = (entry.next_call(), entry.is_unsaved);
        let place = self.entries.insert(entry) as u32;
        let hash = |place: &u32| self.hasher.hash_one(&*self.entries[*place as usize].name);
        self.by_name.insert_unique(hash(&place), place, hash);
        self.unsaved.extend(is_unsaved.then_some(place));
        self.by_time.extend(due.map(|due| (due, place)));
        self.by_time.first().is_some_and(|(_, first)| *first == place)
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Entry> {
        let has_name = |place: &u32| *self.entries[*place as usize].name == *name;
        let (place, _) =
            self.by_name.find_entry(self.hasher.hash_one(name), has_name).ok()?.remove();
        let entry = self.entries.remove(place as usize);
        if let Some(due) = entry.next_call() {
            self.by_time.remove(&(due, place));
        }
        Some(entry)
    }

    /// The one copy of an outlet.
    pub(crate) fn share(&mut self, outlet: Outlet) -> Arc<Outlet> {
        if let Some(known) = self.outlets.get(&outlet.hash).and_then(Weak::upgrade) {
            return known;
        }
        if self.outlets.len() == self.outlets.capacity() {
            self.outlets.retain(|_, outlet| outlet.strong_count() > 0);
            self.outlets.reserve(self.outlets.len());
        }
        let outlet = Arc::new(outlet);
        self.outlets.insert(outlet.hash, Arc::downgrade(&outlet));
        outlet
    }

    pub(crate) fn next_call(&self) -> Option<i64> {
        self.by_time.first().map(|(due, _)| *due)
    }

    /// Moves the entry whose call is first past all that it has due at `now`.
    pub(crate) fn take_due(&mut self, now: i64) -> Option<(&Entry, Due)> {
        self.next_call().filter(|&due| due <= now)?;
        let (_, place) = self.by_time.pop_first()?;
        let entry = &mut self.entries[place as usize];
        let due = entry.timetable.take_due(now, &entry.name)?;
        self.by_time.extend(entry.next_call().map(|next| (next, place)));
        if !std::mem::replace(&mut entry.is_unsaved, true) {
            self.unsaved.push(place);
        }
        Some((entry, due))
    }

    /// Follows a clock that has stepped back to `now`.
    pub(crate) fn rewind(&mut self, now: i64) {
        let calls = self.entries.iter_mut().filter_map(|(place, entry)| {
            entry.timetable.rewind(now);
            Some((entry.next_call()?, place as u32))
        });
        self.by_time = calls.collect();
    }

    pub(crate) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Up to `most` entries that are unsaved. They stay so until [`note_saved`](Self::note_saved).
    pub(crate) fn unsaved(&self, most: usize) -> impl Iterator<Item = &Entry> {
        let places = self.unsaved.iter().rev().take(most);
        places
            .filter_map(|&place| self.entries.get(place as usize).filter(|entry| entry.is_unsaved))
    }

    pub(crate) fn note_saved(&mut self, most: usize) {
        for place in self.unsaved.drain(self.unsaved.len().saturating_sub(most)..) {
            if let Some(entry) = self.entries.get_mut(place as usize) {
                entry.is_unsaved = false;
            }
        }
    }
}
