//! Reads the paths of a scanned event, each only when the walk asks for it.
//!
//! A [`Field`] is all that the event has at one path: leaves, and objects that may hold longer
//! paths. Arrays are flattened into it, and each leaf remembers its [`Scope`].

mod keys;
mod scope;

use std::ops::Range;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;
use fearless_simd::{Level, Simd};
use shiwake_compiler::{Leaf, Path};
use shiwake_scanner::{Document, EventError, Item, Kind, Span, View, unescape};

use keys::{KeyTable, Member, OddKey};
pub(crate) use scope::{Scope, ScopeId};

/// Stands for no index.
const NONE: u32 = u32::MAX;

/// Names a [`Field`] of the current event. Most are one leaf outside all arrays; the id of such a
/// *lone* leaf is its place among the decoded ones, and it has no record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// Whether the keys of `objects` are in the table.
    is_open: bool,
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
        objects: 0..0,
        members: 0..0,
    };
    const LONE: Self = Self { has_free_leaf: true, ..Self::EMPTY };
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

impl Place {
    #[inline(always)]
    fn new(offset: usize, scope: ScopeId, element: Item) -> Self {
        Self { offset: offset as u32, scope, element, decoded: NONE }
    }
}

#[derive(Clone, Copy, Debug)]
struct Object {
    item: Item,
    scope: ScopeId,
    /// Set if this is no real object, but the rest of the dotted key of the member `item`.
    dotted_key: u32,
}

impl Object {
    #[inline(always)]
    fn real(item: Item, scope: ScopeId) -> Self {
        Self { item, scope, dotted_key: NONE }
    }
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
    pub(crate) level: Level,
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
    pub(crate) fn new(
        document: &'r mut Document<'e>,
        memory: &'r mut Memory,
        level: Level,
    ) -> Self {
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
            level,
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
        self.tables.fields.get((id.0 ^ FieldId::FIRST_RECORD) as usize).unwrap_or(&Field::LONE)
    }

    #[inline(always)]
    fn field_mut(&mut self, id: FieldId) -> &mut Field {
        &mut self.tables.fields[(id.0 ^ FieldId::FIRST_RECORD) as usize]
    }

