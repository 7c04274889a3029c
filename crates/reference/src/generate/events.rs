//! Random events of a given shape.

use std::collections::HashSet;

use fastrand::Rng;

use super::{family::Shape, one_in, pick, several};
use crate::Json;

pub(super) fn event(rng: &mut Rng, shape: &Shape) -> Json {
    let Some(keys) = &shape.root_keys else {
        return object(rng, shape, shape.depth);
    };
    let member = |rng: &mut Rng| (pick(rng, keys).clone(), container(rng, shape, shape.depth - 1));
    object_of(several(rng, (1, 3), member), shape)
}

fn object(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    let member = |rng: &mut Rng| (pick(rng, &shape.keys).clone(), value(rng, shape, depth));
    object_of(several(rng, shape.members, member), shape)
}

fn object_of(mut members: Vec<(String, Json)>, shape: &Shape) -> Json {
    let mut seen = HashSet::new();
    members.retain(|(key, _)| shape.repeats_keys || seen.insert(key.clone()));
    Json::Object(members)
}

fn value(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    if depth == 0 || rng.u32(..100) < shape.leaf_percent {
        shape.values.draw(rng)
    } else {
        container(rng, shape, depth - 1)
    }
}

fn container(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    if one_in(rng, 20) {
        Json::Object(Vec::new())
    } else if one_in(rng, 3) {
        object(rng, shape, depth)
    } else {
        array(rng, shape, depth)
    }
}

fn array(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    let contents = rng.u32(..4);
    let inner = Shape { elements: shape.inner_elements, ..shape.clone() };
    Json::Array(several(rng, shape.elements, |rng| match contents {
        0 => shape.values.draw(rng),
        1 | 2 if depth > 0 => object(rng, &inner, depth - 1),
        _ => value(rng, &inner, depth),
    }))
}
