//! Reads a field that arrays, or repeated or dotted keys, have spread over the event.

use fearless_simd::Simd;
use shiwake_compiler::Path;
use shiwake_scanner::{Item, Kind};

use super::keys::Member;
use super::{Field, FieldId, NONE, Reader, Scope, ScopeId};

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
    /// Makes a field of the member `last`, and the earlier ones with the same path.
    #[inline(never)]
    pub(super) fn gather(&mut self, last: u32, path: &Path) -> FieldId {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let first_leaf = self.tables.places.len();
                let mut found = std::mem::take(&mut self.tables.found);
                let mut next = Some((last, &self.tables.keys.members[last as usize]));
                while let Some((index, member)) = next {
                    found.push(index);
                    next = self.find_earlier(member, path);
                }
                while let Some(index) = found.pop() {
                    self.add_value(self.tables.keys.members[index as usize], path);
                }
                self.tables.found = found;

                let leaves = first_leaf as u32..self.tables.places.len() as u32;
                let places = &mut self.tables.places[first_leaf..];
                if !places.is_sorted_by_key(|place| place.element) {
                    places.sort_unstable_by_key(|place| place.element);
                }
                let has_free_leaf =
                    places.first().is_some_and(|place| place.scope == ScopeId::ROOT);
                let has_scoped_leaf =
                    places.last().is_some_and(|place| place.scope != ScopeId::ROOT);
                let id = self.next_field();
                let members = self.tables.keys.len()..self.open_objects(id);
                self.tables.fields.push(Field { leaves, has_free_leaf, has_scoped_leaf, members });
                id
            },
        )
    }

    #[inline(always)]
    fn add_value(&mut self, member: Member, path: &Path) {
        let Member { item, scope, .. } = member;
        let key_end = match member.odd_key() {
            None => member.key as usize + path.key.len(),
            Some(odd) if self.odd_keys[odd as usize].rest.is_some() => {
                return self.tables.objects.push(Object { item, scope, dotted_key: odd });
            }
            Some(odd) => self.odd_keys[odd as usize].end,
        };
        match self.document.value_after(key_end) {
            (_, Kind::Object) => self.tables.objects.push(Object { item, scope, dotted_key: NONE }),
            (_, Kind::Array) => self.flatten(item, scope),
            (offset, kind) => {
                let (offset, element) = (offset as u32, self.scope(scope).element.start);
                self.tables.places.push(Place { offset, kind, scope, element, decoded: NONE });
            }
        }
    }

    /// Adds all that an array holds, at any depth of arrays.
    #[inline(always)]
    fn flatten(&mut self, outermost: Item, outer_scope: ScopeId) {
        let (document, tables) = (self.document, &mut *self.tables);
        let mut array = outermost..document.skip(outermost);
        let (mut item, mut scope) = (outermost.following(), outer_scope);
        let mut element = tables.scopes[scope.index()].element.start;
        loop {
            while item >= array.end {
                if scope == outer_scope {
                    return;
                }
                let finished = &tables.scopes[scope.index()];
                (array, scope) = (finished.array.clone(), finished.parent);
                element = tables.scopes[scope.index()].element.start;
            }
            let offset = document.start(item);
            let kind = document.kind(offset);
            if !matches!(kind, Kind::Object | Kind::Array) {
                tables.places.push(Place {
                    offset: offset as u32,
                    kind,
                    scope,
                    element,
                    decoded: NONE,
                });
                item = item.following();
                continue;
            }
            let (inner, end) = (ScopeId::new(tables.scopes.len()), document.skip(item));
            tables.scopes.push(Scope { element: item..end, array: array.clone(), parent: scope });
            if kind == Kind::Object {
                tables.objects.push(Object { item, scope: inner, dotted_key: NONE });
                item = end;
            } else {
                (element, array, scope, item) = (item, item..end, inner, item.following());
            }
        }
    }

    /// Puts the keys of the gathered objects in the table, and returns its new length.
    #[inline(always)]
    fn open_objects(&mut self, id: FieldId) -> u32 {
        let mut objects = std::mem::take(&mut self.tables.objects);
        for Object { item, scope, dotted_key } in objects.drain(..) {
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
