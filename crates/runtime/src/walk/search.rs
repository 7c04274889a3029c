//! Decides whether conditions can be dealt out among an event's arrays.
//!
//! Each condition needs an accepted leaf, no two in different elements of one array; or, if it may
//! be absent, all its leaves must lie in elements that the others' picks rule out. The search
//! carries the [`Way`]s to treat each element up the tree, and drops those that another beats or
//! that the rest of the event cannot complete. So it visits each element once, and only the number
//! of conditions can make the ways many.

use std::ops::{BitAnd, BitOr, Not, Range};

use fearless_simd::Simd;
use shiwake_scanner::Item;

use crate::event::{Reader, ScopeId};

/// Only repeated or dotted keys, which put one path into many arrays, come near this.
const MOST_WAYS: usize = 1024;

/// The search gave up.
pub(super) struct TooManyWays;

/// A set of conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Set<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Set<WORDS> {
    const EMPTY: Self = Self([0; WORDS]);

    fn of(index: usize) -> Self {
        let mut set = Self::EMPTY;
        set.0[index / 64] = 1 << (index % 64);
        set
    }

    fn within(self, other: Self) -> bool {
        self & !other == Self::EMPTY
    }
}

impl<const WORDS: usize> Default for Set<WORDS> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<const WORDS: usize> BitOr for Set<WORDS> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl<const WORDS: usize> BitAnd for Set<WORDS> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl<const WORDS: usize> Not for Set<WORDS> {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// One choice of elements in a part of the event.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Way<const WORDS: usize> {
    /// Conditions that accept a leaf in the chosen elements.
    met: Set<WORDS>,
    /// Those of them that must be picked here, since that is what rules other elements out.
    spent: Set<WORDS>,
    /// Conditions that could be absent, but have a leaf that is not ruled out.
    present: Set<WORDS>,
}

impl<const WORDS: usize> Way<WORDS> {
    /// Notes a leaf of one condition.
    pub(super) fn add(&mut self, condition: Set<WORDS>, is_accepted: bool, may_be_absent: bool) {
        if is_accepted {
            self.met = self.met | condition;
        }
        if may_be_absent {
            self.present = self.present | condition;
        }
    }

    fn beats(&self, other: &Self) -> bool {
        other.met.within(self.met)
            && self.spent.within(other.spent)
            && self.present.within(other.present)
    }

    /// Both ways at once, unless they spend the same condition.
    fn and(&self, other: &Self) -> Option<Self> {
        (self.spent & other.spent == Set::EMPTY).then(|| Self {
            met: self.met | other.met,
            spent: self.spent | other.spent,
            present: self.present | other.present,
        })
    }
}

/// A scope that has a noted leaf, or lies around one.
#[derive(Clone, Copy, Debug)]
struct Node<const WORDS: usize> {
    scope: ScopeId,
    element: Item,
    /// From the leaves that lie in no deeper scope.
    own: Way<WORDS>,
    /// The conditions that its descendants meet.
    met_below: Set<WORDS>,
    /// Those that its parent's later arrays meet.
    met_later: Set<WORDS>,
    /// Those that can be met outside its array if it is picked.
    met_outside: Set<WORDS>,
    /// In a pass over its children: their current array, what the arrays before that one meet, and
    /// what the children so far meet.
    pass: (Item, Set<WORDS>, Set<WORDS>),
}

impl<const WORDS: usize> Node<WORDS> {
    const NEW_PASS: (Item, Set<WORDS>, Set<WORDS>) = (Item::ROOT, Set::EMPTY, Set::EMPTY);

    /// Passes a child. Returns what the children so far meet in other arrays than its own.
    fn pass_child(&mut self, child: &Self, array: Item) -> Set<WORDS> {
        let (current, others, all) = &mut self.pass;
        if *current != array {
            (*current, *others) = (array, *all);
        }
        *all = *all | child.own.met | child.met_below;
        *others
    }
}

/// A node whose ways are known.
#[derive(Clone, Debug)]
struct Solved<const WORDS: usize> {
    scope: ScopeId,
    node: usize,
    ways: Range<usize>,
    /// What is present if nothing in it is ruled out.
    present: Set<WORDS>,
}

#[derive(Debug, Default)]
pub(super) struct Search<const WORDS: usize> {
    conditions: usize,
    /// The conditions that cannot be absent.
    wanted: Set<WORDS>,
    nodes: Vec<Node<WORDS>>,
    /// For each scope, its place in `nodes` if that place agrees.
    node_of: Vec<usize>,
    /// The next sibling or child to take up is last.
    solved: Vec<Solved<WORDS>>,
    solved_ways: Vec<Way<WORDS>>,
    of_node: Vec<Way<WORDS>>,
    of_array: Vec<Way<WORDS>>,
    combined: Vec<Way<WORDS>>,
}

impl<const WORDS: usize> Search<WORDS> {
    pub(super) const CAPACITY: usize = 64 * WORDS;

    pub(super) fn start(&mut self, reader: &Reader<'_, impl Simd>) {
        (self.conditions, self.wanted) = (0, Set::EMPTY);
        self.nodes.clear();
        self.solved.clear();
        self.solved_ways.clear();
        self.marks(reader, ScopeId::ROOT);
    }

    pub(super) fn add_condition(&mut self, may_be_absent: bool) -> Set<WORDS> {
        let condition = Set::of(self.conditions);
        self.conditions += 1;
        if !may_be_absent {
            self.wanted = self.wanted | condition;
        }
        condition
    }

