//! Random events of a given shape.

use std::collections::HashSet;

use fastrand::Rng;

use super::{family::Shape, one_in, pick, several};
use crate::Json;

pub(super) fn event(rng: &mut Rng, shape: &Shape) -> Json {
    object(rng, shape, shape.depth)
}

fn object(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    let mut members: Vec<(String, Json)> = several(rng, shape.members, |rng| {
        (pick(rng, &shape.keys).clone(), value(rng, shape, depth))
    });
    let mut seen = HashSet::new();
    members.retain(|(key, _)| shape.repeats_keys || seen.insert(key.clone()));
    Json::Object(members)
}

fn value(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    if depth == 0 || rng.u32(..100) < shape.leaf_percent {
        shape.values.draw(rng)
    } else if one_in(rng, 20) {
        Json::Object(Vec::new())
    } else if one_in(rng, 3) {
        object(rng, shape, depth - 1)
    } else {
        array(rng, shape, depth - 1)
    }
}

fn array(rng: &mut Rng, shape: &Shape, depth: usize) -> Json {
    let contents = rng.u32(..4);
    // Long arrays of long arrays would cost much and show nothing new.
    let inner = Shape { elements: (0, 3), ..shape.clone() };
    Json::Array(several(rng, shape.elements, |rng| match contents {
        0 => shape.values.draw(rng),
        1 | 2 if depth > 0 => object(rng, &inner, depth - 1),
        _ => value(rng, &inner, depth),
    }))
}
