//! Finds members by their keys.
//!
//! Opening a field hashes the keys of its objects into one small table. Hashing the event's keys,
//! rather than looking each up among the rules' paths, touches no memory that grows with the rules,
//! and serves all layers of a live rule set at once.

use shiwake_compiler::{Leaf, Path};
use shiwake_scanner::{Item, Span};

use super::{FieldId, NONE, Reader, ScopeId};

const BUCKETS: usize = 1024;

/// A member of an open object.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// What its bucket held before it.
    next: u32,
    hash: u32,
    parent: FieldId,
    /// The field that it is part of, once read. Only the first member of a chain is told.
    field: FieldId,
    pub(super) item: Item,
    pub(super) scope: ScopeId,
    /// The offset of its key's closing quote.
    pub(super) key_end: u32,
    pub(super) odd_key: u32,
}

/// A step of a key that has escapes or dots.
#[derive(Clone, Copy, Debug)]
pub(super) struct OddKey<'r> {
    step: &'r [u8],
    /// What follows the dot after it.
    rest: Option<&'r [u8]>,
    key_end: u32,
}

impl OddKey<'_> {
    pub(super) fn goes_on(&self) -> bool {
        self.rest.is_some()
    }
}

#[derive(Debug)]
pub(super) struct KeyTable {
    /// Each is `base` plus the index of a member. Raising `base` empties them all.
    buckets: Box<[u32; BUCKETS]>,
    base: u32,
    members: Vec<Member>,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self { buckets: Box::new([0; BUCKETS]), base: 1, members: Vec::new() }
    }
}

impl KeyTable {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.base += self.members.len() as u32;
        self.members.clear();
        // An event has fewer members than bytes, so fewer than 2^31.
        if self.base >= 1 << 31 {
            self.buckets.fill(0);
            self.base = 1;
        }
    }

    #[inline(always)]
    pub(super) fn member(&self, index: u32) -> &Member {
        &self.members[index as usize]
    }

    #[inline(always)]
    pub(super) fn remember(&mut self, member: u32, field: FieldId) {
        self.members[member as usize].field = field;
    }

    #[inline(always)]
    fn bucket(parent: FieldId, hash: u64) -> usize {
        ((hash >> 32) as usize + parent.0 as usize) % BUCKETS
    }

    #[inline(always)]
    fn insert(&mut self, key: &Leaf<'_>, mut member: Member) {
        let hash = key.hash_code();
        let link = self.base + self.members.len() as u32;
        member.next = std::mem::replace(&mut self.buckets[Self::bucket(member.parent, hash)], link);
        member.hash = hash as u32;
        self.members.push(member);
    }
}

impl Member {
    #[inline(always)]
    fn new(parent: FieldId, item: Item, scope: ScopeId, key_end: u32, odd_key: u32) -> Self {
        Self { next: 0, hash: 0, parent, field: FieldId::MISSING, item, scope, key_end, odd_key }
    }
}

impl<'r> Reader<'r, '_> {
    /// The keys under a field, repeats included. A dotted key counts up to its first dot.
    pub(crate) fn keys(&mut self, field: FieldId) -> impl Iterator<Item = Leaf<'r>> {
        self.open(field);
        while field == FieldId::ROOT && self.open_more_of_root() {}
        let members = self.field(field).members.clone();
        let members = members.map(|index| self.tables.keys.member(index));
        members.filter(move |member| member.parent == field).map(|member| self.key(member))
    }

    /// Returns the field of `path` if it has been read. Else puts its members in `found`.
    #[inline(always)]
    pub(super) fn find_members(&mut self, parent: FieldId, path: &Path) -> Option<FieldId> {
        let base = self.tables.keys.base;
        let mut index =
            self.tables.keys.buckets[KeyTable::bucket(parent, path.hash)].wrapping_sub(base);
        while let Some(member) = self.tables.keys.members.get(index as usize) {
            let next = member.next.wrapping_sub(base);
            if (member.hash == path.hash as u32) & (member.parent == parent)
                && path.key.equals(&self.key(member))
            {
                if member.field != FieldId::MISSING && self.tables.found.is_empty() {
                    return Some(member.field);
                }
                self.tables.found.push(index);
            }
            index = next;
        }
        None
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
            self.open_objects(id);
        }
        has_objects
    }

    /// Scans on in a trusted event. Returns false if there is no more.
    #[inline]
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

    #[inline(always)]
    pub(super) fn open_scanned_root(&mut self) {
        let (first, end) = (self.unopened, self.document.end());
        self.unopened = self.add_members(FieldId::ROOT, ScopeId::ROOT, first, end);
        self.tables.fields[FieldId::ROOT.0 as usize].members.end = self.member_count();
    }

    #[inline(never)]
    fn open_objects(&mut self, id: FieldId) {
        let first_member = self.member_count();
        for index in self.field(id).objects.clone() {
            let object = self.tables.objects[index as usize];
            if let Some(&OddKey { rest: Some(rest), key_end, .. }) =
                self.odd_keys.get(object.dotted_key as usize)
            {
                self.add_odd_key(rest, Member::new(id, object.item, object.scope, key_end, NONE));
            } else {
                let end = self.document.skip(object.item);
                self.add_members(id, object.scope, object.item.following(), end);
            }
        }
        let members = first_member..self.member_count();
        let field = &mut self.tables.fields[id.0 as usize];
        (field.is_open, field.members) = (true, members);
    }

    /// Adds the member `item` and its siblings before `end`. Returns the item after them.
    #[inline(always)]
    fn add_members(&mut self, parent: FieldId, scope: ScopeId, mut item: Item, end: Item) -> Item {
        while item < end {
            let span = self.document.key(item);
            let member = Member::new(parent, item, scope, span.end as u32, NONE);
            if span.plain {
                self.tables.keys.insert(&self.plain_string(span), member);
            } else {
                self.add_odd_key(self.unescaped(span), member);
            }
            item = self.document.skip(item);
        }
        item
    }

    #[inline(never)]
    fn add_odd_key(&mut self, text: &'r [u8], member: Member) {
        let mut parts = text.splitn(2, |&byte| byte == b'.');
        let step = parts.next().unwrap_or_default();
        let odd_key = self.odd_keys.len() as u32;
        self.odd_keys.push(OddKey { step, rest: parts.next(), key_end: member.key_end });
        self.tables.keys.insert(&Leaf::string(step), Member { odd_key, ..member });
    }

    #[inline(always)]
    fn key(&self, member: &Member) -> Leaf<'r> {
        if let Some(odd) = self.odd_keys.get(member.odd_key as usize) {
            return Leaf::string(odd.step);
        }
        let start = self.document.start(member.item) + 1;
        self.plain_string(Span { start, end: member.key_end as usize, plain: true })
    }

    #[inline(always)]
    fn member_count(&self) -> u32 {
        self.tables.keys.members.len() as u32
    }
}
