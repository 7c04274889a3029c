//! Reads the paths of a scanned event, each only when the walk asks for it.
//!
//! A [`Field`] is all that the event has at one path: leaves, and objects that may hold longer
//! paths. Arrays are flattened into it, and each leaf remembers its [`Scope`].

mod keys;
mod scope;

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use shiwake_compiler::{Leaf, Path};
use shiwake_scanner::{Document, EventError, Item, Kind, Span, unescape};

use keys::{KeyTable, OddKey};
pub(crate) use scope::{Scope, ScopeId};

/// Stands for no index.
const NONE: u32 = u32::MAX;
/// Leaves past this many are decoded again for each test, so a huge array needs little memory.
const KEPT_LEAVES: usize = 4096;

/// Names a [`Field`] of the current event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldId(u32);

impl FieldId {
    /// Any path that the event lacks.
    const MISSING: Self = Self(0);
    pub(crate) const ROOT: Self = Self(1);
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// Its leaves' numbers, in the order of their scopes.
    pub(crate) leaves: Range<u32>,
    /// Whether a leaf lies outside all object and array elements, where nothing can rule it out.
    pub(crate) has_free_leaf: bool,
    /// Whether a leaf lies inside one.
    pub(crate) has_scoped_leaf: bool,
    /// Whether the keys of `objects` are in the table.
    is_open: bool,
    /// The decoded leaf, if there is just one.
    only: u32,
    objects: Range<u32>,
    /// Once open, a stretch of the table's members that has all of its own.
    members: Range<u32>,
}

impl Field {
    const EMPTY: Self = Self {
        leaves: 0..0,
        has_free_leaf: false,
        has_scoped_leaf: false,
        is_open: false,
        only: NONE,
        objects: 0..0,
        members: 0..0,
    };
}

/// Where a leaf lies.
#[derive(Clone, Copy, Debug)]
struct Place {
    offset: u32,
    scope: ScopeId,
    /// Its scope's element.
    element: Item,
    decoded: u32,
}

#[derive(Clone, Copy, Debug)]
struct Object {
    item: Item,
    scope: ScopeId,
    /// Set if this is no real object, but the rest of the dotted key of the member `item`.
    dotted_key: u32,
}

/// What a [`Reader`] reuses from event to event.
#[derive(Debug, Default)]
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
    objects: Vec<Object>,
    scopes: Vec<Scope>,
    /// The members that make up the field being read, last first.
    found: Vec<u32>,
}

pub(crate) struct Reader<'r, 'e> {
    document: &'r mut Document<'e>,
    tables: &'r mut Tables,
    arena: &'r Bump,
    decoded: BumpVec<'r, Leaf<'r>>,
    odd_keys: BumpVec<'r, OddKey<'r>>,
    /// The first member of the root whose key is not in the table.
    unopened: Item,
    /// The first thing that went wrong. Reads after it may come up empty.
    pub(crate) error: Option<EventError>,
}

impl<'r, 'e> Reader<'r, 'e> {
    #[inline(always)]
    pub(crate) fn new(document: &'r mut Document<'e>, memory: &'r mut Memory) -> Self {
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
        tables.objects.clear();
        tables.scopes.clear();
        tables.scopes.push(Scope::ROOT);
        tables.fields.clear();
        tables.fields.extend([Field::EMPTY, Field { is_open: true, ..Field::EMPTY }]);
        let mut reader = Self {
            document,
            tables,
            arena,
            decoded: BumpVec::with_capacity_in(USUAL_LEAVES, arena),
            odd_keys: BumpVec::new_in(arena),
            unopened: Item::ROOT.following(),
            error: None,
        };
        reader.open_scanned_root();
        reader
    }

    #[inline(always)]
    pub(crate) fn field(&self, id: FieldId) -> &Field {
        &self.tables.fields[id.0 as usize]
    }

    /// The field of `path`, given that of its parent.
    #[inline]
    pub(crate) fn child(&mut self, parent: FieldId, path: &Path) -> FieldId {
        if !self.open(parent) {
            return FieldId::MISSING;
        }
        loop {
            if let Some(known) = self.find_members(parent, path) {
                return known;
            }
            if !self.tables.found.is_empty() {
                return self.read_found();
            }
            if parent != FieldId::ROOT || !self.open_more_of_root() {
                return FieldId::MISSING;
            }
        }
    }

