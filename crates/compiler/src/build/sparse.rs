//! Finds where a node would read so many paths that it is cheaper to look at the event's keys.

use hashbrown::HashMap;

use crate::automaton::{Path, PathId};

/// Looking up this many paths costs about as much as going through an object's keys.
const MANY_PATHS: usize = 16;

/// Picks a path to branch on by its keys, if `probed` has many paths below it. Returns it, and for
/// each of those paths the child of it that leads there.
pub(super) fn crowded_parent(
    paths: &[Path],
    probed: impl Iterator<Item = PathId>,
) -> Option<(PathId, HashMap<PathId, PathId>)> {
    let probed: Vec<PathId> = probed.collect();
    if probed.len() <= MANY_PATHS {
        return None;
    }
    // For each path, itself and its ancestors but the root, with the topmost last.
    let ancestors =
        |id| std::iter::successors(Some(id), |id: &PathId| Some(paths[id.index()].parent));
    let mut trails: Vec<Vec<PathId>> = probed
        .iter()
        .map(|&id| ancestors(id).take_while(|&id| id != PathId::ROOT).collect())
        .collect();
    let mut parent = PathId::ROOT;
    while trails.len() > MANY_PATHS {
        trails.sort_unstable_by_key(|trail| trail.last().copied());
        let largest =
            trails.chunk_by(|a, b| a.last() == b.last()).max_by_key(|child| child.len())?;
        if trails.len() - largest.len() >= MANY_PATHS / 2 {
            return Some((
                parent,
                trails.iter().map(|trail| (trail[0], trail[trail.len() - 1])).collect(),
            ));
        }
        parent = *largest[0].last()?;
        trails.retain_mut(|trail| trail.pop() == Some(parent) && !trail.is_empty());
    }
    None
}
