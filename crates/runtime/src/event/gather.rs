//! Reads a field that arrays, or repeated or dotted keys, have spread over the event.

use fearless_simd::Simd;
use shiwake_compiler::Path;
use shiwake_scanner::{Document, Item, Kind};

use super::keys::{Finder, Member, OddKey};
use super::{Field, FieldId, NONE, Reader, Scope, ScopeId, Tables};

/// Where a leaf lies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) offset: u32,
    pub(super) kind: Kind,
    pub(super) scope: ScopeId,
    /// Its scope's element.
    pub(super) element: Item,
    pub(super) decoded: u32,
}

/// An object of the field being gathered.
#[derive(Clone, Copy, Debug)]
pub(super) struct Object {
    item: Item,
    scope: ScopeId,
    /// Set if this is no real object, but the rest of the odd key of the member `item`.
    dotted_key: u32,
}

impl<S: Simd> Reader<'_, S> {
    /// Makes a field of the member `first`, and the others with the same path.
    #[inline(never)]
    pub(super) fn gather(&mut self, first: u32, path: &Path) -> FieldId {
        vectorized!(self.simd, {
            let first_leaf = self.tables.places.len();
            let Tables { keys, places, scopes, objects, .. } = &mut *self.tables;
            let finder = Finder::new(self.simd, self.document, keys, &self.odd_keys);
            let mut values = Values { document: self.document, places, scopes, objects };
            let mut next = Some(&keys.members[first as usize]);
            while let Some(member) = next {
                values.add(member, path, &self.odd_keys);
                next = finder.after(member, path).map(|(_, member)| member);
            }

            let leaves = first_leaf as u32..self.tables.places.len() as u32;
            let places = &mut self.tables.places[first_leaf..];
            if !places.is_sorted_by_key(|place| place.element) {
                places.sort_unstable_by_key(|place| place.element);
            }
            let has_free_leaf = places.first().is_some_and(|place| place.scope == ScopeId::ROOT);
            let has_scoped_leaf = places.last().is_some_and(|place| place.scope != ScopeId::ROOT);
            let id = self.next_field();
            let members = self.tables.keys.len()..self.open_objects(id);
            self.tables.fields.push(Field { leaves, has_free_leaf, has_scoped_leaf, members });
            id
        })
    }

    /// Puts the keys of the gathered objects in the table, and returns its new length.
    #[inline(always)]
    fn open_objects(&mut self, id: FieldId) -> u32 {
        let mut objects = std::mem::take(&mut self.tables.objects);
        // A chain runs from the newest member back, so this puts it in the order of the text.
        for Object { item, scope, dotted_key } in objects.drain(..).rev() {
            match self.odd_keys.get(dotted_key as usize) {
                Some(&key) => {
                    self.add_odd_key(id, (item, scope), key.rest.unwrap_or_default(), key.end)
                }
                None => self.add_members(id, scope, item.following()..self.document.skip(item)),
            }
        }
        self.tables.objects = objects;
        self.tables.keys.len()
    }
}

/// Where the values of the field being gathered go.
struct Values<'a> {
    document: Document<'a>,
    places: &'a mut Vec<Place>,
    scopes: &'a mut Vec<Scope>,
    objects: &'a mut Vec<Object>,
}

impl Values<'_> {
    #[inline(always)]
    fn add(&mut self, member: &Member, path: &Path, odd_keys: &[OddKey<'_>]) {
        let Member { item, scope, .. } = *member;
        let key_end = match member.key_end(path, odd_keys) {
            Ok(end) => end,
            Err(dotted_key) => return self.objects.push(Object { item, scope, dotted_key }),
        };
        match self.document.value_after(key_end) {
            (_, Kind::Object) => self.objects.push(Object { item, scope, dotted_key: NONE }),
            (_, Kind::Array) => self.flatten(item, scope),
            (offset, kind) => {
                let (offset, element) = (offset as u32, self.scopes[scope.index()].element.start);
                self.places.push(Place { offset, kind, scope, element, decoded: NONE });
            }
        }
    }

    /// Adds all that an array holds, at any depth of arrays.
    #[inline(always)]
    fn flatten(&mut self, outermost: Item, outer_scope: ScopeId) {
        let document = self.document;
        let mut array = outermost..document.skip(outermost);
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
            let offset = document.start(item);
            let kind = document.kind(offset);
            if !matches!(kind, Kind::Object | Kind::Array) {
                self.places.push(Place {
                    offset: offset as u32,
                    kind,
                    scope,
                    element,
                    decoded: NONE,
                });
                item = item.following();
                continue;
            }
            let (inner, end) = (ScopeId::new(self.scopes.len()), document.skip(item));
            self.scopes.push(Scope { element: item..end, array: array.clone(), parent: scope });
            if kind == Kind::Object {
                self.objects.push(Object { item, scope: inner, dotted_key: NONE });
                item = end;
            } else {
                (element, array, scope, item) = (item, item..end, inner, item.following());
            }
        }
    }
}