    /// A field's leaf, if it has just one.
    #[inline(always)]
    pub(crate) fn only_leaf(&self, field: &Field) -> Option<&Leaf<'r>> {
        self.decoded.get(field.only as usize)
    }

    /// A leaf, by its number.
    #[inline(always)]
    pub(crate) fn leaf(&mut self, number: u32) -> Leaf<'r> {
        let Place { offset, decoded, .. } = self.tables.places[number as usize];
        if let Some(&leaf) = self.decoded.get(decoded as usize) {
            return leaf;
        }
        let (leaf, is_in_arena) = self.decode(offset as usize);
        if is_in_arena || self.decoded.len() < KEPT_LEAVES {
            self.tables.places[number as usize].decoded = self.decoded.len() as u32;
            self.decoded.push(leaf);
        }
        leaf
    }

    /// Makes a field of the members in `found`.
    #[inline(always)]
    fn read_found(&mut self) -> FieldId {
        let id = FieldId(self.tables.fields.len() as u32);
        self.tables.keys.remember(self.tables.found[0], id);
        let (first_leaf, first_object) = (self.tables.places.len(), self.tables.objects.len());
        while let Some(member) = self.tables.found.pop() {
            let member = *self.tables.keys.member(member);
            let (item, scope) = (member.item, member.scope);
            if self.odd_keys.get(member.odd_key as usize).is_some_and(OddKey::goes_on) {
                self.tables.objects.push(Object { item, scope, dotted_key: member.odd_key });
                continue;
            }
            let offset = self.document.value_after(member.key_end as usize);
            match self.document.kind(offset) {
                Kind::Object => self.tables.objects.push(Object { item, scope, dotted_key: NONE }),
                Kind::Array => self.flatten(item, scope),
                _ => self.add_leaf(offset, scope),
            }
        }

        let Tables { places, objects, .. } = &mut *self.tables;
        let mut field = Field {
            leaves: first_leaf as u32..places.len() as u32,
            objects: first_object as u32..objects.len() as u32,
            ..Field::EMPTY
        };
        let places = &mut places[first_leaf..];
        if !places.is_sorted_by_key(|place| place.element) {
            places.sort_unstable_by_key(|place| place.element);
        }
        field.has_free_leaf = places.first().is_some_and(|place| place.scope == ScopeId::ROOT);
        field.has_scoped_leaf = places.last().is_some_and(|place| place.scope != ScopeId::ROOT);
        if let [only] = places {
            field.only = self.decoded.len() as u32;
            only.decoded = field.only;
            let offset = only.offset as usize;
            let (leaf, _) = self.decode(offset);
            self.decoded.push(leaf);
        }
        self.tables.fields.push(field);
        id
    }

    /// Adds all that an array holds, at any depth of arrays, to the field being read.
    fn flatten(&mut self, outermost: Item, outer_scope: ScopeId) {
        let mut array = outermost..self.document.skip(outermost);
        let (mut item, mut scope) = (outermost.following(), outer_scope);
        loop {
            while item >= array.end {
                if scope == outer_scope {
                    return;
                }
                let finished = self.scope(scope);
                (array, scope) = (finished.array.clone(), finished.parent);
            }
            let offset = self.document.start(item);
            let kind = self.document.kind(offset);
            if !matches!(kind, Kind::Object | Kind::Array) {
                self.add_leaf(offset, scope);
                item = item.following();
                continue;
            }
            let element = item..self.document.skip(item);
            let inner = self.add_scope(element.clone(), array.clone(), scope);
            if kind == Kind::Object {
                self.tables.objects.push(Object { item, scope: inner, dotted_key: NONE });
                item = element.end;
            } else {
                (item, array, scope) = (item.following(), element, inner);
            }
        }
    }

    #[inline(always)]
    fn add_leaf(&mut self, offset: usize, scope: ScopeId) {
        let element = self.scope(scope).element.start;
        self.tables.places.push(Place { offset: offset as u32, scope, element, decoded: NONE });
    }

    /// The leaf at an offset, and whether its text had to be put in the arena.
    #[inline(always)]
    fn decode(&self, offset: usize) -> (Leaf<'r>, bool) {
        let leaf = match self.document.kind(offset) {
            Kind::String => match self.document.string(offset) {
                span @ Span { plain: true, .. } => self.plain_string(span),
                span => return (Leaf::string(self.unescaped(span)), true),
            },
            Kind::Number => Leaf::number(self.document.bytes().get(offset..).unwrap_or_default()),
            Kind::True => Leaf::TRUE,
            Kind::False => Leaf::FALSE,
            Kind::Null | Kind::Object | Kind::Array => Leaf::NULL,
        };
        (leaf, false)
    }

    #[inline(always)]
    fn plain_string(&self, span: Span) -> Leaf<'r> {
        Leaf::string_with_head(self.document.content(span), self.document.window(span.start))
    }

    #[inline(never)]
    fn unescaped(&self, span: Span) -> &'r [u8] {
        let content = self.document.content(span);
        let text = self.arena.alloc_slice_fill_copy(content.len(), 0);
        let len = unescape(content, text);
        &text[..len]
    }
}
