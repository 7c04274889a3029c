//! Builds a sieve for those members of a small node that it serves well.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::tree::{Member, Tree, bit};
use crate::automaton::{ConditionId, Grid, Mesh, PathId, Ranges, Rows, Sieve};
use crate::condition::{Atom, Condition, Domain, Test};

const FEWEST_ROWS: usize = 4;
/// Each mesh costs each event a little, even if it is skipped. More paths are better left to a tree.
const MOST_MESHES: usize = 24;
/// How many members may be expected to pass the sieve with conditions still to test.
const MOST_SURVIVORS: f32 = 16.0;

/// One condition of one row.
struct Entry {
    path: PathId,
    row: Rows,
    condition: ConditionId,
    is_key: bool,
}

impl Tree<'_> {
    /// Takes the members that go into the sieve. They must have been weighed.
    pub(super) fn sieve(&mut self, members: &mut Vec<Member>) -> Option<Sieve> {
        members.sort_unstable_by_key(|member| member.alternative);
        let (mut taken, mut left, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let mut unfinished = 0;
        for &member in &*members {
            let sifted = self.sifted_conditions(member);
            let chance: f32 = sifted.iter().map(|&(_, id)| self.chance(id)).product();
            let is_whole = sifted.len() == self.open(member).count();
            if sifted.is_empty() || !is_whole && chance * members.len() as f32 > MOST_SURVIVORS {
                left.push(member);
                continue;
            }
            unfinished |= Rows::from(!is_whole) << taken.len();
            let key = sifted.iter().find(|(_, id)| !self.conditions[id.index()].allows_absence);
            entries.extend(sifted.iter().map(|entry @ &(_, condition)| Entry {
                path: self.conditions[condition.index()].path,
                row: 1 << taken.len(),
                condition,
                is_key: key == Some(entry),
            }));
            let settled =
                sifted.iter().fold(member.settled, |all, &(position, _)| all | bit(position));
            taken.push(Member { settled, ..member });
        }
        entries.sort_unstable_by_key(|entry| entry.path);
        let on_each_path = || entries.chunk_by(|a, b| a.path == b.path);
        if taken.len() < FEWEST_ROWS || on_each_path().count() > MOST_MESHES {
            return None;
        }
        let mut meshes: Vec<_> = on_each_path().map(|all| mesh(self.conditions, all)).collect();
        meshes.sort_by_key(|mesh| (mesh.rows.count_zeros(), mesh.keyed.count_zeros()));
        let nodes = taken.into_iter().map(|member| {
            let node = self.nodes.node(&[], Vec::new());
            self.check(node, member);
            node
        });
        *members = left;
        Some(Sieve { meshes: meshes.into(), nodes: nodes.collect(), unfinished })
    }

    /// The open conditions that a mesh can settle and that the member can afford, rarest first.
    fn sifted_conditions(&self, member: Member) -> SmallVec<(u32, ConditionId), 8> {
        let fits = |&(position, id): &(u32, ConditionId)| {
            let entries = entries_in_mesh(&self.conditions[id.index()].test);
            bit(position) != 0 && entries.is_some_and(|count| count <= member.copies as usize)
        };
        let mut sifted: SmallVec<_, 8> = self.open(member).filter(fits).collect();
        sifted.sort_by(|a, b| self.chance(a.1).total_cmp(&self.chance(b.1)));
        sifted
    }
}

/// How many values and ranges a test would put in a mesh, if a mesh can settle it.
fn entries_in_mesh(test: &Test) -> Option<usize> {
    let negations = test.parts().iter().filter(|part| matches!(part, Test::Not(_))).count();
    let entries = |part: &Test| match part {
        Test::Always | Test::Within(_) => Some(1),
        Test::OneOf(set) => Some(set.literals().len()),
        Test::Not(test) if let (1, Test::OneOf(set)) = (negations, &**test) => {
            Some(set.literals().len())
        }
        _ => None,
    };
    test.parts().iter().map(entries).sum()
}

fn mesh(conditions: &[Condition], entries: &[Entry]) -> Mesh {
    let (mut rows, mut absent, mut keyed, mut always, mut negated) = (0, 0, 0, 0, 0);
    // For each value, the rows that want it and those that exclude it.
    let mut literals = HashMap::<_, [Rows; 2]>::new();
    let mut intervals = Vec::new();
    for &Entry { row, condition, is_key, .. } in entries {
        let condition = &conditions[condition.index()];
        rows |= row;
        absent |= if condition.allows_absence { row } else { 0 };
        keyed |= if is_key { row } else { 0 };
        for atom in Atom::of(&condition.test) {
            match atom {
                Atom::Literal(literal) => literals.entry(literal).or_default()[0] |= row,
                Atom::Test(Test::Within(interval)) => intervals.push((*interval, row)),
                Atom::Test(Test::Not(test)) if let Test::OneOf(set) = &**test => {
                    negated |= row;
                    set.literals()
                        .iter()
                        .for_each(|one| literals.entry(one).or_default()[1] |= row);
                }
                Atom::Test(_) => always |= row,
            }
        }
    }
    let literals = literals.into_iter().map(|(literal, [wanted, excluded])| {
        (literal.clone(), wanted | always | negated & !excluded)
    });
    let ranges = |domain| {
        let in_domain = || intervals.iter().filter(|(interval, _)| interval.domain == domain);
        in_domain().next()?;
        let grid = Grid::new(domain, in_domain().map(|&(interval, _)| interval));
        let mut segments = vec![0; grid.len()];
        for (interval, row) in in_domain() {
            let covered =
                segments.get_mut(grid.segment(interval.low)..=grid.segment(interval.high));
            covered.into_iter().flatten().for_each(|rows| *rows |= row);
        }
        Some(Ranges { grid, segments: segments.into() })
    };
    Mesh {
        path: entries[0].path,
        rows,
        absent,
        keyed,
        literals: literals.collect::<Vec<_>>().into(),
        others: always | negated,
        numbers: ranges(Domain::Number),
        addresses: [Domain::Ipv4, Domain::Ipv6].into_iter().filter_map(ranges).collect(),
    }
}
