//! Finds members by their keys.
//!
//! Opening a field hashes the keys of its objects into one small table. Hashing the event's keys,
//! rather than looking each up among the rules' paths, touches no memory that grows with the rules,
//! and serves all layers of a live rule set at once.

use fearless_simd::{Simd, dispatch};
use shiwake_compiler::{Path, hash_key};
use shiwake_scanner::{Item, Span};

use super::{FieldId, NONE, Reader, ScopeId};

const BUCKETS: usize = 1024;

/// A member of an open object.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// What its bucket held before it.
    next: u32,
    /// Its key's hash plus its parent's id. So a member with the right key has the right parent.
    hash: u32,
    pub(super) item: Item,
    /// The offset of its key's closing quote.
    pub(super) key_end: u32,
    pub(super) scope: ScopeId,
    pub(super) odd_key: u32,
    /// The field that it is part of, once read. Only the first member of a chain is told.
    pub(super) field: FieldId,
}

impl Member {
    #[inline(always)]
    fn new(item: Item, key_end: u32, scope: ScopeId) -> Self {
        Self { next: 0, hash: 0, item, key_end, scope, odd_key: NONE, field: FieldId::MISSING }
    }
}

/// A step of a key that has escapes or dots.
#[derive(Clone, Copy, Debug)]
pub(super) struct OddKey<'r> {
    step: &'r [u8],
    /// What follows the dot after it.
    pub(super) rest: Option<&'r [u8]>,
    key_end: u32,
}

#[derive(Debug)]
pub(super) struct KeyTable {
    /// Each is `base` plus the index of a member. Raising `base` empties them all.
    buckets: Box<[u32; BUCKETS]>,
    base: u32,
    /// The first `len` are in use.
    pub(super) members: Vec<Member>,
    len: u32,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self { buckets: Box::new([0; BUCKETS]), base: 1, members: Vec::new(), len: 0 }
    }
}

/// The table while members are added, as values that a loop can keep in registers.
struct Inserter<'t> {
    buckets: &'t mut [u32; BUCKETS],
    spare: std::slice::IterMut<'t, Member>,
    link: u32,
}

impl KeyTable {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.base += std::mem::take(&mut self.len);
        // An event has fewer members than bytes, so fewer than 2^31.
        if self.base >= 1 << 31 {
            self.buckets.fill(0);
            self.base = 1;
        }
    }

    /// Calls `fill` with room for at least one member.
    #[inline(always)]
    fn insert<R>(&mut self, fill: impl FnOnce(&mut Inserter<'_>) -> R) -> R {
        if self.members.len() <= self.len as usize {
            self.grow();
        }
        let spare = self.members[self.len as usize..].iter_mut();
        let mut inserter =
            Inserter { buckets: &mut self.buckets, spare, link: self.base + self.len };
        let result = fill(&mut inserter);
        self.len = inserter.link - self.base;
        result
    }

    #[cold]
    fn grow(&mut self) {
        self.members
            .resize(64.max(2 * self.members.len()), Member::new(Item::ROOT, 0, ScopeId::ROOT));
    }
}

impl Inserter<'_> {
    /// Returns false if there was no room.
    #[inline(always)]
    fn push(&mut self, hash: u32, member: Member) -> bool {
        let Some(place) = self.spare.next() else { return false };
        let next = std::mem::replace(&mut self.buckets[hash as usize % BUCKETS], self.link);
        *place = Member { next, hash, ..member };
        self.link += 1;
        true
    }
}

