//! Patterns drawn from the leaves of model events.

use fastrand::Rng;

use super::{Operator, family::Shape, object, one_in, pick, several};
use crate::{
    Json,
    event::{Node, Path},
};

type Leaf = (Path, Json);
type Member = (String, Json);

pub(super) struct Source<'a> {
    shape: &'a Shape,
    /// The leaves of each model, in the order of its text. None is empty.
    models: Vec<Vec<Leaf>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(models: &[Json], shape: &'a Shape) -> Self {
        let mut models: Vec<Vec<Leaf>> = models.iter().map(leaves).collect();
        for leaves in models.iter_mut().filter(|leaves| leaves.is_empty()) {
            leaves.push((Path::default().join(&shape.keys[0]), Json::Null));
        }
        Self { shape, models }
    }

    pub(super) fn pattern(&self, rng: &mut Rng) -> Json {
        let mut leaves = pick(rng, &self.models).as_slice();
        // Neighbouring leaves tend to share an array element, or to just miss sharing one.
        if rng.bool() {
            leaves = &leaves[rng.usize(..leaves.len())..];
            leaves = &leaves[..leaves.len().min(5)];
        }
        self.conjunction(rng, leaves, self.shape.conditions, 2)
    }

    fn conjunction(&self, rng: &mut Rng, leaves: &[Leaf], most: usize, or_depth: usize) -> Json {
        let mut members = Vec::new();
        let mut unused = leaves.to_vec();
        for _ in 0..rng.usize(1..=most) {
            if unused.is_empty() {
                break;
            }
            let member = if or_depth > 0 && one_in(rng, 8) {
                let branch = |rng: &mut Rng| self.conjunction(rng, &unused, 2, or_depth - 1);
                or(several(rng, (2, 3), branch))
            } else {
                let (path, leaf) = pick(rng, &unused).clone();
                // A second condition on one path only replaces the first, so keep that rare.
                if !one_in(rng, 8) {
                    unused.retain(|(other, _)| *other != path);
                }
                self.condition(rng, &path, &leaf)
            };
            insert(rng, &mut members, member);
        }
        Json::Object(members)
    }

    fn condition(&self, rng: &mut Rng, path: &Path, leaf: &Json) -> Member {
        let mut keys = path.keys();
        let mut list = self.list(rng, leaf);
        if self.shape.operators.contains(&Operator::Exists) && one_in(rng, 6) {
            // A sibling's or a parent's path, which this element may lack and others may have.
            if keys.len() == 1 || !one_in(rng, 4) {
                keys.pop();
                keys.extend(pick(rng, &self.shape.keys).split('.'));
            } else {
                keys.pop();
            }
            list.truncate(rng.usize(..2));
            list.push(object("exists", Json::Bool(false)));
        }
        rng.shuffle(&mut list);
        nest(rng, &keys, Json::Array(list))
    }

    fn list(&self, rng: &mut Rng, leaf: &Json) -> Vec<Json> {
        let length = if rng.bool() { 1 } else { rng.usize(1..=self.shape.list_length) };
        let mut operator = self.operator_for(rng, leaf);
        let uniform = rng.bool();
        let mut list = Vec::new();
        for index in 0..length {
            let other = self.shape.values.draw(rng);
            let leaf = if index == 0 && !one_in(rng, 8) { leaf } else { &other };
            if !uniform {
                operator = self.operator_for(rng, leaf);
            }
            list.push(operator.around(rng, leaf));
        }
        list
    }

    /// Mostly one that suits the leaf, if the family has any.
    fn operator_for(&self, rng: &mut Rng, leaf: &Json) -> Operator {
        let draws = [(); 3].map(|()| *pick(rng, &self.shape.operators));
        draws.into_iter().find(|operator| operator.suits(leaf)).unwrap_or(draws[0])
    }
}

fn leaves(event: &Json) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    Node::new(event, Path::default()).any_leaf(&mut |path, leaf| {
        leaves.push((path.clone(), leaf.clone()));
        false
    });
    leaves
}

/// Spells a path with nested objects, dots, or some of each.
fn nest(rng: &mut Rng, keys: &[&str], list: Json) -> Member {
    let dotted = if one_in(rng, 4) { rng.usize(1..=keys.len()) } else { 1 };
    let value = match &keys[dotted..] {
        [] => list,
        rest => Json::Object(vec![nest(rng, rest, list)]),
    };
    (keys[..dotted].join("."), value)
}

/// A `$or` of the branches, moved inside the object that they all consist of, if there is one.
fn or(branches: Vec<Json>) -> Member {
    let key = &branches[0].members()[0].0;
    let insides = branches.iter().map(|branch| match branch.members() {
        [(name, inside @ Json::Object(_))] if name == key => Some(inside.clone()),
        _ => None,
    });
    match insides.collect() {
        Some(insides) => (key.clone(), Json::Object(vec![or(insides)])),
        None => ("$or".to_owned(), Json::Array(branches)),
    }
}

/// Adds a member. Mostly it merges into an object of the same key, and at times repeats the key.
fn insert(rng: &mut Rng, members: &mut Vec<Member>, (key, value): Member) {
    match (members.iter_mut().find(|(name, _)| *name == key), value) {
        (Some((_, Json::Object(existing))), Json::Object(added)) if !one_in(rng, 5) => {
            for member in added {
                insert(rng, existing, member);
            }
        }
        (_, value) => members.push((key, value)),
    }
}