    /// Where to note a leaf whose innermost scope is `scope`.
    pub(super) fn marks(
        &mut self,
        reader: &Reader<'_, impl Simd>,
        scope: ScopeId,
    ) -> &mut Way<WORDS> {
        if self.node_of.len() < reader.scope_count() {
            self.node_of.resize(reader.scope_count(), 0);
        }
        let mut id = scope;
        while self.nodes.get(self.node_of[id.index()]).is_none_or(|node| node.scope != id) {
            self.node_of[id.index()] = self.nodes.len();
            self.nodes.push(Node {
                scope: id,
                element: reader.scope(id).element.start,
                own: Way::default(),
                met_below: Set::EMPTY,
                met_later: Set::EMPTY,
                met_outside: Set::EMPTY,
                pass: Node::NEW_PASS,
            });
            id = reader.scope(id).parent;
        }
        &mut self.nodes[self.node_of[scope.index()]].own
    }

    pub(super) fn succeeds(&mut self, reader: &Reader<'_, impl Simd>) -> Result<bool, TooManyWays> {
        self.nodes.sort_unstable_by_key(|node| node.element);
        for (index, node) in self.nodes.iter().enumerate() {
            self.node_of[node.scope.index()] = index;
        }
        for index in (1..self.nodes.len()).rev() {
            let (node, scope) = (self.nodes[index], reader.scope(self.nodes[index].scope));
            let parent = &mut self.nodes[self.node_of[scope.parent.index()]];
            let met_later = parent.pass_child(&node, scope.array.start);
            parent.met_below = parent.pass.2;
            self.nodes[index].met_later = met_later;
        }
        self.nodes.iter_mut().for_each(|node| node.pass = Node::NEW_PASS);
        for index in 1..self.nodes.len() {
            let (node, scope) = (self.nodes[index], reader.scope(self.nodes[index].scope));
            let parent = &mut self.nodes[self.node_of[scope.parent.index()]];
            let met_earlier = parent.pass_child(&node, scope.array.start);
            self.nodes[index].met_outside =
                parent.met_outside | parent.own.met | met_earlier | node.met_later;
        }
        for index in (0..self.nodes.len()).rev() {
            self.solve(reader, index)?;
        }
        // Nothing lies outside the root, so each way that is left is complete.
        Ok(!self.solved_ways.is_empty())
    }

    /// Works out a node's ways from those of its children, which it takes off `solved`.
    fn solve(&mut self, reader: &Reader<'_, impl Simd>, index: usize) -> Result<(), TooManyWays> {
        let Node { scope, own, met_below, met_outside, .. } = self.nodes[index];
        let mut present = own.present;
        self.of_node.clear();
        if self.can_complete(met_outside | met_below)(&own) {
            self.of_node.push(own);
        }
        while let Some(child) = self.solved.last().map(|child| reader.scope(child.scope))
            && child.parent == scope
        {
            let in_array = |other: &&Solved<WORDS>| reader.scope(other.scope).array == child.array;
            let first = self.solved.len() - self.solved.iter().rev().take_while(in_array).count();
            let met_later = self.nodes[self.solved[first].node].met_later;
            present = present | self.solve_array(first)?;

            let can_complete = self.can_complete(met_outside | met_later);
            self.combined.clear();
            for way in &self.of_node {
                for both in self.of_array.iter().filter_map(|other| way.and(other)) {
                    offer(&mut self.combined, both, &can_complete)?;
                }
            }
            std::mem::swap(&mut self.of_node, &mut self.combined);
        }
        let ways = self.solved_ways.len()..self.solved_ways.len() + self.of_node.len();
        self.solved_ways.extend_from_slice(&self.of_node);
        self.solved.push(Solved { scope, node: index, ways, present });
        Ok(())
    }

    /// Takes the elements from `solved[first]` on, and leaves their array's ways in `of_array`.
    /// Returns what is present in them.
    fn solve_array(&mut self, first: usize) -> Result<Set<WORDS>, TooManyWays> {
        let elements = &self.solved[first..];
        let present = elements.iter().fold(Set::EMPTY, |all, element| all | element.present);
        let first_way = elements[0].ways.start;
        let can_complete = self.can_complete(self.nodes[elements[0].node].met_outside);

        let ways = &mut self.of_array;
        ways.clear();
        offer(ways, Way { present, ..Way::default() }, &can_complete)?;
        for &way in &self.solved_ways[first_way..] {
            if way.spent != Set::EMPTY {
                offer(ways, way, &can_complete)?;
                continue;
            }
            offer(ways, Way { present, ..way }, &can_complete)?;
            if way.present != present {
                for spent in (0..self.conditions).map(Set::of).filter(|one| one.within(way.met)) {
                    offer(ways, Way { spent, ..way }, &can_complete)?;
                }
            }
        }
        self.solved.truncate(first);
        self.solved_ways.truncate(first_way);
        Ok(present)
    }

    /// Tells whether what can be met `elsewhere` is all that a way still needs.
    fn can_complete(&self, elsewhere: Set<WORDS>) -> impl Fn(&Way<WORDS>) -> bool + use<WORDS> {
        let wanted = self.wanted;
        move |way| (wanted | way.present).within(way.met | elsewhere)
    }
}

/// Adds `way` if it is of use, and drops those that it beats.
fn offer<const WORDS: usize>(
    ways: &mut Vec<Way<WORDS>>,
    way: Way<WORDS>,
    can_complete: impl Fn(&Way<WORDS>) -> bool,
) -> Result<(), TooManyWays> {
    if can_complete(&way) && !ways.iter().any(|other| other.beats(&way)) {
        ways.retain(|other| !way.beats(other));
        ways.push(way);
    }
    if ways.len() > MOST_WAYS { Err(TooManyWays) } else { Ok(()) }
}
