//! Writes an event that has given values on given paths.

use shiwake_compiler::{Example, PathId, Patterns};

use crate::quoted;

/// Keys below this depth are written with dots, which mean the same and need no nesting.
pub(crate) const DEEPEST: usize = 32;

#[derive(Clone)]
struct Entry<'a> {
    keys: Vec<&'a str>,
    /// If set, it lies in a second element of an array, which takes the place of so many keys' value.
    apart_at: Option<usize>,
    json: String,
}

/// An event in the making.
#[derive(Clone)]
pub(crate) struct Draft<'a> {
    patterns: &'a Patterns,
    entries: Vec<Entry<'a>>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(patterns: &'a Patterns) -> Self {
        Self { patterns, entries: Vec::new() }
    }

    pub(crate) fn set(&mut self, path: PathId, value: &Example) {
        self.add(path, value, None);
    }

    /// Makes an array of what the first `depth` keys of `path` hold, with `value` in an element of
    /// its own. `depth` is below [`DEEPEST`].
    pub(crate) fn set_apart(&mut self, path: PathId, value: &Example, depth: usize) {
        self.add(path, value, Some(depth));
    }

    fn add(&mut self, path: PathId, value: &Example, apart_at: Option<usize>) {
        let json = match value {
            Example::String(content) => quoted(content),
            Example::Bare(json) => json.clone(),
        };
        self.entries.push(Entry { keys: self.patterns.keys(path), apart_at, json });
    }

    pub(crate) fn finish(self) -> String {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|entry| &entry.keys);
        object(&entries, 0)
    }
}

/// The entries share their first `depth` keys, and all have more.
fn object(entries: &[&Entry<'_>], depth: usize) -> String {
    let members: Vec<_> = if depth == DEEPEST {
        let dotted = |entry: &Entry<'_>| quoted(&entry.keys[depth..].join("."));
        entries.iter().map(|entry| dotted(entry) + ":" + &entry.json).collect()
    } else {
        let groups = entries.chunk_by(|a, b| a.keys[depth] == b.keys[depth]);
        groups.map(|group| quoted(group[0].keys[depth]) + ":" + &value(group, depth + 1)).collect()
    };
    ["{", &members.join(","), "}"].concat()
}

/// An array is how one path holds a leaf and an object, or several of either.
fn value(entries: &[&Entry<'_>], depth: usize) -> String {
    let (leaves, deeper) =
        entries.split_at(entries.partition_point(|entry| entry.keys.len() == depth));
    let (apart, together): (Vec<_>, Vec<_>) =
        deeper.iter().partition(|entry| entry.apart_at == Some(depth));
    let objects = [together, apart].into_iter().filter(|entries| !entries.is_empty());
    let leaves = leaves.iter().map(|leaf| leaf.json.clone());
    let elements: Vec<_> = leaves.chain(objects.map(|entries| object(&entries, depth))).collect();
    match <[String; 1]>::try_from(elements) {
        Ok([only]) => only,
        Err(elements) => format!("[{}]", elements.join(",")),
    }
}