    /// The leaf that a field is, if it is a lone one.
    #[inline(always)]
    pub(crate) fn lone_leaf(&self, id: FieldId) -> Option<&Leaf<'r>> {
        self.decoded.get(id.0 as usize)
    }

    /// The field of `path`, given that of its parent.
    #[inline(always)]
    pub(crate) fn child<S: Simd>(&mut self, simd: S, parent: FieldId, path: &Path) -> FieldId {
        if !self.open(parent) {
            return FieldId::MISSING;
        }
        let last = loop {
            match self.find_member(parent, path) {
                Some(last) => break last,
                None if parent == FieldId::ROOT && self.open_more_of_root() => {}
                None => return FieldId::MISSING,
            }
        };
        let member = self.tables.keys.members[last as usize];
        if member.field != FieldId::MISSING {
            return member.field;
        }
        let (offset, kind) = self.document.view().value_after(member.key_end as usize);
        let is_simple = (member.odd_key == NONE) & (member.scope == ScopeId::ROOT)
            && self.find_earlier(&member, path).is_none();
        let id = match kind {
            Kind::Object if is_simple => {
                let first = self.tables.objects.len() as u32;
                self.tables.objects.push(Object::real(member.item, ScopeId::ROOT));
                self.add_field(Field { objects: first..first + 1, ..Field::EMPTY })
            }
            _ if is_simple && kind != Kind::Array => {
                let (leaf, _) = self.decode(simd, offset, kind);
                self.decoded.push(leaf);
                FieldId(self.decoded.len() as u32 - 1)
            }
            _ => self.gather(last, path),
        };
        self.tables.keys.members[last as usize].field = id;
        id
    }

    /// A leaf of a field that is not a lone one, by its number.
    #[inline(always)]
    pub(crate) fn leaf<S: Simd>(&mut self, simd: S, number: u32) -> Leaf<'r> {
        let Place { offset, decoded, .. } = self.tables.places[number as usize];
        if let Some(&leaf) = self.decoded.get(decoded as usize) {
            return leaf;
        }
        let offset = offset as usize;
        let (leaf, is_costly) = self.decode(simd, offset, self.document.view().kind(offset));
        if is_costly {
            self.tables.places[number as usize].decoded = self.decoded.len() as u32;
            self.decoded.push(leaf);
        }
        leaf
    }

    /// Makes a field of the member `last`, and the earlier ones with the same path.
    #[inline(never)]
    fn gather(&mut self, last: u32, path: &Path) -> FieldId {
        let mut found = Some(last);
        while let Some(index) = found {
            self.tables.found.push(index);
            found = self.find_earlier(&self.tables.keys.members[index as usize], path);
        }
        let (first_leaf, first_object) = (self.tables.places.len(), self.tables.objects.len());
        while let Some(index) = self.tables.found.pop() {
            let Member { item, scope, key_end, odd_key, .. } =
                self.tables.keys.members[index as usize];
            if self.odd_keys.get(odd_key as usize).is_some_and(|key| key.rest.is_some()) {
                self.tables.objects.push(Object { item, scope, dotted_key: odd_key });
                continue;
            }
            match self.document.view().value_after(key_end as usize) {
                (_, Kind::Object) => self.tables.objects.push(Object::real(item, scope)),
                (_, Kind::Array) => self.tables.flatten(self.document.view(), item, scope),
                (offset, _) => {
                    let element = self.scope(scope).element.start;
                    self.tables.places.push(Place::new(offset, scope, element));
                }
            }
        }

        let Tables { places, objects, .. } = &mut *self.tables;
        let leaves = first_leaf as u32..places.len() as u32;
        let places = &mut places[first_leaf..];
        if !places.is_sorted_by_key(|place| place.element) {
            places.sort_unstable_by_key(|place| place.element);
        }
        let field = Field {
            leaves,
            has_free_leaf: places.first().is_some_and(|place| place.scope == ScopeId::ROOT),
            has_scoped_leaf: places.last().is_some_and(|place| place.scope != ScopeId::ROOT),
            objects: first_object as u32..objects.len() as u32,
            ..Field::EMPTY
        };
        self.add_field(field)
    }

    #[inline(always)]
    fn add_field(&mut self, field: Field) -> FieldId {
        self.tables.fields.push(field);
        FieldId(FieldId::FIRST_RECORD + self.tables.fields.len() as u32 - 1)
    }

    /// The leaf at an offset, and whether it would be costly to decode again.
    #[inline(always)]
    fn decode<S: Simd>(&self, simd: S, offset: usize, kind: Kind) -> (Leaf<'r>, bool) {
        let (view, text) = (self.document.view(), self.document.bytes());
        if kind == Kind::String {
            let (span, window) = view.string(simd, offset);
            if !span.plain {
                return (Leaf::string(self.unescaped(span)), true);
            }
            let head = window.first_chunk().expect("the window is longer");
            return (
                Leaf::string_with_head(span.of(text), head),
                span.end - span.start >= window.len(),
            );
        }
        let leaf = match kind {
            Kind::Number => Leaf::number_with_head(
                simd,
                text.get(offset..).unwrap_or_default(),
                view.window(offset),
            ),
            Kind::True => Leaf::TRUE,
            Kind::False => Leaf::FALSE,
            _ => Leaf::NULL,
        };
        (leaf, false)
    }

    #[inline(never)]
    fn unescaped(&self, span: Span) -> &'r [u8] {
        let content = span.of(self.document.bytes());
        let text = self.arena.alloc_slice_fill_copy(content.len(), 0);
        let len = unescape(content, text);
        &text[..len]
    }
}

impl Tables {
    /// Adds all that an array holds, at any depth of arrays, to the field being read.
    #[inline(never)]
    fn flatten(&mut self, view: View<'_>, outermost: Item, outer_scope: ScopeId) {
        let mut array = outermost..view.skip(outermost);
        let (mut item, mut scope) = (outermost.following(), outer_scope);
        let mut element = self.scopes[scope.index()].element.start;
        loop {
            while item >= array.end {
                if scope == outer_scope {
                    return;
                }
                let finished = &self.scopes[scope.index()];
                (array, scope) = (finished.array.clone(), finished.parent);
                element = self.scopes[scope.index()].element.start;
            }
            let offset = view.start(item);
            let kind = view.kind(offset);
            if !matches!(kind, Kind::Object | Kind::Array) {
                self.places.push(Place::new(offset, scope, element));
                item = item.following();
                continue;
            }
            let (inner, end) = (ScopeId::new(self.scopes.len()), view.skip(item));
            self.scopes.push(Scope { element: item..end, array: array.clone(), parent: scope });
            if kind == Kind::Object {
                self.objects.push(Object::real(item, inner));
                item = end;
            } else {
                (element, array, scope, item) = (item, item..end, inner, item.following());
            }
        }
    }
}
