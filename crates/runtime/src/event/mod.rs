//! Reads the paths of a scanned event, each only when the walk asks for it.
//!
//! A [`Field`] is all that the event has at one path: leaves, and objects that may hold longer
//! paths. Arrays are flattened into it, and each leaf remembers its [`Scope`].

mod gather;
mod keys;
mod scope;

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use fearless_simd::Simd;
use shiwake_compiler::{Leaf, Path};
use shiwake_scanner::{Document, Item, Kind, Span};

use gather::{Object, Place};
use keys::{Finder, KeyTable, OddKey};
pub(crate) use scope::{Scope, ScopeId};

/// Stands for no index.
const NONE: u32 = u32::MAX;

/// Names a [`Field`] of the current event. Most are one leaf outside all arrays; the id of such a
/// *lone* leaf is its place among the decoded ones, and it has no record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FieldId(u32);

impl FieldId {
    const FIRST_RECORD: u32 = 1 << 31;
    /// Any path that the event lacks.
    const MISSING: Self = Self(Self::FIRST_RECORD);
    pub(crate) const ROOT: Self = Self(Self::FIRST_RECORD + 1);
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// Its leaves' numbers, in the order of their scopes.
    pub(crate) leaves: Range<u32>,
    /// Whether a leaf lies outside all object and array elements, where nothing can rule it out.
    pub(crate) has_free_leaf: bool,
    /// Whether a leaf lies inside one.
    pub(crate) has_scoped_leaf: bool,
    /// The members of its objects, in the table of keys.
    members: Range<u32>,
}

impl Field {
    const EMPTY: Self =
        Self { leaves: 0..0, has_free_leaf: false, has_scoped_leaf: false, members: 0..0 };
    const LONE: Self = Self { has_free_leaf: true, ..Self::EMPTY };
}

/// What a [`Reader`] reuses from event to event.
#[derive(Debug)]
pub(crate) struct Memory {
    tables: Tables,
    /// For what borrows from the event, and for unescaped text.
    arena: Bump,
}

#[derive(Debug, Default)]
struct Tables {
    keys: KeyTable,
    fields: Vec<Field>,
    places: Vec<Place>,
    scopes: Vec<Scope>,
    /// Those of the field being gathered.
    objects: Vec<Object>,
}

pub(crate) struct Reader<'r, S> {
    pub(crate) simd: S,
    document: Document<'r>,
    tables: &'r mut Tables,
    arena: &'r Bump,
    decoded: BumpVec<'r, Leaf<'r>>,
    odd_keys: BumpVec<'r, OddKey<'r>>,
    /// Whether a read may have needed a part of the event that was not scanned.
    pub(crate) needs_rest: bool,
}

impl<'r, S: Simd> Reader<'r, S> {
    #[inline(always)]
    pub(crate) fn new(simd: S, document: Document<'r>, memory: &'r mut Memory) -> Self {
        const USUAL_LEAVES: usize = 64;
        let Memory { tables, arena } = memory;
        // A reset keeps only the last chunk, which may be too small for the same event again.
        let capacity = arena.allocated_bytes();
        arena.reset();
        if arena.allocated_bytes() < capacity {
            *arena = Bump::with_capacity(capacity);
        }
        tables.keys.clear();
        tables.places.clear();
        tables.scopes.truncate(1);
        tables.fields.truncate(1);
        let decoded = BumpVec::with_capacity_in(USUAL_LEAVES, arena);
        let odd_keys = BumpVec::new_in(arena);
        Self { simd, document, tables, arena, decoded, odd_keys, needs_rest: false }
    }

    /// Makes [`FieldId::ROOT`]. It must be the first read.
    #[inline(always)]
    pub(crate) fn read_root(&mut self) {
        self.read_object(Item::ROOT, self.document.end());
    }

    #[inline(always)]
    pub(crate) fn field(&self, id: FieldId) -> &Field {
        self.tables.fields.get((id.0 ^ FieldId::FIRST_RECORD) as usize).unwrap_or(&Field::LONE)
    }

