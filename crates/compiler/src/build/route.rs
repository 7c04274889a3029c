//! Chooses the keys for the conditions on one path, and guesses how often each condition holds.
//!
//! There are no events to learn from, so the rules stand in for them: a value, a piece of text or a
//! stretch of numbers is taken to be as common in events as it is among the rules.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::keys::Key;
use crate::automaton::{FLOATING_WIDTHS, Grid, Piece};
use crate::condition::{Anchor, Atom, Condition, Domain, Interval, Test, Wildcard, folded};

/// Up to this many matchers of a kind are run one by one, which is faster than their index.
const FEW_MATCHERS: usize = 3;
/// Imagined rules that name other values. They keep a lone rule's value from looking certain.
const UNSEEN_RULES: f32 = 2.0;
/// A piece that may lie anywhere is cut to the widest window with no more characters than this.
const FLOATING_CHARACTERS: usize = 8;
const ABSENT_CHANCE: f32 = 0.5;
const PRESENT_CHANCE: f32 = 0.9;

/// How a probe would lead to one condition.
#[derive(Default)]
pub(super) struct Route<'a> {
    /// If the condition holds, the event has one of these keys. With each: whether the key alone
    /// proves the condition.
    pub(super) keys: SmallVec<(Key<'a>, bool), 1>,
    /// The chance that an event has one of the keys.
    pub(super) chance: f32,
    /// The tests that the probe must run for it, less the part that other rules share.
    pub(super) tests: f32,
}

/// The routes to the conditions on one path, in their order.
pub(super) struct Routes<'a> {
    pub(super) each: Vec<Route<'a>>,
    /// Those that the routes' cells refer to.
    pub(super) grids: Vec<Grid>,
}

impl<'a> Routes<'a> {
    /// Each condition comes with the number of rules that have it. `followed` are keys that led to
    /// the current node, and so can tell nothing more.
    pub(super) fn new(conditions: &[(&'a Condition, u32)], followed: &[&Key<'a>]) -> Self {
        let census = Census::new(conditions);
        let mut demand = census.atoms.iter().map(|&atom| census.wanted[atom as usize]);
        let route = |&(condition, count)| census.route(condition, count, &mut demand, followed);
        Self { each: conditions.iter().map(route).collect(), grids: census.grids }
    }
}

/// The conditions on one path, counted.
struct Census<'a> {
    rules: f32,
    /// The atoms of each condition in turn, as places in `wanted`.
    atoms: Vec<u32>,
    /// For each atom, the rules that name it. A rule with a list counts in part for each.
    wanted: Vec<f32>,
    /// For each atom, the rules whose `anything-but` names it.
    excluded: HashMap<Atom<'a>, f32>,
    /// For each piece's [`fingerprint`], the rules that could be filed under it.
    pieces: HashMap<u32, f32>,
    /// The matchers that a piece index could serve, without and with folding.
    text_matchers: [usize; 2],
    intervals: [usize; Domain::ALL.len()],
    grids: Vec<Grid>,
}

