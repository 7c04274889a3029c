//! Grows the tree of nodes.
//!
//! At each node, every alternative picks the one of its conditions that makes it cheapest: a probe
//! whose cost many share, with keys that few events have. Picking one path for all of them would
//! file a rule under a wide range when it also has a narrow one.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::keys::{self, Key};
use super::route::Routes;
use super::sparse::crowded_parent;
use crate::automaton::{
    AlternativeId, Alternatives, ConditionId, KeyProbe, LeafProbe, NodeId, NodeWriter, Path,
    PathId, Probe, Sieve,
};
use crate::condition::{Atom, Condition};

/// Below the root, up to this many alternatives are checked directly.
const FEW_ALTERNATIVES: usize = 6;
/// The same in a cell of an index of ranges. An alternative is in several cells, and an index in each
/// would take more memory and be no faster.
const FEW_IN_CELL: usize = 24;
/// A probe serves at least this many.
const SMALLEST_PROBE: usize = 3;
/// A probe with this many children reads ahead, going by a sample of its members.
const MANY_CHILDREN: usize = 4096;
const SAMPLE_STEP: usize = 17;
const MOST_READ_AHEAD: usize = 6;
const MAX_DEPTH: usize = 32;
/// Costs, in tests of one condition.
const PROBE_COST: f32 = 3.0;
const CANDIDATE_COST: f32 = 2.0;
/// An alternative appears at most `COPIES + COPIES_PER_ATOM × atoms` times, so memory is linear.
const COPIES: u32 = 24;
const COPIES_PER_ATOM: u32 = 4;

pub(super) fn grow(
    paths: &[Path],
    conditions: &[Condition],
    alternatives: &Alternatives,
    rules: &[u32],
) -> (NodeId, NodeWriter) {
    let atoms: Vec<u32> =
        conditions.iter().map(|condition| Atom::of(&condition.test).count() as u32).collect();
    let members = (0..rules.len()).map(AlternativeId::new).map(|alternative| {
        let atoms: u32 = alternatives.get(alternative).iter().map(|id| atoms[id.index()]).sum();
        Member { alternative, copies: COPIES + COPIES_PER_ATOM * atoms, settled: 0 }
    });
    let stats = vec![Stats::default(); conditions.len()];
    let mut tree = Tree {
        paths,
        conditions,
        alternatives,
        rules,
        stats,
        followed: Vec::new(),
        nodes: NodeWriter::default(),
    };
    let root = tree.node(members.collect(), 0);
    (root, tree.nodes)
}

/// An alternative on its way down the tree.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) alternative: AlternativeId,
    /// How many times it may still appear below here.
    pub(super) copies: u32,
    /// A bit for each of its first 64 conditions that the way here proves.
    pub(super) settled: u64,
}

/// A member with the condition that it is to be filed under.
#[derive(Clone, Copy)]
struct Choice {
    path: PathId,
    condition: ConditionId,
    position: u32,
    member: Member,
}

/// What the last node that weighed a condition found.
#[derive(Clone, Copy, Default)]
struct Stats {
    /// Members that have it. Zero between uses.
    count: u32,
    keys: u32,
    chance: f32,
    cost: f32,
}

/// The routes on a path that all members of a node have, with each condition's count. If they all
/// choose that path, its probe need not work them out again.
type SharedRoutes<'a> = Option<(Vec<(ConditionId, u32)>, Routes<'a>)>;

pub(super) struct Tree<'a> {
    paths: &'a [Path],
    pub(super) conditions: &'a [Condition],
    alternatives: &'a Alternatives,
    rules: &'a [u32],
    stats: Vec<Stats>,
    /// The keys on the way to the current node.
    followed: Vec<(PathId, Key<'a>)>,
    pub(super) nodes: NodeWriter,
}

impl<'a> Tree<'a> {
    fn node(&mut self, mut members: Vec<Member>, depth: usize) -> NodeId {
        let guards = self.settle_shared(&mut members);
        let mut probes = Vec::new();
        let is_cell = matches!(self.followed.last(), Some((_, Key::Cell(..))));
        let few = if is_cell { FEW_IN_CELL } else { FEW_ALTERNATIVES };
        if (few + 1..=Sieve::CAPACITY).contains(&members.len()) {
            self.weigh(&members);
            probes.extend(self.sieve(&mut members).map(Probe::Sieve));
        }
        if members.len() > few && depth < MAX_DEPTH || depth == 0 && probes.is_empty() {
            let mut shared = self.weigh(&members);
            let mut choices = Vec::with_capacity(members.len());
            members
                .retain(|&member| self.choose(member).map(|choice| choices.push(choice)).is_none());
            choices.sort_unstable_by_key(|choice| {
                (choice.path, choice.condition, choice.member.alternative)
            });
            probes.extend(self.key_probe(&mut choices, depth));
            for group in choices.chunk_by(|a, b| a.path == b.path) {
                if group.len() < SMALLEST_PROBE {
                    members.extend(group.iter().map(|choice| choice.member));
                } else {
                    probes.push(self.leaf_probe(group, shared.take(), depth));
                }
            }
            if members.len() > Sieve::CAPACITY {
                // These have used up their copies. Sieves do not thin them out, but test them faster.
                self.weigh(&members);
                for part in std::mem::take(&mut members).chunks(Sieve::CAPACITY) {
                    let mut part = part.to_vec();
                    probes.extend(self.sieve(&mut part).map(Probe::Sieve));
                    members.append(&mut part);
                }
            }
        }
        let node = self.nodes.node(&guards, probes);
        members.sort_unstable_by_key(|member| member.alternative);
        members.into_iter().for_each(|member| self.check(node, member));
        node
    }

