//! Finds members by their keys.
//!
//! Reading a field hashes the keys of its objects into one small table. Hashing the event's keys,
//! rather than looking each up among the rules' paths, touches no memory that grows with the rules,
//! and serves all layers of a live rule set at once.

use std::ops::Range;

use fearless_simd::prelude::*;
use shiwake_compiler::{Path, hash_key, hash_short_key};
use shiwake_scanner::{Document, Item};

use super::{FieldId, Reader, ScopeId};

const BUCKETS: usize = 1024;
/// Offsets are lower.
const FIRST_ODD_KEY: u32 = 1 << 31;

/// A member of an object that has been read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    /// What its bucket held before it.
    next: u32,
    /// Its key's hash plus its parent's id. So a member with the right key has the right parent.
    hash: u32,
    pub(super) item: Item,
    /// The offset of its key's content, or [`FIRST_ODD_KEY`] plus the index of an odd key.
    key: u32,
    pub(super) scope: ScopeId,
    /// The field that it is part of, once read. Only the first member of a chain is told.
    pub(super) field: FieldId,
}

impl Member {
    #[inline(always)]
    fn new(item: Item, key: u32, scope: ScopeId) -> Self {
        Self { next: 0, hash: 0, item, key, scope, field: FieldId::MISSING }
    }

    /// The offset of its key's closing quote; or, if the key goes on after a dot, which odd key it is.
    #[inline(always)]
    pub(super) fn key_end(&self, path: &Path, odd_keys: &[OddKey<'_>]) -> Result<usize, u32> {
        let Some(odd) = self.odd_key() else { return Ok(self.key as usize + path.key.len()) };
        std::hint::cold_path();
        let OddKey { rest, end, .. } = odd_keys[odd as usize];
        if rest.is_some() { Err(odd) } else { Ok(end) }
    }

    #[inline(always)]
    fn odd_key(&self) -> Option<u32> {
        self.key.checked_sub(FIRST_ODD_KEY)
    }
}

/// A step of a key that is long, or has escapes or dots.
#[derive(Clone, Copy, Debug)]
pub(super) struct OddKey<'r> {
    step: &'r [u8],
    /// What follows the dot after it.
    pub(super) rest: Option<&'r [u8]>,
    /// The offset of the whole key's closing quote.
    pub(super) end: usize,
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

    #[inline(always)]
    pub(super) fn len(&self) -> u32 {
        self.len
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

/// Looks up members, with values that a loop can keep in registers.
pub(super) struct Finder<'t, S> {
    simd: S,
    document: Document<'t>,
    buckets: &'t [u32; BUCKETS],
    base: u32,
    members: &'t [Member],
    odd_keys: &'t [OddKey<'t>],
}

impl<'t, S: Simd> Finder<'t, S> {
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        document: Document<'t>,
        table: &'t KeyTable,
        odd_keys: &'t [OddKey<'t>],
    ) -> Self {
        let KeyTable { buckets, base, members, .. } = table;
        Self { simd, document, buckets, base: *base, members, odd_keys }
    }

    /// The first member of the chain that has `path`, and its index.
    #[inline(always)]
    pub(super) fn first(&self, parent: FieldId, path: &Path) -> Option<(u32, &'t Member)> {
        let hash = path.hash.wrapping_add(parent.0);
        self.follow(self.buckets[hash as usize % BUCKETS], hash, path)
    }

    /// The next member that has the same path, and its index.
    #[inline(always)]
    pub(super) fn after(&self, member: &Member, path: &Path) -> Option<(u32, &'t Member)> {
        self.follow(member.next, member.hash, path)
    }

    #[inline(always)]
    fn follow(&self, mut link: u32, hash: u32, path: &Path) -> Option<(u32, &'t Member)> {
        loop {
            // A link from an earlier event wraps round to a huge index.
            let index = link.wrapping_sub(self.base);
            let member = self.members.get(index as usize)?;
            if member.hash == hash && self.has_key(member, path) {
                return Some((index, member));
            }
            link = member.next;
        }
    }

    #[inline(always)]
    fn has_key(&self, member: &Member, path: &Path) -> bool {
        match member.odd_key() {
            None => path.key_starts(self.simd, self.document.window(member.key as usize)),
            Some(odd) => {
                std::hint::cold_path();
                *self.odd_keys[odd as usize].step == *path.key
            }
        }
    }
}

impl<'r, S: Simd> Reader<'r, S> {
    /// The hashes of the keys under a field. A dotted key counts up to its first dot.
    pub(crate) fn key_hashes(&mut self, field: FieldId) -> impl Iterator<Item = u32> {
        self.note_gap(field);
        let members = self.field(field).members.clone();
        let members = &self.tables.keys.members[members.start as usize..members.end as usize];
        members.iter().map(move |member| member.hash.wrapping_sub(field.0))
    }

    /// Adds the member that starts `items`, and its siblings there.
    #[inline(always)]
    pub(super) fn add_members(&mut self, parent: FieldId, scope: ScopeId, items: Range<Item>) {
        let (mut item, simd, document) = (items.start, self.simd, self.document);
        loop {
            // This inner loop makes no call, so nothing need be saved around one.
            self.tables.keys.insert(
                #[inline(always)]
                |table| {
                    while item < items.end
                        && let Some((key, window)) = document.short_key(simd, item)
                        && let hash =
                            hash_short_key(window, key.end - key.start).wrapping_add(parent.0)
                        && let next = document.skip(item)
                        && table.push(hash, Member::new(item, key.start as u32, scope))
                    {
                        item = next;
                    }
                },
            );
            if item >= items.end {
                return;
            }
            self.add_odd_member(parent, item, scope);
            item = document.skip(item);
        }
    }

    #[cold]
    fn add_odd_member(&mut self, parent: FieldId, item: Item, scope: ScopeId) {
        vectorized!(self.simd, {
            let Some((key, len @ 1.., end)) = self.document.unescape_short_key(self.simd, item)
            else {
                let span = self.document.key(self.simd, item);
                return self.add_odd_key(parent, (item, scope), self.unescaped(span).0, span.end);
            };
            let window: &[u8; 32] = self.arena.alloc(key.into());
            let step = &window[..len];
            if (key.simd_eq(b'.').to_bitmask().trailing_zeros() as usize) < len {
                return self.add_odd_key(parent, (item, scope), step, end);
            }
            let hash = hash_short_key(window, len).wrapping_add(parent.0);
            self.add_step(hash, (item, scope), OddKey { step, rest: None, end });
        });
    }

    #[inline(never)]
    pub(super) fn add_odd_key(
        &mut self,
        parent: FieldId,
        (item, scope): (Item, ScopeId),
        key: &'r [u8],
        end: usize,
    ) {
        let (step, rest) = match memchr::memchr(b'.', key) {
            Some(dot) => (&key[..dot], Some(&key[dot + 1..])),
            None => (key, None),
        };
        self.add_step(
            hash_key(step).wrapping_add(parent.0),
            (item, scope),
            OddKey { step, rest, end },
        );
    }

    #[inline(always)]
    fn add_step(&mut self, hash: u32, (item, scope): (Item, ScopeId), key: OddKey<'r>) {
        let member = Member::new(item, FIRST_ODD_KEY + self.odd_keys.len() as u32, scope);
        self.odd_keys.push(key);
        self.tables.keys.insert(|table| table.push(hash, member));
    }
}