    /// The leaf that a field is, if it is a lone one.
    #[inline(always)]
    pub(crate) fn lone_leaf(&self, id: FieldId) -> Option<&Leaf<'r>> {
        self.decoded.get(id.0 as usize)
    }

    /// The field of `path`, given that of its parent.
    #[inline(always)]
    pub(crate) fn child(&mut self, parent: FieldId, path: &Path) -> FieldId {
        let finder = Finder::new(self.simd, self.document, &self.tables.keys, &self.odd_keys);
        let Some((index, &member)) = finder.first(parent, path) else {
            self.note_gap(parent);
            return FieldId::MISSING;
        };
        if member.field != FieldId::MISSING {
            return member.field;
        }
        let is_single = member.scope == ScopeId::ROOT && finder.after(&member, path).is_none();
        let key_end = member.key_end(path, &self.odd_keys).ok().filter(|_| is_single);
        let value = key_end.map(|end| self.document.value_after(end));
        let id = match value {
            None | Some((_, Kind::Array)) => self.gather(index, path),
            Some((_, Kind::Object)) => {
                self.read_object(member.item, self.document.skip(member.item))
            }
            Some((offset, kind)) => {
                let (leaf, _) = self.decode(offset, kind);
                self.decoded.push(leaf);
                FieldId(self.decoded.len() as u32 - 1)
            }
        };
        self.tables.keys.members[index as usize].field = id;
        id
    }

    /// The first of `leaves` for which `visit` returns true.
    #[inline(always)]
    pub(crate) fn find_leaf(
        &mut self,
        mut leaves: Range<u32>,
        mut visit: impl FnMut(u32, &Leaf<'r>) -> bool,
    ) -> Option<u32> {
        let (simd, document) = (self.simd, self.document);
        loop {
            // Each usual kind of leaf gets its own copy of `visit`, which knows the kind.
            for place in self.tables.places.get(leaves.start as usize..leaves.end as usize)? {
                let (number, offset) = (leaves.start, place.offset as usize);
                let is_found = if place.kind == Kind::Number
                    && let Some(leaf) = Leaf::short_number(simd, document.window(offset))
                {
                    visit(number, &leaf)
                } else if place.kind == Kind::String
                    && let Some((content, window)) = document.short_string(simd, offset)
                {
                    visit(number, &Leaf::string_with_head(content, head(window)))
                } else {
                    break;
                };
                if is_found {
                    return Some(number);
                }
                leaves.start += 1;
            }
            let number = leaves.next()?;
            if visit(number, &self.leaf(number)) {
                return Some(number);
            }
        }
    }

    /// A leaf of a field that is not a lone one, by its number.
    #[inline(never)]
    pub(crate) fn leaf(&mut self, number: u32) -> Leaf<'r> {
        let Place { offset, kind, decoded, .. } = self.tables.places[number as usize];
        if let Some(&leaf) = self.decoded.get(decoded as usize) {
            return leaf;
        }
        let reader = &*self;
        let (leaf, is_costly) = vectorized!(reader.simd, reader.decode(offset as usize, kind));
        if is_costly {
            self.tables.places[number as usize].decoded = self.decoded.len() as u32;
            self.decoded.push(leaf);
        }
        leaf
    }

    /// Notes that the answer rests on what `field` does not have.
    #[inline(always)]
    fn note_gap(&mut self, field: FieldId) {
        self.needs_rest |= (field == FieldId::ROOT) & !self.document.is_whole();
    }

    /// Makes a field of one object that lies outside all arrays.
    #[inline(never)]
    fn read_object(&mut self, object: Item, end: Item) -> FieldId {
        vectorized!(self.simd, {
            let (id, first) = (self.next_field(), self.tables.keys.len());
            self.add_members(id, ScopeId::ROOT, object.following()..end);
            self.tables
                .fields
                .push(Field { members: first..self.tables.keys.len(), ..Field::EMPTY });
            id
        })
    }

    #[inline(always)]
    fn next_field(&self) -> FieldId {
        FieldId(FieldId::FIRST_RECORD + self.tables.fields.len() as u32)
    }

    /// The leaf at an offset, and whether it would be costly to decode again.
    #[inline(always)]
    fn decode(&self, offset: usize, kind: Kind) -> (Leaf<'r>, bool) {
        let text = self.document.bytes();
        if kind == Kind::String {
            return match self.document.short_string(self.simd, offset) {
                Some((content, window)) => (Leaf::string_with_head(content, head(window)), false),
                None => (self.odd_string(offset), true),
            };
        }
        if kind == Kind::Number {
            return match Leaf::short_number(self.simd, self.document.window(offset)) {
                Some(leaf) => (leaf, false),
                None => (Leaf::number(text.get(offset..).unwrap_or_default()), true),
            };
        }
        let literal = match kind {
            Kind::True => Leaf::TRUE,
            Kind::False => Leaf::FALSE,
            _ => Leaf::NULL,
        };
        (literal, false)
    }

    /// A string that is long or has escapes.
    #[inline(never)]
    fn odd_string(&self, offset: usize) -> Leaf<'r> {
        let span = vectorized!(self.simd, self.document.string(self.simd, offset));
        let (content, padded) = match span.plain {
            true => (span.of(self.document.bytes()), &self.document.window::<32>(span.start)[..]),
            false => self.unescaped(span),
        };
        Leaf::string_with_head(content, head(padded))
    }

    /// A string's content in the arena; and the same, with at least 32 more bytes.
    #[inline(never)]
    fn unescaped(&self, span: Span) -> (&'r [u8], &'r [u8]) {
        vectorized!(self.simd, {
            let room = self.arena.alloc_slice_fill_copy(span.room() + 32, 0);
            let len = self.document.unescape(self.simd, span, room);
            (&room[..len], &room[..])
        })
    }
}

#[inline(always)]
fn head<const N: usize>(padded: &[u8]) -> &[u8; N] {
    padded.first_chunk().expect("the text is padded")
}

impl Default for Memory {
    fn default() -> Self {
        let tables =
            Tables { fields: vec![Field::EMPTY], scopes: vec![Scope::ROOT], ..Tables::default() };
        Self { tables, arena: Bump::new() }
    }
}