impl<'r> Reader<'r, '_> {
    /// The hashes of the keys under a field, and perhaps others. A dotted key counts up to its dot.
    pub(crate) fn key_hashes(&mut self, field: FieldId) -> impl Iterator<Item = u32> {
        self.open(field);
        while field == FieldId::ROOT && self.open_more_of_root() {}
        let members = self.field(field).members.clone();
        let members = &self.tables.keys.members[members.start as usize..members.end as usize];
        members.iter().map(move |member| member.hash.wrapping_sub(field.0))
    }

    /// The last member in the text that has `path`, under the open field `parent`.
    #[inline(always)]
    pub(super) fn find_member(&self, parent: FieldId, path: &Path) -> Option<u32> {
        let hash = path.hash.wrapping_add(parent.0);
        self.follow_chain(self.tables.keys.buckets[hash as usize % BUCKETS], hash, path)
    }

    /// The member before `member` that has the same path.
    #[inline(always)]
    pub(super) fn find_earlier(&self, member: &Member, path: &Path) -> Option<u32> {
        self.follow_chain(member.next, member.hash, path)
    }

    #[inline(always)]
    fn follow_chain(&self, mut link: u32, hash: u32, path: &Path) -> Option<u32> {
        loop {
            let index = link.wrapping_sub(self.tables.keys.base);
            let member = self.tables.keys.members.get(index as usize)?;
            if member.hash == hash && self.has_key(member, path) {
                return Some(index);
            }
            link = member.next;
        }
    }

    #[inline(always)]
    fn has_key(&self, member: &Member, path: &Path) -> bool {
        if member.odd_key != NONE {
            std::hint::cold_path();
            return *self.odd_keys[member.odd_key as usize].step == *path.key;
        }
        let view = self.document.view();
        let span =
            Span { start: view.start(member.item) + 1, end: member.key_end as usize, plain: true };
        path.has_key(span.of(self.document.bytes()), view.window(span.start))
    }

    /// Puts a field's keys in the table. Returns false if it has no objects.
    #[inline(always)]
    pub(super) fn open(&mut self, id: FieldId) -> bool {
        let field = self.field(id);
        if field.is_open {
            return true;
        }
        let has_objects = !field.objects.is_empty();
        if has_objects {
            dispatch!(self.level, simd => self.open_objects(simd, id));
        }
        has_objects
    }

    /// Scans on in a trusted event. Returns false if there is no more.
    #[inline(never)]
    pub(super) fn open_more_of_root(&mut self) -> bool {
        let is_more = self.error.is_none()
            && self.document.scan_more().unwrap_or_else(|error| {
                self.error = Some(error);
                false
            });
        if is_more {
            self.open_scanned_root();
        }
        is_more
    }

    pub(super) fn open_scanned_root(&mut self) {
        let items = self.unopened..self.document.end();
        self.unopened = dispatch!(self.level, simd => {
            self.add_members(simd, FieldId::ROOT, ScopeId::ROOT, items)
        });
        self.field_mut(FieldId::ROOT).members.end = self.tables.keys.len;
    }

    #[inline(always)]
    fn open_objects<S: Simd>(&mut self, simd: S, id: FieldId) {
        let first_member = self.tables.keys.len;
        for index in self.field(id).objects.clone() {
            let object = self.tables.objects[index as usize];
            if let Some(&OddKey { rest: Some(rest), key_end, .. }) =
                self.odd_keys.get(object.dotted_key as usize)
            {
                self.add_odd_key(id, rest, Member::new(object.item, key_end, object.scope));
            } else {
                let items = object.item.following()..self.document.view().skip(object.item);
                self.add_members(simd, id, object.scope, items);
            }
        }
        let members = first_member..self.tables.keys.len;
        let field = self.field_mut(id);
        (field.is_open, field.members) = (true, members);
    }

    /// Adds the member that starts `items`, and its siblings there. Returns the item after them.
    #[inline(always)]
    fn add_members<S: Simd>(
        &mut self,
        simd: S,
        parent: FieldId,
        scope: ScopeId,
        items: std::ops::Range<Item>,
    ) -> Item {
        let (mut item, text) = (items.start, self.document.bytes());
        while item < items.end {
            let view = self.document.view();
            // The inner loop makes no call, so nothing need be saved around one.
            self.tables.keys.insert(
                #[inline(always)]
                |table| {
                    while item < items.end
                        && let Some((span, window)) = view.short_key(simd, item)
                        && let hash = hash_key(&window[..span.end - span.start], window)
                        && table.push(
                            hash.wrapping_add(parent.0),
                            Member::new(item, span.end as u32, scope),
                        )
                    {
                        item = view.skip(item);
                    }
                },
            );
            if item < items.end {
                let (span, next) = (view.key(simd, item), view.skip(item));
                let key = if span.plain { span.of(text) } else { self.unescaped(span) };
                self.add_odd_key(parent, key, Member::new(item, span.end as u32, scope));
                item = next;
            }
        }
        item
    }

    #[inline(never)]
    fn add_odd_key(&mut self, parent: FieldId, key: &'r [u8], member: Member) {
        let (step, rest) = match memchr::memchr(b'.', key) {
            Some(dot) => (&key[..dot], Some(&key[dot + 1..])),
            None => (key, None),
        };
        let member = Member { odd_key: self.odd_keys.len() as u32, ..member };
        self.odd_keys.push(OddKey { step, rest, key_end: member.key_end });
        let hash = hash_key(step, &Path::window(step)).wrapping_add(parent.0);
        self.tables.keys.insert(|table| table.push(hash, member));
    }
}