    /// Adds a member to the checks of the newest node.
    pub(super) fn check(&mut self, node: NodeId, member: Member) {
        let mut remaining: SmallVec<ConditionId, 8> = self.open(member).map(|(_, id)| id).collect();
        remaining.sort_by(|&a, &b| self.chance(a).total_cmp(&self.chance(b)));
        self.nodes.check(
            node,
            self.rules[member.alternative.index()],
            member.alternative,
            &remaining,
        );
    }

    /// How likely a condition seemed to hold, when it was last weighed.
    pub(super) fn chance(&self, id: ConditionId) -> f32 {
        self.stats[id.index()].chance
    }

    /// A member's unsettled conditions, with their positions.
    pub(super) fn open(
        &self,
        member: Member,
    ) -> impl Iterator<Item = (u32, ConditionId)> + use<'a> {
        let all = (0..).zip(self.alternatives.get(member.alternative).iter().copied());
        all.filter(move |&(position, _)| member.settled & bit(position) == 0)
    }

    /// Settles the conditions that all members have, and returns them as guards.
    fn settle_shared(&self, members: &mut [Member]) -> SmallVec<ConditionId, 4> {
        let &mut [first, _, ..] = members else {
            return SmallVec::new();
        };
        let find = |member, wanted| {
            let mut open = self.open(member).take_while(|&(position, _)| bit(position) != 0);
            open.find(|&(_, id)| id == wanted)
        };
        let shared: SmallVec<ConditionId, 4> = self
            .open(first)
            .map(|(_, id)| id)
            .filter(|&id| members.iter().all(|&member| find(member, id).is_some()))
            .collect();
        for &id in &shared {
            for member in &mut *members {
                member.settled |= find(*member, id).map_or(0, |(position, _)| bit(position));
            }
        }
        shared
    }

    /// Works out, for each open condition, what a member would cost if it were filed under it.
    fn weigh(&mut self, members: &[Member]) -> SharedRoutes<'a> {
        let mut shared = None;
        let mut counted = Vec::new();
        for &member in members {
            for (_, id) in self.open(member) {
                let stats = &mut self.stats[id.index()];
                if stats.count == 0 {
                    counted.push((self.conditions[id.index()].path, id, 0));
                }
                stats.count += 1;
            }
        }
        for (_, id, count) in &mut counted {
            *count = std::mem::take(&mut self.stats[id.index()].count);
        }
        counted.sort_unstable();
        for on_path in counted.chunk_by(|a, b| a.0 == b.0) {
            let sharers: u32 = on_path.iter().map(|&(.., count)| count).sum();
            let counts: Vec<_> = on_path.iter().map(|&(_, id, count)| (id, count)).collect();
            let routes = self.routes(on_path[0].0, &counts);
            for (&(id, _), route) in counts.iter().zip(&routes.each) {
                // A few exact values on a path that many members name, such as `source`, split the
                // node into parts that each read fewer paths. What passes is indexed again, cheaply.
                let splits_node =
                    self.conditions[id.index()].literals().is_some_and(|all| all.len() <= 4)
                        && route.chance <= 0.25
                        && sharers as usize * 3 >= members.len();
                let candidates =
                    route.chance * CANDIDATE_COST * if splits_node { 0.001 } else { 1.0 };
                let cost = PROBE_COST / sharers as f32 + route.tests + candidates;
                self.stats[id.index()] =
                    Stats { count: 0, keys: route.keys.len() as u32, chance: route.chance, cost };
            }
            if sharers as usize == members.len() {
                shared = Some((counts, routes));
            }
        }
        shared
    }

    /// The routes to conditions on one path, each given with the number of members that have it.
    fn routes(&self, path: PathId, counts: &[(ConditionId, u32)]) -> Routes<'a> {
        let conditions = counts.iter().map(|&(id, count)| (&self.conditions[id.index()], count));
        let followed = self.followed.iter().filter(|(on, _)| *on == path).map(|(_, key)| key);
        Routes::new(&Vec::from_iter(conditions), &Vec::from_iter(followed))
    }

    fn choose(&self, member: Member) -> Option<Choice> {
        let stats = |id: ConditionId| &self.stats[id.index()];
        let affordable = self
            .open(member)
            .filter(|&(position, id)| bit(position) != 0 && stats(id).keys <= member.copies);
        let (position, condition) =
            affordable.min_by(|a, b| stats(a.1).cost.total_cmp(&stats(b.1).cost))?;
        Some(Choice { path: self.conditions[condition.index()].path, condition, position, member })
    }

    /// Takes the choices that are better reached through the event's keys.
    fn key_probe(&mut self, choices: &mut Vec<Choice>, depth: usize) -> Option<Probe> {
        let needs_leaf =
            |choice: &Choice| !self.conditions[choice.condition.index()].allows_absence;
        let probed =
            choices.chunk_by(|a, b| a.path == b.path).filter(|group| group.iter().any(needs_leaf));
        let (path, children) = crowded_parent(self.paths, probed.map(|group| group[0].path))?;
        let mut taken = Vec::new();
        choices.retain(|choice| {
            let child = children.get(&choice.path).filter(|_| needs_leaf(choice));
            child
                .map(|&child| taken.push((self.paths[child.index()].hash, choice.member)))
                .is_none()
        });
        taken.sort_by_key(|&(hash, _)| hash);
        let edges = taken.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let node = self.node(group.iter().map(|&(_, member)| member).collect(), depth + 1);
            (group[0].0, node)
        });
        Some(Probe::Keys(KeyProbe { path, keys: edges.collect() }))
    }

    /// Files choices on one path, which are sorted by condition.
    fn leaf_probe(&mut self, choices: &[Choice], shared: SharedRoutes<'a>, depth: usize) -> Probe {
        /// The groups filed under a key, each with whether the key proves its condition.
        type Bucket = SmallVec<(u32, bool), 2>;

        let path = choices[0].path;
        let groups: Vec<&[Choice]> = choices.chunk_by(|a, b| a.condition == b.condition).collect();
        let counts: Vec<_> =
            groups.iter().map(|group| (group[0].condition, group.len() as u32)).collect();
        let shared = shared.filter(|(weighed, _)| *weighed == counts);
        let routes = shared.map_or_else(|| self.routes(path, &counts), |(_, routes)| routes);

        let mut positions: HashMap<Key<'a>, usize> = HashMap::with_capacity(groups.len());
        let mut buckets: Vec<(Key<'a>, Bucket)> = Vec::new();
        for (group, route) in (0..).zip(routes.each) {
            for (key, proves) in route.keys {
                let position = *positions.entry(key.clone()).or_insert(buckets.len());
                if position == buckets.len() {
                    buckets.push((key, Bucket::new()));
                }
                buckets[position].1.push((group, proves));
            }
        }
        // Keys with the same bucket share a node, so a list that no other overlaps is not copied.
        buckets.sort_by(|a, b| a.1.cmp(&b.1));
        let distinct = || buckets.chunk_by(|a, b| a.1 == b.1);
        let mut places = vec![[0_u32; 2]; groups.len()];
        for &(group, proves) in distinct().flat_map(|same| &same[0].1) {
            places[group as usize][usize::from(proves)] += 1;
        }

        let mut nodes = Vec::with_capacity(buckets.len());
        for same in distinct() {
            let (key, bucket) = &same[0];
            let members = bucket.iter().flat_map(|&(group, proves)| {
                let places = places[group as usize];
                groups[group as usize].iter().map(move |choice| (choice, proves, places))
            });
            let members = members
                .map(|(choice, proves, places)| self.descend(choice, proves, places))
                .collect();
            self.followed.push((path, key.clone()));
            nodes.extend(std::iter::repeat_n(self.node(members, depth + 1), same.len()));
            self.followed.pop();
        }
        let children = distinct().count();
        let edges = buckets.into_iter().map(|(key, _)| key).zip(nodes);
        let read_ahead = self.read_ahead(choices, children);
        Probe::Leaves(LeafProbe { read_ahead, ..keys::probe(path, routes.grids, edges) })
    }

    /// The paths that a child of a large probe names once or more, on average.
    fn read_ahead(&self, choices: &[Choice], children: usize) -> Box<[PathId]> {
        if children < MANY_CHILDREN {
            return Box::default();
        }
        let mut counts = BTreeMap::<PathId, usize>::new();
        for choice in choices.iter().step_by(SAMPLE_STEP) {
            for (_, id) in self.open(choice.member).filter(|&(_, id)| id != choice.condition) {
                *counts.entry(self.conditions[id.index()].path).or_default() += SAMPLE_STEP;
            }
        }
        let common = counts.into_iter().filter(|&(_, count)| 10 * count >= 9 * children);
        common.map(|(path, _)| path).take(MOST_READ_AHEAD).collect()
    }

    /// A member as it enters one child. It is in `unproved + proved` children, which split its copies.
    fn descend(&self, choice: &Choice, proves: bool, [unproved, proved]: [u32; 2]) -> Member {
        let member = choice.member;
        // A copy with nothing left to test needs no more copies.
        let (finished, unfinished) = if self.open(member).count() == 1 {
            (proved, unproved)
        } else {
            (0, proved + unproved)
        };
        Member {
            copies: member.copies.saturating_sub(finished) / unfinished.max(1),
            settled: member.settled | if proves { bit(choice.position) } else { 0 },
            ..member
        }
    }
}

/// The bit of `Member::settled` for a position, or none.
pub(super) fn bit(position: u32) -> u64 {
    1_u64.unbounded_shl(position)
}
