//! All that an event has, by path.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use shiwake_compiler::Leaf;
use shiwake_runtime::{Kind, Value};

use crate::{quoted, raw_json};

/// A string, number, boolean or null of the event.
pub(super) struct Found<'e> {
    json: &'e [u8],
    /// Its content, if it is a string.
    pub(super) text: Option<Cow<'e, str>>,
    /// Whether it lies in an object or array that is an element of an array.
    pub(super) is_in_element: bool,
}

impl Found<'_> {
    pub(super) fn leaf(&self) -> Leaf<'_> {
        self.text
            .as_ref()
            .map_or_else(|| Leaf::bare(self.json), |text| Leaf::string(text.as_bytes()))
    }

    pub(super) fn json(&self) -> &[u8] {
        self.json
    }

    /// Its JSON. A long one becomes a string of its start.
    pub(super) fn shown(&self) -> Box<RawValue> {
        const LONGEST: usize = 256;
        let text = self.text.clone().unwrap_or_else(|| String::from_utf8_lossy(self.json));
        match &text[..text.floor_char_boundary(LONGEST)] {
            start if start == text => raw_json(self.json),
            start => raw_json(quoted(&format!("{start}…")).as_bytes()),
        }
    }
}

/// What the event has at one path.
#[derive(Default)]
pub(super) struct Field<'e> {
    parent: usize,
    pub(super) key: String,
    pub(super) children: Vec<usize>,
    pub(super) leaves: Vec<Found<'e>>,
    pub(super) has_object: bool,
    /// Whether a leaf is a string that holds a JSON object or array.
    pub(super) has_json_text: bool,
}

/// A trie of fields, named by their positions. The root comes first.
pub(super) struct Fields<'e> {
    all: Vec<Field<'e>>,
    by_key: HashMap<String, HashMap<usize, usize>>,
}

impl<'e> Fields<'e> {
    pub(super) const ROOT: usize = 0;

    pub(super) fn new(root: Value<'e>) -> Self {
        let mut fields = Self { all: vec![Field::default()], by_key: HashMap::new() };
        // The next value to visit is last, so that leaves keep the order of the text.
        let mut pending = vec![(root, Self::ROOT, false)];
        while let Some((value, at, is_in_element)) = pending.pop() {
            let visited = pending.len();
            match value.kind() {
                Kind::Object => {
                    fields.all[at].has_object = true;
                    pending.extend(value.members().map(|(key, member)| {
                        let field = key.split('.').fold(at, |parent, key| fields.add(parent, key));
                        (member, field, is_in_element)
                    }));
                }
                Kind::Array => pending.extend(value.elements().map(|element| {
                    let binds = matches!(element.kind(), Kind::Object | Kind::Array);
                    (element, at, is_in_element || binds)
                })),
                _ => {
                    let (field, text) = (&mut fields.all[at], value.as_str());
                    field.has_json_text |= text.as_deref().is_some_and(is_json_container);
                    field.leaves.push(Found { json: value.raw(), text, is_in_element });
                }
            }
            pending[visited..].reverse();
        }
        fields
    }

    fn add(&mut self, parent: usize, key: &str) -> usize {
        *self.by_key.entry_ref(key).or_default().entry(parent).or_insert_with(|| {
            let id = self.all.len();
            self.all.push(Field { parent, key: key.into(), ..Field::default() });
            self.all[parent].children.push(id);
            id
        })
    }

    pub(super) fn get(&self, id: usize) -> &Field<'e> {
        &self.all[id]
    }

    pub(super) fn child(&self, parent: usize, key: &str) -> Option<usize> {
        self.by_key.get(key)?.get(&parent).copied()
    }

    /// The field that some keys lead to from `start`.
    pub(super) fn find(&self, start: usize, keys: &[&str]) -> Option<usize> {
        keys.iter().try_fold(start, |parent, key| self.child(parent, key))
    }

    /// The fields with a last key, in any order.
    pub(super) fn named(&self, key: &str) -> impl Iterator<Item = usize> {
        self.by_key.get(key).into_iter().flat_map(HashMap::values).copied()
    }

    pub(super) fn path(&self, id: usize) -> String {
        let ids = std::iter::successors(Some(id), |&id| Some(self.all[id].parent));
        let mut keys: Vec<_> =
            ids.take_while(|&id| id != Self::ROOT).map(|id| &*self.all[id].key).collect();
        keys.reverse();
        keys.join(".")
    }
}

fn is_json_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}