impl<'a> Census<'a> {
    fn new(conditions: &[(&'a Condition, u32)]) -> Self {
        let (mut places, mut excluded) = (HashMap::with_capacity(conditions.len()), HashMap::new());
        let (mut atoms, mut wanted) = (Vec::with_capacity(conditions.len()), Vec::new());
        let mut rules = UNSEEN_RULES;
        let mut tests = Vec::new();
        for &(condition, count) in conditions {
            rules += count as f32;
            let share = count as f32 / Atom::of(&condition.test).count() as f32;
            for atom in Atom::of(&condition.test) {
                let place = *places.entry(atom).or_insert_with(|| {
                    if let Atom::Test(test) = atom {
                        tests.push((test, wanted.len()));
                    }
                    wanted.push(0.0);
                    wanted.len() as u32 - 1
                });
                wanted[place as usize] += share;
                atoms.push(place);
                if let Atom::Test(Test::Not(test)) = atom {
                    Atom::of(test)
                        .for_each(|atom| *excluded.entry(atom).or_default() += count as f32);
                }
            }
        }
        let (mut pieces, mut text_matchers) = (HashMap::new(), [0; 2]);
        let mut intervals: [Vec<_>; Domain::ALL.len()] = Default::default();
        for (test, place) in tests {
            match test {
                _ if let Some(interval) = needed_interval(test) => {
                    intervals[interval.domain as usize].push(*interval)
                }
                Test::IgnoreCase(_) => text_matchers[1] += 1,
                Test::Affix(..) | Test::Wildcard(_) => text_matchers[0] += 1,
                Test::Expression(_) | Test::All(_) => text_matchers = text_matchers.map(|n| n + 1),
                _ => {}
            }
            let weight = wanted[place];
            needed_pieces(test, &mut |piece| {
                *pieces.entry(fingerprint(&piece)).or_default() += weight
            });
        }
        let grid = |domain| Grid::new(domain, intervals[domain as usize].iter().copied());
        let grids = Domain::ALL.map(grid).into();
        Self {
            rules,
            atoms,
            wanted,
            excluded,
            pieces,
            text_matchers,
            intervals: intervals.map(|all| all.len()),
            grids,
        }
    }

    /// The route to one of the counted conditions, which `count` rules have. `demand` gives the
    /// rules that want each of its atoms.
    fn route(
        &self,
        condition: &'a Condition,
        count: u32,
        demand: &mut impl Iterator<Item = f32>,
        followed: &[&Key<'a>],
    ) -> Route<'a> {
        let mut route = Route::default();
        if condition.allows_absence {
            route.add(Key::Absent, true, ABSENT_CHANCE);
        }
        for (atom, rules) in Atom::of(&condition.test).zip(demand) {
            let test = match atom {
                Atom::Literal(literal) => {
                    route.add(Key::Literal(literal), true, rules / self.rules);
                    continue;
                }
                Atom::Test(test) => test,
            };
            let mut chance = PRESENT_CHANCE;
            match test {
                _ if let Some(interval) = needed_interval(test) => {
                    let is_all = matches!(test, Test::Within(_));
                    let cells;
                    (chance, cells) = self.grids[interval.domain as usize].place(interval);
                    chance = chance.max(rules / self.rules);
                    if self.intervals[interval.domain as usize] > FEW_MATCHERS {
                        route.keys.extend(cells.map(|(cell, is_whole)| {
                            (Key::Cell(interval.domain, cell), is_whole && is_all)
                        }));
                        route.chance += chance;
                        continue;
                    }
                }
                Test::Not(test) => {
                    // Many rules that exclude one value can be turned away by a single test.
                    let fresh =
                        Atom::of(test).filter(|&atom| !followed.contains(&&Key::Fails(atom)));
                    let commonest = fresh
                        .map(|atom| (self.excluded[&atom], atom))
                        .max_by(|a, b| a.0.total_cmp(&b.0));
                    if let Some((sharers, atom)) = commonest {
                        chance = 1.0 - PRESENT_CHANCE * sharers / self.rules;
                        if sharers > rules.max(count as f32) {
                            route.add(Key::Fails(atom), Atom::of(test).count() == 1, chance);
                            route.tests += 1.0 / sharers;
                            continue;
                        }
                    }
                }
                _ => {
                    if let Some((piece_chance, piece)) = self.rarest_piece(test, followed) {
                        chance = piece_chance;
                        if self.text_matchers[usize::from(matches!(piece, Key::FoldedPiece(_)))]
                            > FEW_MATCHERS
                        {
                            route.add(piece, matches!(test, Test::Affix(..)), chance);
                            continue;
                        }
                    }
                }
            }
            route.add(Key::Passes(test), true, chance);
            route.tests += 1.0 / rules.max(count as f32);
        }
        if condition.literals().is_none() && Atom::of(&condition.test).nth(1).is_some() {
            // Of two matchers under one key, keep the one that the key proves.
            route.keys.sort_by_key(|&(_, proves)| !proves);
            let mut seen = HashSet::new();
            route.keys.retain(|(key, _)| seen.insert(key.clone()));
        }
        route.chance = route.chance.min(1.0);
        route
    }

    fn rarest_piece(&self, test: &Test, followed: &[&Key<'a>]) -> Option<(f32, Key<'a>)> {
        let mut rarest: Option<(f32, Key<'a>)> = None;
        needed_pieces(test, &mut |key| {
            let (Key::Piece(piece) | Key::FoldedPiece(piece)) = &key else {
                return;
            };
            // A short piece turns up by accident, all the more if it may lie anywhere.
            let places = if piece.anchor == Anchor::Anywhere { 16.0 } else { 1.0 };
            let accident = places * 0.125_f32.powi(characters(&piece.text).min(12) as i32);
            let chance = self.pieces[&fingerprint(&key)] / self.rules + accident;
            if rarest.as_ref().is_none_or(|(least, _)| chance < *least) && !followed.contains(&&key)
            {
                rarest = Some((chance, key));
            }
        });
        rarest
    }
}

impl<'a> Route<'a> {
    fn add(&mut self, key: Key<'a>, proves: bool, chance: f32) {
        self.keys.push((key, proves));
        self.chance += chance;
    }
}

/// Pieces far outnumber rules, and their table must stay in the cache. Two that collide only make a
/// guess worse.
fn fingerprint(piece: &Key<'_>) -> u32 {
    FixedState::default().hash_one(piece) as u32
}

/// An interval in which every leaf accepted by `test` lies.
fn needed_interval(test: &Test) -> Option<&Interval> {
    match test {
        Test::Within(interval) => Some(interval),
        Test::All(tests) => tests.iter().find_map(needed_interval),
        _ => None,
    }
}

/// Visits pieces that every string accepted by `test` has.
fn needed_pieces<'a>(test: &Test, visit: &mut impl FnMut(Key<'a>)) {
    match test {
        Test::Affix(anchor, affix) => visit(Key::Piece(piece(*anchor, affix))),
        Test::IgnoreCase(test) => {
            visit(Key::FoldedPiece(piece(test.anchor, &folded(test.operand.as_bytes()))));
        }
        Test::Wildcard(wildcard) => wildcard_pieces(wildcard, |piece| visit(Key::Piece(piece))),
        Test::Expression(expression) => match &expression.folded_outline {
            Some(outline) => wildcard_pieces(outline, |piece| visit(Key::FoldedPiece(piece))),
            None => wildcard_pieces(&expression.outline, |piece| visit(Key::Piece(piece))),
        },
        Test::All(tests) => tests.iter().for_each(|test| needed_pieces(test, visit)),
        _ => {}
    }
}

fn wildcard_pieces(wildcard: &Wildcard, mut visit: impl FnMut(Piece)) {
    let [first, middle @ .., last] = &*wildcard.pieces else {
        return visit(piece(Anchor::Whole, &wildcard.pieces[0]));
    };
    for (anchor, end) in [(Anchor::Start, first), (Anchor::End, last)] {
        if !end.is_empty() {
            visit(piece(anchor, end));
        }
    }
    for text in middle {
        let longest = text.len().min(FLOATING_CHARACTERS * text.len() / characters(text));
        let width = FLOATING_WIDTHS[FLOATING_WIDTHS.partition_point(|&width| width <= longest) - 1];
        text.windows(width).for_each(|window| visit(piece(Anchor::Anywhere, window)));
    }
}

fn piece(anchor: Anchor, text: &[u8]) -> Piece {
    Piece { anchor, text: text.into() }
}

/// The characters that start in a piece of UTF-8, or 1 if none does.
fn characters(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count().max(1)
}
